/* One call of a compiled loop, over some of its iterations, with all the state that it writes. */
#pragma once

#include <stdatomic.h>

#include "python/loops/appended.h"
#include "python/loops/draws.h"

/* What the calls that run side by side have in common. */
typedef struct {
    PyThreadState *saved; /* Not NULL while the GIL is released. */
    double next_poll;
    bool may_pause, has_polled;
    /* Only a call that is alone draws, or appends. */
    vclpy_draws *draws;
    vclpy_appended appended;
    atomic_bool is_over; /* One of them has not reached its end. */
} vclpy_watch;

typedef struct {
    vcl_loop_run run;
    const vclpy_bound *bound;
    vclpy_watch *watch;
    bool is_on_caller; /* Only that thread can handle signals. */
    vcl_loop_status status;
} vclpy_loop_call;

vclpy_loop_call *vclpy_loop_call_new(const vclpy_bound *bound, vclpy_watch *watch, int64_t first,
                                     int64_t end);
/* It needs no GIL. If it is long it releases that, until vclpy_watch_end. */
void vclpy_loop_call_run(vclpy_loop_call *call, bool is_on_caller);
void vclpy_loop_call_free(vclpy_loop_call *call);

void vclpy_watch_end(vclpy_watch *watch);
