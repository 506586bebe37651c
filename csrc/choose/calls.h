/* Repeated calls of an accelerated function, timed whole.
 *
 * Residency adds up predictions, and misses what only the clock sees: threads that fall asleep,
 * caches that go cold, and work too small to weigh. A call begins and ends with its data on the
 * host, so whole calls can be compared. Each takes one of three courses: task by task, all on the
 * host, or all on one device. The graph's lock guards all of this, and each thread has its own
 * call.
 */
#pragma once

#include "device/job.h"

enum { VCL_TASK_BY_TASK = -1 };

/* Bracket a thread's outermost call. `function` is the same for calls of the same code. */
void vcl_calls_begin(const void *function);
void vcl_calls_end(bool has_succeeded);
bool vcl_calls_is_open(void);

/* The index of the device that gets all the call's work but the small, or VCL_TASK_BY_TASK, as it
 * is outside a call. The first signature that a call gives helps to tell it from others. */
int vcl_calls_course(uint64_t signature);

/* Accounts for a task. If it `is_put_off` for want of a kernel, the call's time proves nothing. */
void vcl_calls_note_task(double points, bool is_put_off);
