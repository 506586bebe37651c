/* Shares the independent iterations of a compiled loop among threads.
 *
 * Each writes only its own slice of an array. If one has to stop, later ones must seem not to have
 * run, so the slices are saved first, and put back then. */
#pragma once

#include "python/loops/values.h"

/* How many iterations, from `first`, are worth sharing at once; 0 if none are. */
int64_t vclpy_shared_count(const vclpy_bound *bound, int64_t first, int64_t end);
/* Runs them, and boxes their variables. If `is_done` is left false, nothing has changed. */
bool vclpy_shared_run(const vclpy_bound *bound, int64_t first, int64_t end, PyObject *values,
                      bool *is_done);

/* How often threads have shared a loop, for tests. */
int64_t vclpy_shared_count_runs(void);
