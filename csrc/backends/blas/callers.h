/* Looks after what MKL keeps for each thread that calls it: a team of threads, and buffers. */
#pragma once

#include <stdbool.h>

/* A team outlives the thread that it was started for, so only the main thread and the first few
 * others get one. */
bool vcl_caller_may_have_a_team(void);

/* MKL frees a thread's buffers as it ends, holding spin locks that a child forked at that moment
 * would wait on for ever. This keeps the end of the calling thread and any fork apart.
 *
 * Call it once MKL's OpenMP runtime has started: our fork handler then runs before that runtime's,
 * which takes locks that an ending thread needs. */
void vcl_caller_guard_ending(void);
