/* When to start the driver and when to compile: once the time lost for want of them has reached
 * their price. Nobody knows how long a program will go on, and this rule never spends more than it
 * has already seen a use for. The graph's lock guards all of this. */
#pragma once

#include "engine/job.h"

/* Notes that `seconds` were lost because the jobs could not run on `device` yet. `worker` is NULL
 * before OpenCL has started. */
void vcl_invest_forgo(int device, vcl_worker *worker, const vcl_job *jobs, uint64_t signature,
                      double seconds);
/* Notes that a device has run something, so that its first kernel has been paid for. */
void vcl_invest_note_use(int device);

/* Whether the jobs could start without compiling. `worker` may be NULL. */
bool vcl_invest_is_ready(vcl_worker *worker, const vcl_job *jobs);
/* The seconds still to be paid before the jobs could run there. */
double vcl_invest_outstanding(int device, vcl_worker *worker, const vcl_job *jobs);
/* The time lost so far, less what has been spent. */
double vcl_invest_credit(void);

/* Learns from the investments that have been completed since the last call. */
void vcl_invest_collect(void);
void vcl_invest_clear(void);
