#include "choose/choose.h"

#include <math.h>
#include <string.h>

#include "base/cpu.h"
#include "base/threads.h"
#include "choose/calls.h"
#include "choose/copies.h"
#include "choose/machine.h"
#include "choose/set_up.h"
#include "ir/sizes.h"

/* Whoever forces a device for a task this long wants its full speed from the start. */
static const double LONG_FORCED_SECONDS = 1.5e-3;

void vcl_choice_begin(vcl_choice *choice, vcl_worker *worker, vcl_reason reason) {
    memset(choice, 0, offsetof(vcl_choice, ways));
    choice->worker = worker;
    choice->reason = reason;
    choice->ways.count = 0;
}

static vcl_worker *worker_at(const vcl_choice *choice, int way) {
    return (vcl_worker *)choice->ways.ways[way].id;
}

static double set_up_seconds(const vcl_job *job, const vcl_choice *choice, int way) {
    vcl_worker *worker = worker_at(choice, way);
    if (worker && job->has_epilogue && !vcl_worker_takes(worker, job))
        return 0; /* The product by itself will be asked. */
    return vcl_set_up_seconds(worker ? worker->device->index : choice->wish, worker, job);
}

/* Takes the way that is picked, if it is ready. If not, it takes the one that would have the
 * results on the host soonest, which may be the same one: a long task is worth waiting for. */
static void pick(const vcl_job *job, vcl_choice *choice, double held_back) {
    const vcl_ways *ways = &choice->ways;
    choice->ran = choice->wanted = vcl_ways_pick(ways);
    double wait = ways->count > 1 ? set_up_seconds(job, choice, choice->ran) : 0, least = INFINITY;
    choice->lacks_kernel = wait > 0;
    choice->is_prepared = ways->count > 1 && wait == 0;
    for (int i = 0; i < ways->count && wait + held_back > 0; i++) {
        const vcl_worker *worker = worker_at(choice, i);
        int device = worker ? worker->device->index : choice->wish;
        double seconds = ways->ways[i].run + vcl_copies_seconds(job, device, 0, true) +
                         (i == choice->wanted ? wait : set_up_seconds(job, choice, i)) +
                         (device == 0 ? 0 : held_back);
        if (seconds < least) {
            least = seconds;
            choice->ran = i;
        }
    }
    choice->worker = worker_at(choice, choice->ran);
    choice->waits = !choice->worker;
    if (choice->ran == choice->wanted && choice->ran != ways->leader)
        choice->reason = VCL_REASON_TRIAL;
    else if (choice->ran != choice->wanted && choice->wanted == ways->leader)
        choice->reason = VCL_REASON_NOT_READY;
}

/* Has a library loaded first if the user named it; or, for one who `is_waiting` anyway, if it is
 * expected to be quicker. */
static void ask_for_library(const vcl_job *job, vcl_choice *choice, bool is_waiting) {
    const vcl_worker *named = job->target.worker;
    vcl_library *each = NULL;
    while (choice->worker && (each = vcl_workers_next_library(choice->worker->device, job, each))) {
        if (named ? each->name && strcmp(each->name, named->name) == 0
                  : is_waiting && each->speed_up > 1) {
            choice->library = each;
            choice->waits = true;
        }
    }
}

/* A device that computes in the host's memory moves no data, so its workers are weighed beside the
 * host's. Its driver uses every processor, and ends the process if memory runs out. */
static uint32_t devices_in_host_memory(const vcl_job *job) {
    const vcl_task *task = &job->tasks->task;
    uint32_t others = vcl_machine_cpu_devices();
    bool are_suitable = others && !task->called && task->threads >= vcl_machine_processors() &&
                        vcl_job_points(job) >= VCL_LEAST_TIMED_POINTS &&
                        vcl_demand_of(job)->units[VCL_PRICE_INDEXED] == 0 &&
                        !vcl_cpu_limits_memory();
    return 1U | (are_suitable ? others : 0);
}

/* Leaves the worker NULL if none of the devices can run the job. */
static void choose_among(uint32_t devices, const vcl_job *job, vcl_choice *choice) {
    if (!job->tasks->task.called && !(devices & (devices - 1))) {
        choice->worker = vcl_workers_first(vcl_registry_device(__builtin_ctz(devices)), job);
        return;
    }
    vcl_machine_candidates();
    vcl_set_up_collect();
    vcl_workers_rank(devices, job, &choice->ways);
    if (choice->ways.count > 0)
        pick(job, choice, 0);
}

static vcl_status choose_forced(vcl_device *device, const vcl_job *job, vcl_choice *choice) {
    if (!device->has_float64 && vcl_task_needs_float64(&job->tasks->task))
        return vcl_fail(VCL_DEVICE_ERROR, "%s (%s) cannot compute in float64", device->id,
                        device->name);
    choice->wish = device->index;
    if (!vcl_registry_device(device->index)) /* Its worker will say why it is out of reach. */
        choice->worker = vcl_workers_first(device, job);
    else
        choose_among(1U << device->index, job, choice);
    if (!choice->worker) {
        choice->reason = VCL_REASON_UNSUPPORTED;
        choose_among(1, job, choice);
    } else if (choice->ways.count > 0) {
        ask_for_library(job, choice, choice->ways.ways[choice->ran].run > LONG_FORCED_SECONDS);
    }
    return VCL_OK;
}

/* A few elements of a large array that is being weighed are not small: writing them on the host
 * would undo the array's upload. */
static bool is_small(const vcl_job *job) {
    for (const vcl_use *use = job->uses; use < job->uses + job->use_count; use++)
        if ((use->storage->valid && !(use->storage->valid & VCL_ON_HOST)) ||
            (use->storage->group && use->storage->bytes > VCL_LEAST_WEIGHED_BYTES))
            return false;
    if (vcl_job_points(job) >= VCL_LEAST_WEIGHED_POINTS)
        return false;
    double additions = 0;
    for (const vcl_job_task *each = job->tasks; each; each = each->next)
        additions += vcl_task_arithmetic(&each->task);
    return additions < VCL_LEAST_WEIGHED_ADDITIONS;
}

/* To have the results where the arrays reside. There, residency has counted the uploads already. */
static double trip_seconds(const vcl_job *job, const vcl_costs *costs, int device) {
    return vcl_copies_seconds(job, device, costs->residence, device != costs->residence);
}

/* The arrays' residence, unless another device is quicker even with the copies there and back. */
static int find_wish(const vcl_job *job, const vcl_costs *costs) {
    int wish = costs->residence;
    double least = costs->run[wish] + trip_seconds(job, costs, wish);
    FOR_EACH_DEVICE (device, costs->devices) {
        double run = costs->run[device];
        double seconds = run < least ? run + trip_seconds(job, costs, device) : INFINITY;
        if (seconds < least) {
            least = seconds;
            wish = device;
        }
    }
    return wish;
}

/* The host stands by, in case the device is not ready; and its first times are its worst, so it is
 * tried again now and then. */
static void choose_on_remote(const vcl_job *job, vcl_choice *choice, vcl_way on_host) {
    const vcl_costs *costs = &choice->costs;
    vcl_ways *ways = &choice->ways;
    double trip = trip_seconds(job, costs, choice->wish);
    for (int i = 0; i < ways->count; i++)
        ways->ways[i].extra += trip;
    on_host.extra += vcl_copies_seconds(job, 0, costs->has_moved ? costs->residence : 0, true);
    ways->count -= ways->count == VCL_MAX_WAYS;
    ways->ways[ways->count++] = on_host;

    vcl_worker *leader = worker_at(choice, ways->leader);
    bool is_held_back = leader && choice->wish == costs->residence && !costs->has_moved &&
                        !vcl_set_up_has_every_kernel(leader, ways->class, costs->birth);
    const double *prices = vcl_prices_of(choice->wish)->seconds;
    pick(job, choice, is_held_back ? fmax(prices[VCL_PRICE_COMPILE], on_host.run / 2) : 0);
    ask_for_library(job, choice, choice->lacks_kernel && choice->ran == choice->wanted);
}

/* `imposed` is the device that the arrays must go to; 0 leaves that to their costs. */
static void choose_by_cost(const vcl_job *job, uint32_t candidates, int imposed,
                           vcl_choice *choice) {
    vcl_costs *costs = &choice->costs;
    vcl_ways on_host, *ways = &choice->ways;
    int ranked = 0;
    vcl_set_up_collect();
    FOR_EACH_DEVICE (device, candidates) {
        vcl_ways *own = device == 0 ? &on_host : ways;
        vcl_workers_rank(device == 0 ? devices_in_host_memory(job) : 1U << device, job, own);
        costs->run[device] = own->count > 0 ? vcl_way_seconds(&own->ways[own->leader]) : INFINITY;
        ranked = device;
    }
    vcl_residency_forecast(job, candidates, imposed, vcl_set_up_moment(), costs);
    choice->is_weighed = true;
    choice->is_imposed = imposed && costs->residence == imposed && costs->run[imposed] < INFINITY;
    choice->wish = choice->is_imposed ? imposed : find_wish(job, costs);
    if (choice->wish == 0) {
        memcpy(ways, &on_host, offsetof(vcl_ways, ways) + on_host.count * sizeof(vcl_way));
        pick(job, choice, 0);
        return;
    }
    if (ranked != choice->wish)
        vcl_workers_rank(1U << choice->wish, job, ways);
    choose_on_remote(job, choice, on_host.ways[on_host.leader]);
}

vcl_status vcl_choose(const vcl_job *job, vcl_choice *choice) {
    const vcl_target *target = &job->target;
    for (vcl_job_task *each = job->tasks; each; each = each->next)
        each->task.threads = target->threads ? target->threads : vcl_threads_limit();
    vcl_choice_begin(choice, NULL, VCL_REASON_FORCED);
    if (target->device)
        return choose_forced(target->device, job, choice);
    if (is_small(job)) {
        choice->reason = VCL_REASON_SMALL;
        choose_among(1, job, choice);
        return VCL_OK;
    }
    uint32_t candidates = vcl_machine_candidates();
    choice->reason = candidates == 1 ? VCL_REASON_ONLY : VCL_REASON_QUICKEST;
    int course = candidates == 1 ? 0 : vcl_calls_course(vcl_demand_of(job)->signature);
    if (course == 0)
        choose_among(devices_in_host_memory(job), job, choice);
    else
        choose_by_cost(job, candidates, course > 0 && candidates >> course & 1U ? course : 0,
                       choice);
    if (choice->reason == VCL_REASON_ONLY && choice->worker->device->index != 0)
        choice->reason = VCL_REASON_QUICKEST;
    return VCL_OK;
}

vcl_estimate vcl_choose_estimate(const vcl_job *job, int device) {
    vcl_ways ways;
    vcl_machine_candidates();
    vcl_workers_rank(1U << device, job, &ways);
    if (ways.count == 0)
        return (vcl_estimate){.run = INFINITY};
    vcl_worker *worker = (vcl_worker *)ways.ways[ways.leader].id;
    return (vcl_estimate){worker, ways.ways[ways.leader].run,
                          vcl_copies_seconds(job, device, device, true),
                          vcl_set_up_seconds(device, worker, job)};
}
