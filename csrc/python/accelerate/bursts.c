#include "python/accelerate/bursts.h"

#include <math.h>

#include "base/hash.h"
#include "choose/ways.h"
#include "device/hooks.h"
#include "engine/record.h"
#include "graph/pending.h"
#include "ir/demand.h"
#include "python/accelerate/loans.h"
#include "python/accelerate/site.h"

/* With more operations than this, or several on more elements, fusion wins. */
enum { MOST_OPERATIONS = 6, MOST_FUSED_ELEMENTS = 1 << 21 };
/* The code around an operation of NumPy's that takes this long can afford its hooks. */
static const double LEAST_HOOKED_SECONDS = 10e-6;
/* Past this, the engine's overhead is nothing, and its sums and functions are the quicker. */
static const double LONGEST_INEXACT_SECONDS = 200e-6;
/* NumPy's last bits may differ, so they have to be worth this much. */
static const double PRICE_OF_OTHER_BITS = 1e-3;

/* As ways, these are known by their addresses. The engine's timing has the number of operations. */
static const char engine, numpy;

static _Thread_local struct {
    const void *way; /* NULL if there is no burst, or it is not to be judged. */
    uint64_t class;
    int operations, expected;
    int64_t inexact_before;
    double size, largest, seconds; /* The sizes are of the first operation, and of any. */
    bool is_timed, is_running;
} burst;

static void list_ways(vcl_ways *ways, double first_price) {
    vcl_ways_begin(ways, burst.class, burst.size, first_price);
    vcl_ways_add(ways, &engine, 1, 0);
    vcl_ways_add(ways, &numpy, fmax(vcl_timing_find(burst.class, &engine)->work, 1), 0);
    vcl_ways_rank(ways);
}

static void judge(void) {
    vcl_timing *timing = vcl_timing_enter(burst.class, burst.way);
    bool is_engine = burst.way == &engine;
    bool is_inexact = is_engine && vcl_inexact_operations != burst.inexact_before;
    if (is_engine)
        timing->work = burst.operations;
    vcl_timing_add(timing, burst.seconds / burst.size);
    vcl_ways ways;
    list_ways(&ways, is_inexact ? PRICE_OF_OTHER_BITS : 0);
    if (is_inexact ? burst.seconds < LONGEST_INEXACT_SECONDS
                   : burst.operations == 1 || burst.largest <= MOST_FUSED_ELEMENTS)
        vcl_ways_note_run(&ways, !is_engine);
    if (!is_engine && ways.ways[1].run > 2 * ways.ways[0].run && vcl_timing_is_measured(timing))
        timing->trial_runs_left = 0;
}

/* Timing costs about a tenth of a microsecond, which NumPy's quickest operations would feel. */
static bool is_worth_timing(const vcl_timing *timing) {
    enum { BETWEEN_TIMINGS = 16 };
    static unsigned count;
    return timing->trial_runs_left > 0 || timing->timed_runs < VCL_TIMING_SAMPLES ||
           ++count % BETWEEN_TIMINGS == 0;
}

static bool is_free_to_choose(vcl_settings *settings) {
    return vclpy_large == VCLPY_USUAL_LARGE && vcl_hooks.settings(settings) == VCL_OK &&
           !settings->target.device && !settings->target.worker;
}

static void begin(const vclpy_call *call, double size, PyObject *first_array) {
    vcl_settings settings;
    if (!is_free_to_choose(&settings))
        return;
    uint64_t class = vcl_hash_mix((uintptr_t)call->callee, call->site->line);
    int type = first_array ? PyArray_TYPE((PyArrayObject *)first_array) : 0;
    burst.class = vcl_hash_mix(class, 64 * vcl_size_class((int64_t)size) + type);
    burst.size = size;
    vcl_ways ways;
    list_ways(&ways, 0);
    const vcl_way *way = &ways.ways[settings.is_profiling ? ways.leader : vcl_ways_pick(&ways)];
    burst.way = way->id;
    burst.expected = (int)ways.ways[0].timing->work;
    burst.is_timed = !settings.is_profiling && (way->id == &engine || is_worth_timing(way->timing));
    burst.operations = 0;
    burst.largest = burst.seconds = 0;
    if (way->id == &numpy && way->run > LEAST_HOOKED_SECONDS)
        vclpy_pace_note_work((int64_t)size);
    burst.inexact_before = vcl_inexact_operations;
}

static bool is_on_host(const vclpy_reach *reach) {
    for (int i = 0; i < reach->count; i++) {
        PyObject *array = reach->arrays[i];
        if (vclpy_is_deferred(array)
                ? vcl_pending_find_holder(vclpy_deferred_contents(array)->base->node) != NULL
                : vcl_recipe_count == 0 && vclpy_loans_hold((PyArrayObject *)array, false))
            return false;
    }
    return true;
}

bool vclpy_burst_takes_numpy(const vclpy_call *call, const vclpy_reach *reach, double size) {
    vcl_settings settings;
    if (burst.way == &numpy && !is_free_to_choose(&settings))
        burst.way = NULL; /* It was shorter than expected, and other code has come since. */
    if (!burst.way && vcl_recipe_count == 0 && size >= (double)vclpy_large && size < 0x1p62)
        begin(call, size, reach->count > 0 ? reach->arrays[0] : NULL);
    if (!burst.way)
        return false;
    burst.largest = fmax(burst.largest, size);
    if (++burst.operations > MOST_OPERATIONS || !is_on_host(reach) ||
        (burst.way == &numpy && size > fmax(burst.size, MOST_FUSED_ELEMENTS))) {
        if (burst.way == &numpy) /* It is no longer the burst that was timed. */
            vcl_timing_enter(burst.class, &numpy)->timed_runs = 0;
        burst.way = NULL;
    }
    return burst.way == &numpy;
}

double vclpy_burst_start_clock(void) {
    if (!burst.way || burst.is_running)
        return -1;
    burst.is_running = true;
    return burst.is_timed ? vcl_timings_now() : 0;
}

void vclpy_burst_stop_clock(double start) {
    if (start < 0)
        return;
    burst.is_running = false;
    if (burst.is_timed)
        burst.seconds += vcl_timings_now() - start;
    bool is_over = burst.way == &numpy ? burst.operations >= burst.expected
                                       : vcl_recipe_count == 0 && burst.way;
    if (is_over && burst.is_timed && !PyErr_Occurred())
        judge();
    if (is_over)
        burst.way = NULL;
}
