#include "choose/timings.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"

enum {
    MOST_TIMINGS = 4096,
    /* A class teaches the prices this many times, so that no one loop comes to set them. */
    MOST_LESSONS = 8,
};

static vcl_cache timings;
static double loaded_at;
static _Atomic double fake_step = -1;
static atomic_llong fake_nanoseconds;

static const vcl_timing nothing;

const vcl_timing *vcl_timing_find(uint64_t class, const void *way) {
    __typeof__(nothing.key) key = {class, way};
    const vcl_cached *found = vcl_cache_find(&timings, vcl_key_of(&key, sizeof key));
    return found ? (vcl_timing *)found : &nothing;
}

/* Not with vcl_alloc: without memory, what is entered is just forgotten. */
vcl_timing *vcl_timing_enter(uint64_t class, const void *way) {
    static vcl_timing forgotten;
    vcl_timing *timing = (vcl_timing *)vcl_timing_find(class, way);
    if (timing != &nothing)
        return timing;
    timing = (vcl_timing *)vcl_cache_take_excess(&timings, MOST_TIMINGS);
    if (!timing && !(timing = malloc(sizeof *timing)))
        return &forgotten;
    *timing = (vcl_timing){.key = {class, way}};
    timing->entry = (vcl_cached){vcl_key_of(&timing->key, sizeof timing->key), .cost = 1};
    vcl_cache_add(&timings, &timing->entry);
    return timing;
}

void vcl_timings_clear(void) {
    for (vcl_cached *each; (each = vcl_cache_take_excess(&timings, 0));)
        free(each);
}

/* Noise adds time, and the first runs after a pause pay for fresh pages and sleeping threads. So
 * this is the least sample, or the next least once there are enough to spare one. */
double vcl_timing_pace(const vcl_timing *timing) {
    double least = INFINITY, next = INFINITY;
    for (uint64_t i = 0; i < timing->timed_runs && i < VCL_TIMING_SAMPLES; i++) {
        double pace = timing->paces[i];
        next = pace < least ? least : pace < next ? pace : next;
        least = pace < least ? pace : least;
    }
    return timing->timed_runs < VCL_TIMING_SAMPLES ? least : next;
}

bool vcl_timing_add(vcl_timing *timing, double pace) {
    if (!(pace > 0))
        return false;
    timing->paces[timing->timed_runs++ % VCL_TIMING_SAMPLES] = pace;
    return vcl_timing_is_measured(timing) && timing->timed_runs <= MOST_LESSONS;
}

__attribute__((constructor)) static void start_clock(void) {
    loaded_at = vcl_clock_seconds();
}

double vcl_timings_now(void) {
    double step = fake_step;
    if (step < 0)
        return vcl_clock_seconds() - loaded_at;
    long long advance = (long long)(1e9 * step);
    return 1e-9 * (double)(atomic_fetch_add(&fake_nanoseconds, advance) + advance);
}

void vcl_timings_fake_clock(double step, double skip) {
    fake_step = step;
    fake_nanoseconds += (long long)(1e9 * skip);
}
