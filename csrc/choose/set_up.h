/* When to start a backend, load a library or compile a kernel. If one task's saving covers the
 * price the chooser waits for it. Otherwise the time lost for want of it is credit, and once that
 * covers the price it is done in the background. The graph's lock guards all of this. */
#pragma once

#include "device/job.h"
#include "device/registry.h"

/* The seconds still to be paid before the job could run; 0 if it is ready. `worker` is NULL for a
 * device whose backend has not started. */
double vcl_set_up_seconds(int device, vcl_worker *worker, const vcl_job *job);

/* Notes that `seconds` were lost because the job was not ready to run there. */
void vcl_set_up_credit(int device, vcl_worker *worker, const vcl_job *job, double seconds);
void vcl_set_up_credit_library(vcl_library *library, double seconds);
/* All the credit that devices have had. */
double vcl_set_up_earned(void);
/* Notes that work which has earned `seconds` is to be done so many times more. That credit can be
 * spent in advance. */
void vcl_set_up_foresee(double seconds, double times_more);
/* Notes that a device has run something, so that opening it has been paid for. */
void vcl_set_up_note_use(int device);

/* Notes that the worker was the best for a class of task, and whether it `lacked` the kernel. */
void vcl_set_up_note_wish(const vcl_worker *worker, uint64_t class, bool lacked);
/* A loop that moved with some of its kernels missing would go back and forth at every step. It has
 * them all once a task comes round again with none found missing since; or, for a task that is new,
 * since the moment `otherwise`. */
bool vcl_set_up_has_every_kernel(const vcl_worker *worker, uint64_t class, uint64_t otherwise);
/* Rises with each wish. */
uint64_t vcl_set_up_moment(void);

/* Loads the library, or if that is NULL starts a backend, and waits. This releases the lock. */
vcl_status vcl_set_up_now(vcl_library *library);

/* Learns from what the background has finished since the last call. */
void vcl_set_up_collect(void);

/* For tests: the time lost so far, less what has been spent; and forgetting it. */
double vcl_set_up_total_credit(void);
void vcl_set_up_clear(void);
