#include "engine/run.h"

#include <string.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "device/pool.h"
#include "engine/hazards.h"
#include "engine/journal.h"
#include "engine/placement/commit.h"
#include "engine/placement/evict.h"
#include "engine/placement/history.h"
#include "engine/products/products.h"
#include "graph/array.h"

/* Host work on fewer points than this is over before another thread could use the lock. */
enum { FEW_POINTS = 16384 };

/* How a run went, for when the lock is held again. */
typedef struct {
    bool is_timed, has_written;
    double queuing_seconds, seconds;
} outcome;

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

static vcl_status run_task(const vcl_plan *plan, const vcl_task *task, const vcl_memory *memory) {
    if (task->kind == VCL_TASK_MATMUL)
        return vcl_products_run(plan->worker, task, memory, plan->target.device != NULL);
    return plan->worker->run(plan->worker, task, memory);
}

static vcl_status run_wrapped(const vcl_plan *plan, const vcl_job *job) {
    vcl_device *device = plan->worker->device;
    const vcl_task_buffer *buffers = job->task.buffers;
    vcl_memory memory[VCL_MAX_BUFFERS];
    void *copies[VCL_MAX_BUFFERS] = {NULL};
    vcl_status status = VCL_OK;
    int wrapped = 0;
    for (; wrapped < job->task.buffer_count && status == VCL_OK; wrapped += status == VCL_OK) {
        void *host = job->storages[wrapped]->host;
        if (needs_own_copy(job, wrapped)) {
            copies[wrapped] = vcl_pool_take(buffers[wrapped].bytes);
            host = copies[wrapped] ? memcpy(copies[wrapped], host, buffers[wrapped].bytes) : NULL;
        }
        status = host ? device->wrap(device, host, buffers[wrapped].bytes, buffers[wrapped].written,
                                     &memory[wrapped])
                      : VCL_MEMORY_ERROR;
    }
    if (status == VCL_OK)
        status = run_task(plan, &job->task, memory);
    for (int i = 0; i < job->task.buffer_count; i++) {
        vcl_status unwrapped =
            i < wrapped ? device->unwrap(device, memory[i], buffers[i].bytes, buffers[i].written)
                        : VCL_OK;
        status = status == VCL_OK ? unwrapped : status;
        if (copies[i])
            vcl_pool_give(copies[i], buffers[i].bytes);
    }
    return status;
}

static vcl_status run_job(const vcl_plan *plan, const vcl_job *job) {
    int index = plan->worker->device->index;
    if (index != 0 && plan->worker->device->shares_host_memory)
        return run_wrapped(plan, job);
    vcl_memory memory[VCL_MAX_BUFFERS];
    for (int i = 0; i < job->task.buffer_count; i++)
        memory[i] = index == 0 ? job->storages[i]->host : job->storages[i]->copies[index].memory;
    return run_task(plan, &job->task, memory);
}

/* Does all that can fail before the first byte is written. */
static vcl_status prepare(const vcl_plan *plan, vcl_journal *log, bool *compiled) {
    vcl_worker *worker = plan->worker;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int i = 0; i < job->task.buffer_count; i++)
            VCL_TRY(vcl_journal_bring(log, job->storages[i], worker->device,
                                      job->task.buffers[i].read || plan->updates));
        bool compiled_now = false;
        if (worker->prepare && !plan->quote.is_weighed) /* Placement has checked already. */
            VCL_TRY(worker->prepare(worker, &job->task, &compiled_now));
        *compiled |= compiled_now;
    }
    return VCL_OK;
}

/* What was written is now valid only where it was written, unless outsiders have to see it. */
static vcl_status note_writes(const vcl_plan *plan, vcl_journal *log) {
    vcl_device *device = plan->worker->device;
    const vcl_job *job = plan->jobs; /* Every region writes the same buffers. */
    for (int i = 0; i < job->task.buffer_count; i++) {
        vcl_storage *storage = job->storages[i];
        if (!job->task.buffers[i].written)
            continue;
        storage->valid = vcl_storage_place(device);
        storage->peeks = 0;
        if (storage->copies)
            vcl_storage_keep_only(storage, storage->valid);
        if (vcl_storage_is_tied_to_host(storage))
            VCL_TRY(vcl_journal_bring(log, storage, vcl_host_device(), true));
    }
    return VCL_OK;
}

static vcl_status finish(vcl_device *device) {
    return device->shares_host_memory ? VCL_OK : device->finish(device);
}

static vcl_status run_jobs(const vcl_plan *plan, bool waits, outcome *result) {
    vcl_device *device = plan->worker->device;
    double start = result->is_timed ? vcl_history_now() : 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        VCL_TRY(run_job(plan, job));
        result->has_written = true;
    }
    if (result->is_timed)
        result->seconds = result->queuing_seconds = vcl_history_now() - start;
    if (waits)
        VCL_TRY(finish(device));
    if (result->is_timed && !device->shares_host_memory)
        result->seconds = vcl_history_now() - start;
    return VCL_OK;
}

static vcl_status execute(const vcl_plan *plan, vcl_journal *log, outcome *result) {
    vcl_worker *worker = plan->worker;
    vcl_report report = {.device = worker->device->id, .worker = worker->name};
    bool waits = log->is_profiling || result->is_timed;
    VCL_TRY(prepare(plan, log, &report.compiled));
    if (waits)
        VCL_TRY(finish(worker->device));
    report.start = vcl_journal_now(log);
    VCL_TRY(run_jobs(plan, waits, result));
    if (log->is_profiling && !plan->is_unreported) {
        report.kind = vcl_task_kind_name(plan->jobs->task.kind);
        for (const vcl_job *job = plan->jobs; job; job = job->next)
            report.bytes += vcl_task_bytes(&job->task);
        vcl_journal_add(log, report);
    }
    return note_writes(plan, log);
}

/* Lists the plan's storages, and says whether it will be over in a moment. */
static bool list_storages(const vcl_plan *plan, vcl_claim *claim) {
    const vcl_device *device = plan->worker->device;
    bool is_brief = device->index == 0;
    claim->count = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        is_brief &= vcl_task_points(&job->task) < FEW_POINTS;
        for (int i = 0; i < job->task.buffer_count; i++) {
            vcl_storage *storage = job->storages[i];
            bool moves = !vcl_storage_is_on(storage, device);
            /* A wrapping must be the only one of its bytes, whichever thread made the other. */
            bool is_wrapped = device->index != 0 && device->shares_host_memory;
            is_brief &= !moves || !storage->valid;
            vcl_claim_add(claim, storage, job->task.buffers[i].written || moves || is_wrapped);
        }
    }
    return is_brief;
}

static void forget_passing_copies(const vcl_claim *claim) {
    for (int i = 0; i < claim->count; i++) {
        vcl_storage *storage = claim->storages[i];
        if (storage->copies && claim->exclusive[i] && vcl_storage_is_tied_to_host(storage) &&
            (storage->valid & VCL_ON_HOST))
            vcl_storage_keep_only(storage, VCL_ON_HOST);
    }
}

static void settle(const vcl_plan *plan) {
    for (int i = 0; i < plan->output_count; i++) {
        vcl_node *node = plan->outputs[i].node;
        if (!node->recipe)
            continue; /* Another thread was quicker. */
        vcl_node_settle(node, plan->outputs[i].storage);
        vcl_base *base = node->owner;
        if (base && base->home && base->home->storage == node->storage)
            vcl_base_set_home(base, node);
    }
}

/* Notes the use of the storages that are on a device, and gives them up. */
static void release(vcl_claim *claim, const vcl_device *device) {
    for (int i = 0; i < claim->count && !device->shares_host_memory; i++)
        vcl_storage_touch(claim->storages[i]);
    vcl_claim_release(claim);
}

/* Answers a device's failure to allocate for the claimed storages, and releases them. Succeeds if
 * the work is worth another try. */
static vcl_status make_room(vcl_claim *claim, vcl_device *device) {
    int64_t missing = 1;
    for (int i = 0; i < claim->count; i++) {
        const vcl_storage *storage = claim->storages[i];
        missing += storage->copies && storage->copies[device->index].device ? 0 : storage->bytes;
    }
    bool may_retry = false;
    vcl_status status = vcl_evict(device, missing, &may_retry);
    release(claim, device);
    return status == VCL_OK && !may_retry ? VCL_MEMORY_ERROR : status;
}

static vcl_status poll_for_interrupt(void) {
    return vcl_runtime.is_interrupted() ? VCL_RAISED : VCL_OK;
}

/* Lets Ctrl-C abandon a plan if it writes only new memory, so that no array is left half written.
 */
static void allow_interrupts(const vcl_plan *plan) {
    const vcl_job *first = plan->jobs; /* Every region writes the same buffers. */
    for (int i = 0; i < first->task.buffer_count; i++)
        if (first->task.buffers[i].written && first->storages[i]->valid)
            return;
    for (vcl_job *job = plan->jobs; job; job = job->next)
        job->task.poll = poll_for_interrupt;
}

vcl_status vcl_run_plan(vcl_plan *plan, bool *done) {
    vcl_device *device = plan->worker->device;
    vcl_journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(vcl_journal_open(&log));
    bool is_brief = list_storages(plan, &claim);
    if (!vcl_claim_take(&claim))
        return VCL_OK;
    for (int i = 0; i < plan->charge_count; i++) {
        const vcl_charge *charge = &plan->charges[i];
        charge->node->recipe->wasted += charge->additions / (double)charge->node->size;
    }
    vcl_commit(plan);
    if (!is_brief)
        allow_interrupts(plan);
    claim.may_vanish =
        plan->jobs->task.poll && device->index == 0 && plan->jobs->task.kind != VCL_TASK_MATMUL;

    outcome result = {.is_timed = vcl_commit_wants_time(plan, log.is_profiling)};
    void *token = is_brief ? NULL : vcl_runtime.unlock();
    vcl_status status = execute(plan, &log, &result);
    forget_passing_copies(&claim);
    if (!is_brief)
        vcl_runtime.lock(token);

    if (status == VCL_MEMORY_ERROR && !device->shares_host_memory && !result.has_written) {
        VCL_TRY(make_room(&claim, device));
        return vcl_journal_close(&log);
    }
    if (status == VCL_OK && result.is_timed)
        vcl_commit_time(plan, result.queuing_seconds, result.seconds);
    if (status == VCL_OK)
        settle(plan);
    release(&claim, device);
    /* Only now, as a handler may use the same arrays. If it lets us go on, the plan is made again.
     */
    if (status == VCL_RAISED && plan->jobs->task.poll)
        return vcl_runtime.handle_interrupt();
    *done = status == VCL_OK;
    return *done ? vcl_journal_close(&log) : status;
}

static bool claim_one(vcl_claim *claim, vcl_storage *storage, bool exclusive) {
    claim->count = 0;
    vcl_claim_add(claim, storage, exclusive);
    return vcl_claim_take(claim);
}

vcl_status vcl_run_transfer(vcl_storage *storage, vcl_device *device, bool *done) {
    if (device->index == 0)
        vcl_family_note_read(storage, storage->bytes);
    *done = !storage->has_writer && vcl_storage_is_on(storage, device);
    if (*done)
        return VCL_OK;
    vcl_journal log;
    vcl_claim claim;
    VCL_TRY(vcl_journal_open(&log));
    if (!claim_one(&claim, storage, true))
        return VCL_OK;
    void *token = vcl_runtime.unlock();
    vcl_status status = vcl_journal_bring(&log, storage, device, true);
    vcl_runtime.lock(token);
    if (status == VCL_MEMORY_ERROR && !device->shares_host_memory)
        status = make_room(&claim, device);
    else
        release(&claim, device);
    /* `done` stays false: the lock was released, so the caller has to look again. */
    return status == VCL_OK ? vcl_journal_close(&log) : status;
}

vcl_status vcl_run_peek(vcl_storage *storage, int64_t offset, int64_t bytes, void *to, bool *done) {
    vcl_journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(vcl_journal_open(&log));
    if (!claim_one(&claim, storage, false))
        return VCL_OK;
    vcl_family_note_read(storage, bytes);
    const vcl_copy *copy = vcl_storage_device_copy(storage);
    double start = vcl_journal_now(&log);
    void *token = vcl_runtime.unlock();
    vcl_status status = copy->device->download(copy->device, to, copy->memory, offset, bytes);
    vcl_runtime.lock(token);
    vcl_claim_release(&claim);
    vcl_journal_add_transfer(&log, vcl_host_device(), bytes, start);
    *done = status == VCL_OK;
    return *done ? vcl_journal_close(&log) : status;
}

vcl_status vcl_run_finish(uint32_t places) {
    vcl_family_note_wait();
    vcl_status status = VCL_OK;
    for (int number = 0; number < vcl_opencl_device_count() && status == VCL_OK; number++) {
        vcl_device *device = vcl_opencl_device(number);
        if (places >> device->index & 1U) {
            void *token = vcl_runtime.unlock();
            status = device->finish(device);
            vcl_runtime.lock(token);
        }
    }
    return status;
}
