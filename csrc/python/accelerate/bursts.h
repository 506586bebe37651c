/* Bursts: a few operations that begin and end with no work pending, such as a lone `a + b` whose
 * result is needed at once. There is little to fuse, so NumPy may be the quicker. A burst that
 * comes again is timed in the engine and in NumPy, and choose/ways.h picks between the two. */
#pragma once

#include "python/accelerate/reach.h"

/* Call before each operation that the engine could do. */
bool vclpy_burst_takes_numpy(const vclpy_call *call, const vclpy_reach *reach, double size);

/* Bracket all that is done for a burst: its operations, and whatever finishes them. */
double vclpy_burst_start_clock(void);
void vclpy_burst_stop_clock(double start);
