/* The one table of what this process has timed: for each class of work, each way of doing it. A
 * way is a worker, a device's bus, or a course for an accelerated call. The graph's lock guards it.
 */
#pragma once

#include <stdbool.h>

#include "base/cache.h"

enum { VCL_TIMING_SAMPLES = 5 };

typedef struct {
    vcl_cached entry;
    struct {
        uint64_t class;
        const void *way;
    } key;
    uint64_t runs, timed_runs;
    double paces[VCL_TIMING_SAMPLES]; /* The latest, in seconds for each unit of work. */

    /* See ways.h. */
    double credit;
    int64_t age; /* How often another way has run since this one did. */
    int trials, trial_runs_left;

    uint64_t last_wish;    /* When it was last the best way, by the count of set_up.c. */
    bool has_failed;       /* Its kernel would not build. */
    double estimate, work; /* Only for calls.c. */
    int winner, wins;      /* Only for residency.c. */
} vcl_timing;

/* `find` gives an empty record if there is none. `enter` then makes one, which may displace one
 * that has not been used for long. */
const vcl_timing *vcl_timing_find(uint64_t class, const void *way);
vcl_timing *vcl_timing_enter(uint64_t class, const void *way);
void vcl_timings_clear(void);

/* Whether it has been timed often enough for that to replace an estimate. */
static inline bool vcl_timing_is_measured(const vcl_timing *timing) {
    return timing->timed_runs >= 2;
}

double vcl_timing_pace(const vcl_timing *timing);
/* Says whether the pace is now one that prices should learn from. */
bool vcl_timing_add(vcl_timing *timing, double pace);

/* The clock that samples are taken with: seconds since pyvcl was loaded. Safe to read from any
 * thread. */
double vcl_timings_now(void);
/* For tests: each reading is `step` after the last, and the next is `skip` later still. A negative
 * step brings back the real clock. */
void vcl_timings_fake_clock(double step, double skip);
