#include "choose/workers.h"

#include <math.h>
#include <string.h>

#include "choose/machine.h"

/* Workers round differently, so a short script keeps to one: this is earned in about 50 ms. */
static const double PRICE_OF_OTHER_BITS = 2.5e-3;

const vcl_demand *vcl_demand_of(const vcl_job *job) {
    vcl_demand *demand = job->demand;
    if (demand->threads != job->tasks->task.threads) {
        *demand = (vcl_demand){0};
        for (const vcl_job_task *each = job->tasks; each; each = each->next)
            vcl_demand_add(demand, &each->task);
    }
    return demand;
}

static bool can_hold(const vcl_device *device, const vcl_task *task) {
    int64_t bytes = 0;
    for (int i = 0; i < task->buffer_count; i++) {
        if (task->buffers[i].bytes > device->largest_buffer_bytes)
            return false;
        bytes += task->buffers[i].bytes;
    }
    return (device->shares_host_memory || bytes <= device->memory_bytes) &&
           (device->has_float64 || !vcl_task_needs_float64(task));
}

bool vcl_worker_takes(vcl_worker *worker, const vcl_job *job) {
    for (const vcl_job_task *each = job->tasks; each; each = each->next)
        if (worker->kind != each->task.called ||
            (worker->device->index != 0 && !can_hold(worker->device, &each->task)) ||
            !worker->supports(worker, &each->task))
            return false;
    return true;
}

/* Whether the worker could run the job without any epilogue. If so, and it has an estimate of its
 * own, sets that. The task is the job's own copy, so it can be cut short for the moment. */
static bool takes_product(vcl_worker *worker, const vcl_job *job, double *estimate) {
    vcl_task *task = &job->tasks->task;
    int count = task->step_count;
    vcl_step second = task->steps[1];
    if (job->has_epilogue) {
        task->steps[1] = task->steps[count - 1];
        task->steps[1].dtype = task->steps[0].dtype;
        task->steps[1].args[0] = 0;
        task->step_count = 2;
    }
    bool takes = vcl_worker_takes(worker, job);
    if (takes && estimate && worker->estimate)
        *estimate = worker->estimate(worker, task);
    task->steps[1] = second;
    task->step_count = count;
    return takes;
}

vcl_worker *vcl_workers_first(const vcl_device *device, const vcl_job *job) {
    vcl_worker *worker = vcl_registry_workers(device);
    while (worker && !takes_product(worker, job, NULL))
        worker = worker->next;
    return worker;
}

vcl_library *vcl_workers_next_library(const vcl_device *device, const vcl_job *job,
                                      vcl_library *earlier) {
    const vcl_task *task = &job->tasks->task;
    if (!task->called || !vcl_dtype_is(task->accesses[0].dtype, VCL_KIND_FLOATING))
        return NULL;
    vcl_library *library = earlier ? earlier->next : vcl_registry_libraries(device);
    while (library && (library->is_asked || library->kind != task->called))
        library = library->next;
    return library;
}

/* What a worker that cannot take the epilogue leaves to be done. */
static double further_pass_seconds(const vcl_device *device, const vcl_task *task) {
    int64_t bytes =
        vcl_task_points(task) / vcl_task_row_length(task) * vcl_dtype_size(task->steps[0].dtype);
    return device->speeds.launch_seconds + 2 * (double)bytes / device->speeds.bytes_per_second;
}

/* An estimate includes the wait for the result, which residency counts only where there is one. */
static void add_worker(vcl_worker *worker, const vcl_job *job, vcl_ways *ways) {
    int index = worker->device->index;
    double seconds = NAN;
    if (!takes_product(worker, job, &seconds))
        return;
    bool leaves_epilogue = job->has_epilogue && !vcl_worker_takes(worker, job);
    vcl_ways_add(ways, worker,
                 isnan(seconds)
                     ? vcl_prices_predict(index, job->demand)
                     : fmax(seconds - vcl_prices_of(index)->seconds[VCL_PRICE_WAIT], seconds / 2),
                 leaves_epilogue ? further_pass_seconds(worker->device, &job->tasks->task) : 0);
}

static void add_device(const vcl_device *device, const vcl_job *job, vcl_ways *ways) {
    for (vcl_library *each = NULL; (each = vcl_workers_next_library(device, job, each));)
        if (each->load_seconds == 0)
            each->is_asked = each->load(each) != VCL_MEMORY_ERROR;
    const vcl_worker *named = job->target.worker;
    for (vcl_worker *each = vcl_registry_workers(device); named && each; each = each->next)
        if (each->kind == named->kind &&
            (device == named->device ? each == named : strcmp(each->name, named->name) == 0))
            add_worker(each, job, ways);
    if (named && ways->count > 0)
        return;
    for (vcl_worker *each = vcl_registry_workers(device); each; each = each->next)
        add_worker(each, job, ways);
}

void vcl_workers_rank(uint32_t devices, const vcl_job *job, vcl_ways *ways) {
    const vcl_demand *demand = vcl_demand_of(job);
    vcl_ways_begin(ways, demand->signature, demand->points, PRICE_OF_OTHER_BITS);
    FOR_EACH_DEVICE (index, devices) {
        const vcl_device *device = vcl_machine_device(index);
        if (!device)
            vcl_ways_add(ways, NULL, vcl_prices_predict(index, demand), 0);
        else if (device == job->target.device || vcl_machine_is_faithful(device, job))
            add_device(device, job, ways);
    }
    vcl_ways_rank(ways);
}
