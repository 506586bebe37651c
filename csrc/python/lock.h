/* The GIL as the engine's lock, and what becomes of other threads' work at a fork or at exit.
 *
 * Those threads vanish. One that is half-way through a write would leave a torn array, and one that
 * is inside a driver or a BLAS would leave it in no state to shut down. */
#pragma once

#include <stdbool.h>

/* The engine's hooks; see device/hooks.h. */
void *vclpy_unlock(void);
void vclpy_lock(void *token);
void vclpy_nap(void);

/* Waits for all such work, unless Ctrl-C raises. Until the hold ends, more of it keeps the GIL, so
 * none is under way whenever this thread runs. */
bool vclpy_hold_other_threads(void);
void vclpy_release_other_threads(void);

/* The same hold for good, by the thread that is about to finalise the interpreter. */
bool vclpy_begin_exit(void);
/* Whether this is a daemon thread that the interpreter has left behind. Needs no GIL. */
bool vclpy_is_left_behind(void);

bool vclpy_watch_forks(void);
