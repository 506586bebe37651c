/* Whether a loop or a function is worth its hooks, or should go back to its own code.
 *
 * Hooks make scalar Python two or three times slower, so code keeps them only while it meets large
 * arrays. Nothing here reads a clock: the same program takes the same course on every run. */
#pragma once

#include "python/accelerate/front.h"

/* Zero at first. A visit is one iteration, or one call. */
typedef struct {
    int64_t seen_work, quiet_visits;
    int64_t next_sample, magnitude; /* Only for functions. */
} vclpy_pace;

/* Work on so many elements has been recorded, or a few have cost as much as a task. */
void vclpy_pace_note_work(int64_t elements);
void vclpy_pace_note_small_task(void);
void vclpy_pace_note_hook(void);
/* The thread has left accelerated code. */
void vclpy_pace_end(void);

void vclpy_pace_enter_loop(vclpy_pace *pace);
bool vclpy_pace_keeps_loop(vclpy_pace *pace);
bool vclpy_pace_keeps_function(vclpy_pace *pace, const vclpy_call *call);
