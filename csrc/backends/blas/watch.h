/* Lets Ctrl-C abandon a long product between its blocks. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "ir/task.h"

typedef struct {
    vcl_status (*poll)(void); /* NULL if the product has to be finished. */
    double next_poll;
    _Atomic vcl_status status;
} vcl_watch;

/* A short product is not worth a glance at the clock. */
static inline void vcl_watch_begin(vcl_watch *watch, const vcl_task *task, double flops) {
    watch->poll = flops > 1e9 ? task->poll : NULL;
    watch->next_poll = 0;
    atomic_init(&watch->status, VCL_OK);
}

/* Whether to start another block. Thread 0, the caller's, now and then asks whether to give up. */
static inline bool vcl_watch_goes_on(vcl_watch *watch, int thread) {
    if (!watch->poll)
        return true;
    if (thread == 0 && watch->status == VCL_OK && vcl_clock_seconds() >= watch->next_poll) {
        if (watch->next_poll > 0)
            watch->status = watch->poll();
        watch->next_poll = vcl_clock_seconds() + 0.05;
    }
    return watch->status == VCL_OK;
}
