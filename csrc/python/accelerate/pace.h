/* Whether a loop or a function is worth its hooks, or should go back to its own code.
 *
 * Hooks make scalar Python two or three times slower, so code keeps them only while it meets large
 * arrays. It also keeps them around loops that may be compiled, which it would otherwise not
 * reach. */
#pragma once

#include "python/accelerate/front.h"

/* Zero at first. A visit is one iteration, or one call. */
typedef struct {
    int64_t seen_work, seen_loops, quiet_visits;
    int64_t next_sample, magnitude; /* Only for functions. */
} vclpy_pace;

/* Work on so many elements has been recorded, or a few have cost as much as a task. */
void vclpy_pace_note_work(int64_t elements);
void vclpy_pace_note_small_task(void);
void vclpy_pace_note_hook(void);
/* A loop that is compiled, or may come to be, has run for a while. */
void vclpy_pace_note_loop(void);
/* It rises with such loops. */
int64_t vclpy_pace_loops(void);
/* Of all this thread's large work. It wraps. */
uint64_t vclpy_pace_elements(void);
/* The thread has left accelerated code. */
void vclpy_pace_end(void);

void vclpy_pace_enter_loop(vclpy_pace *pace);
/* Call at a head: first, and after anything that the loop itself has noted. */
void vclpy_pace_heed_loops(vclpy_pace *pace);
void vclpy_pace_ignore_loops(vclpy_pace *pace);
bool vclpy_pace_keeps_loop(vclpy_pace *pace);
bool vclpy_pace_keeps_function(vclpy_pace *pace, const vclpy_call *call);
