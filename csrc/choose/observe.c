#include "choose/observe.h"

#include <math.h>

#include "choose/calls.h"
#include "choose/machine.h"
#include "choose/set_up.h"
#include "ir/sizes.h"

enum { RUNS_BETWEEN_TIMINGS = 256 };

/* To a group, work that was not weighed is the outside world reading and writing its arrays. */
static void note_outside_use(const vcl_job *job, const vcl_device *device) {
    for (const vcl_use *use = job->uses; use < job->uses + job->use_count; use++) {
        if (use->is_needed && device->shares_host_memory)
            vcl_residency_note_read(use->storage, use->storage->bytes);
        if (use->is_written)
            vcl_residency_leave(use->storage);
    }
}

/* For the way that was wanted, but was not ready, when another has taken `seconds`. */
static void credit_wanted(const vcl_job *job, const vcl_choice *choice, double seconds) {
    vcl_worker *worker = (vcl_worker *)choice->ways.ways[choice->wanted].id;
    vcl_set_up_credit(worker ? worker->device->index : choice->wish, worker, job, seconds);
}

static void credit_others(const vcl_job *job, const vcl_choice *choice) {
    const vcl_ways *ways = &choice->ways;
    const vcl_way *ran = &ways->ways[choice->ran], *wanted = &ways->ways[choice->wanted];
    if (ran != wanted)
        credit_wanted(job, choice, vcl_way_gain(wanted, vcl_way_seconds(ran)));
    const vcl_timing untried = {0};
    for (vcl_library *each = NULL;
         (each = vcl_workers_next_library(choice->worker->device, job, each));)
        if (each->speed_up > 0 && !job->target.worker)
            vcl_set_up_credit_library(
                each, vcl_way_gain(&(vcl_way){.timing = &untried, .run = ran->run / each->speed_up},
                                   ran->run));
    vcl_ways_note_run(ways, choice->ran);
    if (choice->is_weighed && choice->wish != 0 && wanted->id && choice->wanted == ways->leader)
        vcl_set_up_note_wish(wanted->id, ways->class, choice->lacks_kernel && ran != wanted);
}

/* Timing a device with a queue makes the host wait for it. That is done only where there was a
 * choice, for a trial, and more and more rarely otherwise. */
static bool is_worth_a_wait(const vcl_choice *choice) {
    if (choice->ways.count < 2 || choice->is_imposed)
        return false;
    uint64_t runs = vcl_timing_find(choice->ways.class, choice->worker)->runs;
    return choice->reason == VCL_REASON_TRIAL || runs <= VCL_TIMING_SAMPLES ||
           runs % RUNS_BETWEEN_TIMINGS == 0 || !(runs & (runs - 1));
}

bool vcl_choice_commit(const vcl_job *job, const vcl_choice *choice, bool is_profiling) {
    const vcl_device *device = choice->worker->device;
    if (job->is_unreported)
        return false; /* Its maker knows how much of the array it reads. */
    double points = vcl_job_points(job);
    vcl_set_up_note_use(device->index);
    vcl_calls_note_task(points, choice->reason == VCL_REASON_NOT_READY);
    if (choice->ways.count > 0)
        credit_others(job, choice);
    if (choice->is_weighed)
        vcl_residency_record(job, &choice->costs, device->index);
    else
        note_outside_use(job, device);
    if (!job->demand || (choice->ways.count == 0 && points < VCL_LEAST_TIMED_POINTS))
        return false;
    return device->shares_host_memory || is_profiling || is_worth_a_wait(choice);
}

/* A task that is not timed is not waited for, so the wait is no part of its cost. */
void vcl_choice_observe(const vcl_job *job, const vcl_choice *choice, double queuing_seconds,
                        double seconds) {
    const vcl_worker *worker = choice->worker;
    int device = worker->device->index;
    vcl_machine_candidates();
    const vcl_demand *demand = vcl_demand_of(job);
    if (!worker->device->shares_host_memory)
        vcl_prices_learn_latency(device, demand, queuing_seconds, seconds - queuing_seconds);
    double busy = fmax(seconds - vcl_prices_of(device)->seconds[VCL_PRICE_WAIT], queuing_seconds);
    vcl_timing *timing = vcl_timing_enter(demand->signature, worker);
    if (vcl_timing_add(timing, busy / demand->points) && !worker->estimate)
        vcl_prices_learn_task(device, demand, vcl_timing_pace(timing) * demand->points);
    /* A first run has only an estimate to go by, and may be all that there is. */
    if (choice->reason == VCL_REASON_NOT_READY && !vcl_timing_is_measured(timing))
        credit_wanted(job, choice, busy - choice->ways.ways[choice->ran].run);
}
