/* Python 3.11 runs a call from Python to Python inline, without looking at the function's
 * vectorcall, by which a callback is accelerated. Later releases look. */
#pragma once

/* Has such calls go by their vectorcalls for a while. */
void vclpy_pause_inlining(void);
