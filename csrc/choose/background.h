/* One thread that starts backends, compiles kernels and loads libraries, so that `auto` need not
 * wait. It is created on first need, and touches nothing that the graph's lock guards. */
#pragma once

#include "device/registry.h"

/* These return at once, and say whether they added to the queue. `class` names the task to
 * vcl_background_is_queued; it and `price` come back in the outcome. */
bool vcl_background_start(void);
bool vcl_background_prepare(vcl_worker *worker, const vcl_task *task, uint64_t class, double price);
/* Sets the library's `is_asked`, and clears that if the request is dropped. */
void vcl_background_load(vcl_library *library);
/* NULL and 0 stand for a start. */
bool vcl_background_is_queued(const vcl_worker *worker, uint64_t class);
/* Whether any kernel for the device has yet to be collected. */
bool vcl_background_is_busy_with(const vcl_device *device);

typedef struct {
    vcl_worker *worker; /* NULL for a start, and for a library. */
    vcl_library *library;
    uint64_t class;
    double price;
    vcl_status status;
    bool has_compiled; /* Rather than found the kernel in a cache. */
    double seconds;
    double opening_seconds; /* Spent before that on the first use of the device, if this was it. */
} vcl_background_outcome;

/* Takes the outcome of one finished request, if there is any. Very cheap if there is none. */
bool vcl_background_collect(vcl_background_outcome *outcome);

/* Waits for every request. If it `drops` them, it ends any probation and waits only for a driver
 * that is at work, which survives neither a fork nor an exit. Call it without the graph's lock. */
void vcl_background_finish(bool drops);
