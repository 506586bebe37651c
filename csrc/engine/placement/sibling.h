/* The host's sibling: an OpenCL device on the CPU, which computes in the host's memory.
 *
 * Its compiled kernels beat the host engine at some tasks and lose at most, and no price can tell
 * which. No data has to move, so it needs no books: it contests the host for each task that a
 * program keeps repeating. The graph's lock guards all of this. */
#pragma once

#include "engine/plan.h"

/* Takes a plan that has been placed on the host, and moves it if the sibling is leading or on
 * trial. */
void vcl_sibling_offer(vcl_plan *plan);

/* Takes the time of a plan that was offered, wherever it ran. This may start an investment. */
void vcl_sibling_record(const vcl_plan *plan, double seconds);
