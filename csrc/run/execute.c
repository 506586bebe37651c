#include "run/execute.h"

#include <string.h>

#include "base/cpu.h"
#include "choose/timings.h"
#include "device/pool.h"
#include "ir/kind.h"
#include "ir/sizes.h"

typedef struct {
    const vcl_job *job;
    vcl_worker *worker; /* The job's, or the one that stood in for it. */
    vcl_device *device;
    uint32_t place; /* The bit of `valid` for the memory that it works in. */
    vcl_journal *log;
    vcl_outcome *outcome;
    vcl_receipt receipt;
    bool has_written;
} execution;

static bool is_opaque(const vcl_task *task) {
    return task->called && task->called->is_opaque;
}

/* The operation that a user would know the task by: its last. */
static const char *name_operation(const vcl_worker *worker, const vcl_task *task) {
    if (is_opaque(task))
        return worker->name;
    for (int i = task->step_count - 1; i >= 0 && task->kind < VCL_TASK_SCATTER; i--) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_APPLY)
            return vcl_ops[step->op].name;
        if (step->kind == VCL_STEP_REDUCE)
            return vcl_reductions[step->op].name;
        if (step->kind == VCL_STEP_SPARSE)
            return "sparse";
        if (step->kind == VCL_STEP_UNIFORM)
            return "random";
        if (step->kind == VCL_STEP_SCAN)
            break;
    }
    return task->kind == VCL_TASK_MAP ? "copy" : vcl_task_name(task);
}

static vcl_status run_task(execution *run, const vcl_task *task, const vcl_memory *memory) {
    if (run->receipt.device)
        vcl_ledger_take_writes();
    if (run->worker->substitute)
        run->worker = run->worker->substitute(run->worker, task);
    vcl_status status = run->worker->run(run->worker, task, memory);
    if (run->receipt.device && (vcl_ledger_take_writes() || status == VCL_OK)) {
        run->has_written = true;
        if (run->place != VCL_ON_HOST || !is_opaque(task))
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
static bool needs_own_copy(const vcl_job_task *each, int buffer) {
    int64_t origin, other_origin;
    for (int other = 0; other < each->task.buffer_count && !each->task.buffers[buffer].written;
         other++)
        if ((other < buffer || each->task.buffers[other].written) &&
            vcl_storages_meet(each->storages[buffer], each->storages[other], &origin,
                              &other_origin))
            return true;
    return false;
}

static vcl_status wrap_all(vcl_device *device, const vcl_job_task *each, wrappings *made) {
    for (; made->count < each->task.buffer_count; made->count++) {
        const vcl_task_buffer *buffer = &each->task.buffers[made->count];
        void *host = each->storages[made->count]->host;
        if (needs_own_copy(each, made->count)) {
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

static vcl_status run_wrapped(execution *run, const vcl_job_task *each) {
    vcl_device *device = run->device;
    const vcl_task_buffer *buffers = each->task.buffers;
    wrappings made = {0};
    vcl_status status = wrap_all(device, each, &made);
    if (status == VCL_OK)
        status = run_task(run, &each->task, made.memory);
    for (int i = 0; i < made.count; i++) {
        vcl_status unwrapped =
            device->unwrap(device, made.memory[i], buffers[i].bytes, buffers[i].written);
        status = status == VCL_OK ? unwrapped : status;
    }
    bool may_abandon =
        each->task.poll && !made.has_copies && (status == VCL_OK || status == VCL_RAISED);
    vcl_status waited = may_abandon ? device->await(device) : device->finish(device);
    run->outcome->is_abandoned = waited == VCL_RAISED;
    for (int i = 0; i < each->task.buffer_count; i++)
        if (made.copies[i])
            vcl_pool_give(made.copies[i], buffers[i].bytes);
    VCL_TRY(status);
    VCL_TRY(waited);
    return vcl_ledger_check(&run->receipt); /* Another thread's wait may have had the bad news. */
}

/* ---- Running ---- */

static vcl_status await_if_busy(vcl_device *device) {
    return device->index != 0 && vcl_ledger_is_busy(device) ? device->await(device) : VCL_OK;
}

/* It wraps its own arguments, and waits in a way that nothing can end; so not for earlier work. */
static vcl_status run_opaque_in_place(execution *run, const vcl_task *task) {
    VCL_TRY(await_if_busy(run->device));
    vcl_ledger_enter(&run->receipt);
    VCL_TRY(run_task(run, task, NULL));
    return vcl_ledger_check(&run->receipt);
}

static vcl_status run_in_memory(execution *run, const vcl_job_task *each) {
    int index = run->device->index;
    if (index != 0 && run->place == VCL_ON_HOST)
        return is_opaque(&each->task) ? run_opaque_in_place(run, &each->task)
                                      : run_wrapped(run, each);
    vcl_memory memory[VCL_MAX_BUFFERS];
    for (int i = 0; i < each->task.buffer_count; i++)
        memory[i] = index == 0 ? each->storages[i]->host : each->storages[i]->copies[index].memory;
    return run_task(run, &each->task, memory);
}

vcl_status vcl_execute_await_move(const vcl_storage *storage, vcl_device *device, uint32_t place) {
    if (!storage->valid || (storage->valid & place))
        return VCL_OK;
    if (!(storage->valid & VCL_ON_HOST))
        VCL_TRY(await_if_busy(vcl_storage_device_copy(storage)->device));
    return storage->bytes < VCL_LEAST_TIMED_BYTES ? VCL_OK : await_if_busy(device);
}

static vcl_status bring(const execution *run, const vcl_use *use) {
    vcl_storage *storage = use->storage;
    if (use->is_needed) {
        VCL_TRY(vcl_storage_check(storage));
        VCL_TRY(vcl_execute_await_move(storage, run->device, run->place));
    }
    /* New memory has nothing to keep, and must not come to depend on a device that may fail. */
    return vcl_journal_bring(run->log, storage, run->device, run->place,
                             use->is_read || (use->is_needed && storage->valid));
}

/* Does all that can fail before the first byte is written. */
static vcl_status prepare(const execution *run, bool *compiled) {
    const vcl_job *job = run->job;
    vcl_worker *worker = run->worker;
    for (int i = 0; i < job->use_count; i++)
        VCL_TRY(bring(run, &job->uses[i]));
    for (const vcl_job_task *each = job->tasks;
         each && worker->prepare && !run->outcome->is_prepared; each = each->next) {
        bool compiled_now = false;
        vcl_status status = worker->prepare(worker, &each->task, &compiled_now);
        run->outcome->lacks_host_memory = status == VCL_MEMORY_ERROR && vcl_cpu_limits_memory();
        VCL_TRY(status);
        *compiled |= compiled_now;
    }
    return VCL_OK;
}

static bool is_updating(const vcl_job *job) {
    for (int i = 0; i < job->use_count; i++)
        if (job->uses[i].is_written && job->uses[i].is_needed)
            return true;
    return false;
}

/* A worker that cannot allocate has written nothing, so the task can be run again. */
static vcl_status run_on_host(execution *run, const vcl_job_task *each) {
    vcl_status status = run_in_memory(run, each);
    if (status == VCL_MEMORY_ERROR && !is_opaque(&each->task)) {
        vcl_pool_empty();
        status = run_in_memory(run, each);
    }
    if (status == VCL_MEMORY_ERROR && each != run->job->tasks && is_updating(run->job))
        vcl_status_describe("%s; part of the array has been written", vcl_status_message());
    return status;
}

/* The number of tasks, if they are several maps that the worker takes at once; else 0. */
static int count_together(const execution *run) {
    int count = 0;
    for (const vcl_job_task *each = run->job->tasks; each; each = each->next, count++)
        if (each->task.kind != VCL_TASK_MAP || run->job->keeps_order)
            return 0;
    return run->worker->run_together && count > 1 ? count : 0;
}

static vcl_status run_together(const execution *run, int count) {
    const vcl_task *tasks[count];
    const vcl_memory *memories[count];
    vcl_job_task *each = run->job->tasks;
    for (int i = 0; i < count; i++, each = each->next) {
        tasks[i] = &each->task;
        memories[i] = each->memory;
        for (int k = 0; k < each->task.buffer_count; k++)
            each->memory[k] = each->storages[k]->host;
    }
    vcl_status status = run->worker->run_together(run->worker, count, tasks, memories);
    if (status != VCL_MEMORY_ERROR)
        return status;
    vcl_pool_empty();
    return run->worker->run_together(run->worker, count, tasks, memories);
}

static vcl_status run_tasks(execution *run, bool waits) {
    vcl_outcome *outcome = run->outcome;
    double start = outcome->is_timed ? vcl_timings_now() : 0;
    int together = count_together(run);
    if (together)
        VCL_TRY(run_together(run, together));
    for (const vcl_job_task *each = run->job->tasks; each && !together; each = each->next)
        VCL_TRY(run->device->index == 0 ? run_on_host(run, each) : run_in_memory(run, each));
    if (outcome->is_timed)
        outcome->seconds = outcome->queuing_seconds = vcl_timings_now() - start;
    if (!waits || run->place == VCL_ON_HOST)
        return VCL_OK;
    vcl_status status = run->device->await(run->device);
    outcome->is_timed &= status == VCL_OK;
    if (outcome->is_timed)
        outcome->seconds = vcl_timings_now() - start;
    return status == VCL_RAISED ? VCL_OK : status; /* The work is queued, and will be done. */
}

/* Outsiders have to see these writes, so the job is not over until the host has them. */
static vcl_status publish(const execution *run, vcl_storage *storage) {
    /* The host's old contents are gone once a download has begun, so it is worth a second try. */
    if (vcl_journal_fetch(run->log, storage) == VCL_OK)
        return VCL_OK;
    return vcl_journal_fetch(run->log, storage);
}

/* What was written is now valid only where it was written. */
static vcl_status note_writes(const execution *run) {
    const vcl_use *uses = run->job->uses, *end = uses + run->job->use_count;
    bool is_public = false;
    for (const vcl_use *use = uses; use < end && run->place != VCL_ON_HOST; use++)
        is_public |= use->is_written && vcl_storage_is_tied_to_host(use->storage);
    if (is_public) {
        VCL_TRY(run->device->finish(run->device));
        VCL_TRY(vcl_ledger_check(&run->receipt));
    }
    for (const vcl_use *use = uses; use < end; use++) {
        if (use->is_written)
            vcl_storage_note_write(use->storage, run->place, &run->receipt);
        if (use->is_written && is_public && vcl_storage_is_tied_to_host(use->storage))
            VCL_TRY(publish(run, use->storage));
    }
    return VCL_OK;
}

static vcl_status run_job(execution *run) {
    const vcl_job *job = run->job;
    vcl_report report = {.device = run->device->id, .line = job->target.origin.line};
    bool waits = run->log->is_profiling || run->outcome->is_timed;
    VCL_TRY(prepare(run, &report.compiled));
    if (waits)
        VCL_TRY(await_if_busy(run->device));
    report.start = vcl_journal_now(run->log);
    VCL_TRY(run_tasks(run, waits));
    if (run->log->is_profiling && !job->is_unreported) {
        report.worker = run->worker->name;
        report.kind = vcl_task_name(&vcl_job_largest_task(job)->task);
        for (const vcl_job_task *each = job->tasks; each; each = each->next)
            report.bytes += vcl_task_bytes(&each->task);
        vcl_journal_add(run->log, report);
    }
    return note_writes(run);
}

/* ---- After a failure ---- */

/* The device may have written any part of its copy. The host has written its own for good. */
static void contain_damage(const execution *run, const vcl_use *use) {
    vcl_storage *storage = use->storage;
    uint32_t elsewhere = storage->valid & ~run->place;
    if (run->device->index == 0) {
        if (storage->valid & VCL_ON_HOST)
            vcl_storage_note_write(storage, VCL_ON_HOST, &run->receipt);
    } else if (elsewhere) {
        vcl_storage_keep_only(storage, elsewhere);
    } else if (use->is_read) {
        vcl_storage_lose(storage, &run->receipt);
        run->outcome->has_lost_input = true;
    } else if (storage->valid && vcl_storage_is_tied_to_host(storage)) {
        vcl_storage_note_write(storage, VCL_ON_HOST, &run->receipt);
    }
}

vcl_status vcl_execute(const vcl_job *job, vcl_worker *worker, vcl_journal *log,
                       vcl_outcome *outcome) {
    vcl_device *device = worker->device;
    execution run = {job, worker, device, vcl_job_place(job, device), log, .outcome = outcome};
    if (device->index != 0)
        run.receipt = vcl_ledger_open(device, name_operation(worker, &job->tasks->task));
    int lessons = device->lessons;
    vcl_status status = run_job(&run);
    outcome->has_taught = status == VCL_DEVICE_ERROR && device->lessons != lessons;
    for (int i = 0;
         status != VCL_OK && (run.has_written || device->index == 0) && i < job->use_count; i++)
        if (job->uses[i].is_written)
            contain_damage(&run, &job->uses[i]);
    return status;
}
