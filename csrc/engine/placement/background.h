/* One thread that starts OpenCL, compiles kernels and loads libraries, so that `auto` waits for
 * none. It is created on first need, and touches nothing that the graph's lock guards. */
#pragma once

#include <stdatomic.h>

#include "device/device.h"

/* These return at once, and say whether they added to the queue. `signature` names the task to
 * vcl_background_is_queued; it and `price` come back in the outcome. */
bool vcl_background_start_opencl(void);
bool vcl_background_prepare(vcl_worker *worker, const vcl_task *task, uint64_t signature,
                            double price);
/* Prepares a task for a device that computes in the host's memory, and runs it once on zeros. */
bool vcl_background_rehearse(vcl_worker *worker, const vcl_task *task, uint64_t signature);
/* Loads a product worker's library, by the worker's name, unless `is_asked` is set. It sets that,
 * and clears it if the request is dropped. Both must last. Needs no lock. */
void vcl_background_load(vcl_device *device, const char *name, atomic_bool *is_asked);
bool vcl_background_is_queued(const vcl_worker *worker, uint64_t signature);
/* Whether any kernel for the device with this index has yet to be collected. */
bool vcl_background_is_busy_with(int device);

typedef struct {
    vcl_worker *worker; /* NULL for the start of OpenCL, and for a library. */
    const char *library;
    uint64_t signature;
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
