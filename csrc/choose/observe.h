/* What the chooser keeps of a job that runs: its costs, its credit and its time. Nothing here
 * releases the lock. */
#pragma once

#include "choose/choose.h"

/* Accounts for a job that is about to run, and says whether to time it. */
bool vcl_choice_commit(const vcl_job *job, const vcl_choice *choice, bool is_profiling);
/* How long it took to queue, and to finish. */
void vcl_choice_observe(const vcl_job *job, const vcl_choice *choice, double queuing_seconds,
                        double seconds);
