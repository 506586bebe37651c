/* What placement keeps of a plan that runs: its entry in the books, and its time. Nothing here
 * releases the lock. */
#pragma once

#include "engine/plan.h"

/* Enters a placed plan that is about to run in the books, which may start an investment. */
void vcl_commit(vcl_plan *plan);

/* Whether to time a committed plan. If so, report how long it took to queue, and to finish. */
bool vcl_commit_wants_time(const vcl_plan *plan, bool is_profiling);
void vcl_commit_time(const vcl_plan *plan, double queuing_seconds, double seconds);
