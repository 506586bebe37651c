#include "engine/place.h"

#include <math.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/threads.h"
#include "engine/products.h"

static double task_seconds(const vcl_task *task, vcl_worker *worker) {
    if (task->kind == VCL_TASK_MATMUL)
        return vcl_products_seconds(worker, task);
    if (worker->estimate)
        return worker->estimate(worker, task);
    const vcl_device_speeds *speeds = &worker->device->speeds;
    double rate = vcl_task_needs_float64(task) ? speeds->additions64 : speeds->additions32;
    return speeds->launch_seconds + fmax((double)vcl_task_bytes(task) / speeds->bytes_per_second,
                                         vcl_task_arithmetic(task) / rate);
}

double vcl_place_run_seconds(const vcl_plan *plan, vcl_worker *worker) {
    double seconds = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        seconds += task_seconds(&job->task, worker);
    return seconds;
}

static double transfer_seconds(const vcl_storage *storage, bool written, const vcl_device *device) {
    double seconds = 0, bytes = (double)storage->bytes;
    bool is_remote = vcl_storage_place(device) != VCL_ON_HOST;
    if (storage->valid && !vcl_storage_is_on(storage, device)) {
        if (!(storage->valid & VCL_ON_HOST))
            seconds +=
                bytes / vcl_storage_device_copy(storage)->device->speeds.transfer_bytes_per_second;
        if (is_remote)
            seconds += bytes / device->speeds.transfer_bytes_per_second;
    }
    if (is_remote && written && vcl_storage_is_tied_to_host(storage))
        seconds += bytes / device->speeds.transfer_bytes_per_second;
    return seconds;
}

static double total_seconds(const vcl_plan *plan, vcl_worker *worker) {
    const vcl_job *job = plan->jobs;
    double seconds = vcl_place_run_seconds(plan, worker);
    if (worker->is_prepared && !worker->is_prepared(worker, &job->task))
        seconds += worker->device->speeds.compile_seconds;
    for (int i = 0; i < job->task.buffer_count; i++)
        seconds += transfer_seconds(job->storages[i], job->task.buffers[i].written, worker->device);
    return seconds;
}

static bool can_hold(const vcl_device *device, const vcl_plan *plan) {
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        if (!device->has_float64 && vcl_task_needs_float64(&job->task))
            return false;
        for (int i = 0; i < job->task.buffer_count; i++)
            if (job->task.buffers[i].bytes > device->largest_buffer_bytes)
                return false;
    }
    return true;
}

/* The worker that would run the plan on a device; NULL if there is none. */
static vcl_status worker_on(vcl_device *device, const vcl_plan *plan, vcl_worker **worker) {
    if (plan->jobs->task.kind == VCL_TASK_MATMUL)
        return vcl_products_choose(device, plan->target.blas, &plan->jobs->task, worker);
    *worker = device->index == 0 ? vcl_host_worker() : vcl_opencl_worker(device);
    for (const vcl_job *job = plan->jobs; job && *worker; job = job->next)
        if (!(*worker)->supports(*worker, &job->task))
            *worker = NULL;
    return VCL_OK;
}

static vcl_status place_forced(vcl_plan *plan) {
    vcl_device *device = plan->target.device;
    if (!device->has_float64 && vcl_task_needs_float64(&plan->jobs->task))
        return vcl_fail(VCL_DEVICE_ERROR, "%s (%s) cannot compute in float64", device->id,
                        device->name);
    if (device->index == 0 || can_hold(device, plan))
        VCL_TRY(worker_on(device, plan, &plan->worker));
    return plan->worker ? VCL_OK : worker_on(vcl_host_device(), plan, &plan->worker);
}

static vcl_status place_by_cost(vcl_plan *plan) {
    VCL_TRY(worker_on(vcl_host_device(), plan, &plan->worker));
    int count = vcl_opencl_device_count();
    double best =
        count == 0 ? 0 : total_seconds(plan, plan->worker ? plan->worker : vcl_host_worker());
    for (int number = 0; number < count; number++) {
        vcl_device *device = vcl_opencl_device(number);
        vcl_worker *worker = NULL;
        if (can_hold(device, plan))
            VCL_TRY(worker_on(device, plan, &worker));
        double seconds = worker ? total_seconds(plan, worker) : INFINITY;
        if (seconds < best) {
            best = seconds;
            plan->worker = worker;
        }
    }
    return VCL_OK;
}

vcl_status vcl_place(vcl_plan *plan) {
    for (vcl_job *job = plan->jobs; job; job = job->next)
        job->task.threads = plan->target.threads ? plan->target.threads : vcl_threads_limit();
    if (!plan->target.device && plan->target.blas && plan->jobs->task.kind == VCL_TASK_MATMUL)
        VCL_TRY(vcl_products_home(plan->target.blas, &plan->target.device));
    return plan->target.device ? place_forced(plan) : place_by_cost(plan);
}
