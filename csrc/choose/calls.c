#include "choose/calls.h"

#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "choose/machine.h"
#include "choose/residency.h"
#include "choose/ways.h"
#include "device/hooks.h"

/* Where going task by task only matches one device, that device is the safer course. */
static const double HANDICAP = 1.1;
/* Estimates of short calls are poor, and nobody would notice this much lost in checking one. */
static const double NEGLIGIBLE_SECONDS = 5e-3;
/* Calls are alike if their work is within this factor. */
static const double LIKENESS = 2;
/* Whether less than this becomes a task at all depends on the course. */
enum { LEAST_COUNTED_POINTS = 4096 };

/* As ways, these two are known by their addresses, and any other course by its device. The timing
 * of the second only holds the work of the function's latest call. */
static const char task_by_task, latest;

static _Thread_local struct {
    const void *function; /* NULL outside a call. */
    const void *course;   /* NULL until it is chosen. The rest is set then. */
    uint64_t key;
    bool is_telling;
    double start, work, expected_work;
    double totals[VCL_MAX_DEVICES]; /* At the start. */
} call;

void vcl_calls_begin(const void *function) {
    call.function = function;
    call.course = NULL;
}

bool vcl_calls_is_open(void) {
    return call.function != NULL;
}

static uint64_t class_of(double work) {
    return vcl_hash_mix(call.key, vcl_size_class((int64_t)fmin(work, 0x1p62)));
}

/* A device's estimate is relative to the time task by task. */
static void list_courses(vcl_ways *ways, double work) {
    vcl_ways_begin(ways, class_of(work), work, -NEGLIGIBLE_SECONDS);
    vcl_ways_add(ways, &task_by_task, HANDICAP, 0);
    FOR_EACH_DEVICE (index, vcl_machine_candidates()) {
        const vcl_device *device = vcl_machine_device(index);
        double estimate = vcl_timing_find(ways->class, device)->estimate;
        if (estimate > 0)
            vcl_ways_add(ways, device, estimate, 0);
    }
    vcl_ways_rank(ways);
}

/* A profile slows a device more than the host, so it shows the leader and teaches nothing. */
static void choose_course(uint64_t signature) {
    vcl_settings settings;
    vcl_ways ways;
    call.is_telling = vcl_hooks.settings(&settings) == VCL_OK && !settings.is_profiling;
    call.key = vcl_hash_mix(signature, (uintptr_t)call.function);
    call.expected_work = vcl_timing_find(call.key, &latest)->work;
    list_courses(&ways, call.expected_work);
    call.course = ways.ways[call.is_telling ? vcl_ways_pick(&ways) : ways.leader].id;
    call.work = 1;
    memcpy(call.totals, vcl_residency_totals(), sizeof call.totals);
    call.start = vcl_timings_now();
}

/* A call that goes on for longer than those before it is no longer bound by them. */
int vcl_calls_course(uint64_t signature) {
    if (call.function && !call.course)
        choose_course(signature);
    if (!call.course || call.course == &task_by_task || call.work > LIKENESS * call.expected_work)
        return VCL_TASK_BY_TASK;
    return ((const vcl_device *)call.course)->index;
}

void vcl_calls_note_task(double points, bool is_put_off) {
    call.work += points < LEAST_COUNTED_POINTS ? 0 : points;
    call.is_telling &= !is_put_off;
}

static double total_on(int device) {
    return vcl_residency_totals()[device] - call.totals[device];
}

/* The host, and the device that the predictions liked best. The better of them takes the lead. */
static void estimate_devices(uint64_t class) {
    int best = 0;
    FOR_EACH_DEVICE (device, vcl_machine_candidates())
        if (device != 0 && vcl_machine_device(device) && total_on(device) > 0 &&
            (best == 0 || total_on(device) < total_on(best)))
            best = device;
    double least = fmin(total_on(0), total_on(best));
    if (!(least > 0))
        return;
    vcl_timing_enter(class, vcl_machine_device(0))->estimate = total_on(0) / least;
    vcl_timing_enter(class, vcl_machine_device(best))->estimate = total_on(best) / least;
}

static void judge(double seconds) {
    bool is_alike =
        call.work <= LIKENESS * call.expected_work && call.expected_work <= LIKENESS * call.work;
    double work = is_alike ? call.expected_work : call.work;
    vcl_timing_enter(call.key, &latest)->work = work;
    bool is_by_task = call.course == &task_by_task;
    if (!call.is_telling || !(seconds > 0) || !(is_alike || is_by_task))
        return;
    vcl_ways ways;
    list_courses(&ways, work);
    for (int i = 0; i < ways.count; i++)
        if (ways.ways[i].id == call.course)
            vcl_ways_note_run(&ways, i);
    vcl_timing *timing = vcl_timing_enter(ways.class, call.course);
    vcl_timing_add(timing, seconds / call.work * (is_by_task ? HANDICAP : 1));
    /* The first call's predictions are mostly guesses, and its time is mostly page faults. */
    if (is_by_task && vcl_timing_is_measured(timing))
        estimate_devices(ways.class);
}

void vcl_calls_end(bool has_succeeded) {
    if (call.course && has_succeeded)
        judge(vcl_timings_now() - call.start);
    call.function = call.course = NULL;
}
