/* Repeated calls of an accelerated function, timed whole.
 *
 * A family's books add up predictions, and miss what only the clock sees: threads that fall asleep,
 * caches that go cold, and work too small to weigh. A call begins and ends with its data on the
 * host, so whole calls can be compared. Each takes one of three courses, and a contest keeps the
 * quickest. The graph's lock guards all of this, and each thread has its own call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VCL_BY_THE_BOOKS = -1 };

/* Bracket a thread's outermost call. `function` is the same for calls of the same code. */
void vcl_call_begin(const void *function);
void vcl_call_end(bool has_succeeded);
bool vcl_call_is_open(void);

/* A call's first task that is worth weighing chooses its course, and helps to tell it from others.
 */
bool vcl_call_has_course(void);
void vcl_call_choose_course(uint64_t signature);
/* The index of the device that gets all the call's work but the slight, or VCL_BY_THE_BOOKS, as it
 * is outside a call. */
int vcl_call_course(void);

/* Accounts for a task. If it `is_put_off` for want of a kernel, the call's time proves nothing. */
void vcl_call_note_task(double points, bool is_put_off);

/* Forgets every earlier call. */
void vcl_call_clear(void);
