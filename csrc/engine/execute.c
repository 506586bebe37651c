#include "engine/execute.h"

#include <string.h>

#include "backends/host/host.h"
#include "base/cpu.h"
#include "device/pool.h"
#include "engine/hazards.h"
#include "engine/placement/history.h"
#include "engine/products/products.h"

typedef struct {
    const vcl_plan *plan;
    vcl_worker *worker; /* The plan's, or the one that stood in for it. */
    vcl_device *device;
    vcl_journal *log;
    vcl_outcome *outcome;
    vcl_receipt receipt;
    bool has_written;
} execution;

/* The operation that a user would know the task by: its last. */
static const char *name_operation(const vcl_task *task) {
    for (int i = task->step_count - 1; i >= 0 && task->kind < VCL_TASK_SCATTER; i--) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_APPLY)
            return vcl_ops[step->op].name;
        if (step->kind == VCL_STEP_REDUCE)
            return vcl_reductions[step->op].name;
        if (step->kind == VCL_STEP_SCAN)
            break;
    }
    return task->kind == VCL_TASK_MAP ? "copy" : vcl_task_kind_name(task->kind);
}

static vcl_status run_task(execution *run, const vcl_task *task, const vcl_memory *memory) {
    if (run->receipt.device)
        vcl_ledger_take_writes();
    vcl_status status =
        task->kind == VCL_TASK_MATMUL
            ? vcl_products_run(&run->worker, task, memory, run->plan->target.device != NULL)
            : run->worker->run(run->worker, task, memory);
    if (run->receipt.device && (vcl_ledger_take_writes() || status == VCL_OK)) {
        run->has_written = true;
        vcl_ledger_enter(&run->receipt);
    }
    return status;
}

/* ---- Devices that compute in host memory ---- */

typedef struct {
    int count;
    vcl_memory memory[VCL_MAX_BUFFERS];
    void *copies[VCL_MAX_BUFFERS];
    bool has_copies;
} wrappings;

/* Drivers forbid wrappings that overlap, so a buffer that overlaps another is read from a copy. */
static bool needs_own_copy(const vcl_job *job, int buffer) {
    int64_t origin, other_origin;
    for (int other = 0; other < job->task.buffer_count && !job->task.buffers[buffer].written;
         other++)
        if ((other < buffer || job->task.buffers[other].written) &&
            vcl_storages_meet(job->storages[buffer], job->storages[other], &origin, &other_origin))
            return true;
    return false;
}

static vcl_status wrap_all(vcl_device *device, const vcl_job *job, wrappings *made) {
    for (; made->count < job->task.buffer_count; made->count++) {
        const vcl_task_buffer *buffer = &job->task.buffers[made->count];
        void *host = job->storages[made->count]->host;
        if (needs_own_copy(job, made->count)) {
            void *copy = made->copies[made->count] = vcl_pool_take(buffer->bytes);
            if (!copy)
                return VCL_MEMORY_ERROR;
            made->has_copies = true;
            host = memcpy(copy, host, (size_t)buffer->bytes);
        }
        VCL_TRY(
            device->wrap(device, host, buffer->bytes, buffer->written, &made->memory[made->count]));
    }
    return VCL_OK;
}

static vcl_status run_wrapped(execution *run, const vcl_job *job) {
    vcl_device *device = run->device;
    const vcl_task_buffer *buffers = job->task.buffers;
    wrappings made = {0};
    vcl_status status = wrap_all(device, job, &made);
    if (status == VCL_OK)
        status = run_task(run, &job->task, made.memory);
    for (int i = 0; i < made.count; i++) {
        vcl_status unwrapped =
            device->unwrap(device, made.memory[i], buffers[i].bytes, buffers[i].written);
        status = status == VCL_OK ? unwrapped : status;
    }
    bool may_abandon =
        job->task.poll && !made.has_copies && (status == VCL_OK || status == VCL_RAISED);
    vcl_status waited = may_abandon ? device->await(device) : device->finish(device);
    run->outcome->is_abandoned = waited == VCL_RAISED;
    for (int i = 0; i < job->task.buffer_count; i++)
        if (made.copies[i])
            vcl_pool_give(made.copies[i], buffers[i].bytes);
    VCL_TRY(status);
    VCL_TRY(waited);
    return vcl_ledger_check(&run->receipt); /* Another thread's wait may have had the bad news. */
}

/* ---- Running ---- */

static vcl_status run_job(execution *run, const vcl_job *job) {
    int index = run->device->index;
    if (index != 0 && run->device->shares_host_memory)
        return run_wrapped(run, job);
    vcl_memory memory[VCL_MAX_BUFFERS];
    for (int i = 0; i < job->task.buffer_count; i++)
        memory[i] = index == 0 ? job->storages[i]->host : job->storages[i]->copies[index].memory;
    return run_task(run, &job->task, memory);
}

static vcl_status await_if_busy(vcl_device *device) {
    return device->index != 0 && vcl_ledger_is_busy(device) ? device->await(device) : VCL_OK;
}

vcl_status vcl_execute_await_move(const vcl_storage *storage, vcl_device *device) {
    enum { QUEUED_UPLOAD_BYTES = 32 << 10 }; /* Drivers take less than this without waiting. */
    if (!storage->valid || vcl_storage_is_on(storage, device))
        return VCL_OK;
    if (!(storage->valid & VCL_ON_HOST))
        VCL_TRY(await_if_busy(vcl_storage_device_copy(storage)->device));
    return storage->bytes < QUEUED_UPLOAD_BYTES ? VCL_OK : await_if_busy(device);
}

static vcl_status bring(const execution *run, vcl_storage *storage, bool is_read) {
    bool is_needed = is_read || run->plan->updates;
    if (is_needed) {
        VCL_TRY(vcl_storage_check(storage));
        VCL_TRY(vcl_execute_await_move(storage, run->device));
    }
    /* New memory has nothing to keep, and must not come to depend on a device that may fail. */
    return vcl_journal_bring(run->log, storage, run->device,
                             is_read || (is_needed && storage->valid));
}

/* Does all that can fail before the first byte is written. */
static vcl_status prepare(const execution *run, bool *compiled) {
    const vcl_plan *plan = run->plan;
    vcl_worker *worker = plan->worker;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int i = 0; i < job->task.buffer_count; i++)
            VCL_TRY(bring(run, job->storages[i], job->task.buffers[i].read));
        bool compiled_now = false;
        vcl_status status = VCL_OK;
        if (worker->prepare && !plan->quote.is_weighed) /* Placement has checked already. */
            status = worker->prepare(worker, &job->task, &compiled_now);
        run->outcome->lacks_host_memory = status == VCL_MEMORY_ERROR && vcl_cpu_limits_memory();
        VCL_TRY(status);
        *compiled |= compiled_now;
    }
    return VCL_OK;
}

/* A worker that cannot allocate has written nothing, so the job can be run again. */
static vcl_status run_on_host(execution *run, const vcl_job *job) {
    vcl_status status = run_job(run, job);
    if (status == VCL_MEMORY_ERROR) {
        vcl_pool_empty();
        status = run_job(run, job);
    }
    if (status == VCL_MEMORY_ERROR && run->plan->updates && job != run->plan->jobs)
        vcl_status_describe("%s; part of the array has been written", vcl_status_message());
    return status;
}

static vcl_status run_jobs(execution *run, bool waits) {
    vcl_outcome *outcome = run->outcome;
    double start = outcome->is_timed ? vcl_history_now() : 0;
    for (const vcl_job *job = run->plan->jobs; job; job = job->next)
        VCL_TRY(run->device->index == 0 ? run_on_host(run, job) : run_job(run, job));
    if (outcome->is_timed)
        outcome->seconds = outcome->queuing_seconds = vcl_history_now() - start;
    if (!waits || run->device->shares_host_memory)
        return VCL_OK;
    vcl_status status = run->device->await(run->device);
    outcome->is_timed &= status == VCL_OK;
    if (outcome->is_timed)
        outcome->seconds = vcl_history_now() - start;
    return status == VCL_RAISED ? VCL_OK : status; /* The work is queued, and will be done. */
}

/* Outsiders have to see these writes, so the plan is not over until they are home. */
static vcl_status publish(const execution *run, vcl_storage *storage) {
    /* The host's old contents are gone once a download has begun, so it is worth a second try. */
    if (vcl_journal_bring(run->log, storage, vcl_host_device(), true) == VCL_OK)
        return VCL_OK;
    return vcl_journal_bring(run->log, storage, vcl_host_device(), true);
}

/* What was written is now valid only where it was written. Every region writes the same buffers. */
static vcl_status note_writes(const execution *run) {
    const vcl_job *job = run->plan->jobs;
    bool is_remote = !run->device->shares_host_memory, is_public = false;
    for (int i = 0; i < job->task.buffer_count && is_remote; i++)
        is_public |= job->task.buffers[i].written && vcl_storage_is_tied_to_host(job->storages[i]);
    if (is_public) {
        VCL_TRY(run->device->finish(run->device));
        VCL_TRY(vcl_ledger_check(&run->receipt));
    }
    for (int i = 0; i < job->task.buffer_count; i++) {
        vcl_storage *storage = job->storages[i];
        if (!job->task.buffers[i].written)
            continue;
        vcl_storage_note_write(storage, vcl_storage_place(run->device), &run->receipt);
        if (is_public && vcl_storage_is_tied_to_host(storage))
            VCL_TRY(publish(run, storage));
    }
    return VCL_OK;
}

static vcl_status run_plan(execution *run) {
    const vcl_plan *plan = run->plan;
    vcl_report report = {.device = run->device->id, .line = plan->target.origin.line};
    bool waits = run->log->is_profiling || run->outcome->is_timed;
    VCL_TRY(prepare(run, &report.compiled));
    if (waits)
        VCL_TRY(await_if_busy(run->device));
    report.start = vcl_journal_now(run->log);
    VCL_TRY(run_jobs(run, waits));
    if (run->log->is_profiling && !plan->is_unreported) {
        report.worker = run->worker->name;
        report.kind = vcl_task_kind_name(plan->jobs->task.kind);
        for (const vcl_job *job = plan->jobs; job; job = job->next)
            report.bytes += vcl_task_bytes(&job->task);
        vcl_journal_add(run->log, report);
    }
    return note_writes(run);
}

/* ---- After a failure ---- */

static bool is_read(const vcl_plan *plan, const vcl_storage *storage) {
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        for (int i = 0; i < job->task.buffer_count; i++)
            if (job->storages[i] == storage && job->task.buffers[i].read)
                return true;
    return false;
}

/* The device may have written any part of its copy. */
static void contain_damage(const execution *run, vcl_storage *storage) {
    uint32_t elsewhere = storage->valid & ~vcl_storage_place(run->device);
    if (elsewhere) {
        vcl_storage_keep_only(storage, elsewhere);
    } else if (is_read(run->plan, storage)) {
        vcl_storage_lose(storage, &run->receipt);
        run->outcome->has_lost_input = true;
    } else if (storage->valid && vcl_storage_is_tied_to_host(storage)) {
        vcl_storage_note_write(storage, VCL_ON_HOST, &run->receipt);
    }
}

vcl_status vcl_execute(const vcl_plan *plan, vcl_journal *log, vcl_outcome *outcome) {
    execution run = {.plan = plan,
                     .worker = plan->worker,
                     .device = plan->worker->device,
                     .log = log,
                     .outcome = outcome};
    const vcl_job *first = plan->jobs;
    if (run.device->index != 0)
        run.receipt = vcl_ledger_open(run.device, name_operation(&first->task));
    int lessons = run.device->lessons;
    vcl_status status = run_plan(&run);
    outcome->has_taught = status == VCL_DEVICE_ERROR && run.device->lessons != lessons;
    for (int i = 0; status != VCL_OK && run.has_written && i < first->task.buffer_count; i++)
        if (first->task.buffers[i].written)
            contain_damage(&run, first->storages[i]);
    return status;
}
