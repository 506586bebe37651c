#include "engine/run.h"

#include <string.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/clock.h"
#include "base/numeric.h"
#include "device/pool.h"
#include "engine/claims.h"
#include "engine/hazards.h"
#include "engine/products.h"
#include "engine/runtime.h"
#include "graph/array.h"

/* Host work on fewer points than this is over before another thread could use the lock. */
enum { FEW_POINTS = 16384 };

/* Profile lines wait here until the lock is held again. */
typedef struct {
    bool is_on;
    int count;
    vcl_report reports[2 * VCL_MAX_CLAIMED + 2];
} journal;

static vcl_status journal_open(journal *log) {
    vcl_settings settings;
    VCL_TRY(vcl_runtime.settings(&settings));
    log->is_on = settings.is_profiling;
    log->count = 0;
    return VCL_OK;
}

static double journal_now(const journal *log) {
    return log->is_on ? vcl_clock_seconds() : 0;
}

static void journal_add(journal *log, vcl_report report) {
    if (log->is_on && log->count < VCL_COUNT_OF(log->reports)) {
        report.seconds = vcl_clock_seconds() - report.start;
        log->reports[log->count++] = report;
    }
}

static vcl_status journal_close(const journal *log) {
    for (int i = 0; i < log->count; i++)
        VCL_TRY(vcl_runtime.report(&log->reports[i]));
    return VCL_OK;
}

static void journal_transfer(journal *log, const vcl_device *to, int64_t bytes, double start) {
    journal_add(log, (vcl_report){"transfer", to->id, "copy", .start = start, .bytes = bytes});
}

/* Makes room for a storage where `device` computes, and copies its contents there if `needed`. */
static vcl_status bring(vcl_storage *storage, vcl_device *device, bool needed, journal *log) {
    bool is_remote = vcl_storage_place(device) != VCL_ON_HOST;
    if (vcl_storage_is_on(storage, device))
        return VCL_OK;
    if (!needed || !storage->valid) {
        VCL_TRY(is_remote ? vcl_storage_reserve(storage, device)
                          : vcl_storage_reserve_host(storage));
        if (needed)
            storage->valid = vcl_storage_place(device);
        return VCL_OK;
    }
    if (!(storage->valid & VCL_ON_HOST)) {
        double start = journal_now(log);
        VCL_TRY(vcl_storage_download(storage));
        journal_transfer(log, vcl_host_device(), storage->bytes, start);
    }
    if (is_remote) {
        double start = journal_now(log);
        VCL_TRY(vcl_storage_upload(storage, device));
        journal_transfer(log, device, storage->bytes, start);
    }
    return VCL_OK;
}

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
static vcl_status prepare(const vcl_plan *plan, journal *log, bool *compiled) {
    vcl_worker *worker = plan->worker;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int i = 0; i < job->task.buffer_count; i++)
            VCL_TRY(bring(job->storages[i], worker->device,
                          job->task.buffers[i].read || plan->updates, log));
        bool compiled_now = false;
        if (worker->prepare)
            VCL_TRY(worker->prepare(worker, &job->task, &compiled_now));
        *compiled |= compiled_now;
    }
    return VCL_OK;
}

/* What was written is now valid only where it was written, unless outsiders have to see it. */
static vcl_status note_writes(const vcl_plan *plan, journal *log) {
    vcl_device *device = plan->worker->device;
    const vcl_job *job = plan->jobs; /* Every region writes the same buffers. */
    for (int i = 0; i < job->task.buffer_count; i++) {
        vcl_storage *storage = job->storages[i];
        if (!job->task.buffers[i].written)
            continue;
        storage->valid = vcl_storage_place(device);
        if (storage->copies)
            vcl_storage_keep_only(storage, storage->valid);
        if (vcl_storage_is_tied_to_host(storage))
            VCL_TRY(bring(storage, vcl_host_device(), true, log));
    }
    return VCL_OK;
}

static vcl_status execute(const vcl_plan *plan, journal *log) {
    vcl_worker *worker = plan->worker;
    vcl_report report = {.device = worker->device->id, .worker = worker->name};
    VCL_TRY(prepare(plan, log, &report.compiled));
    report.start = journal_now(log);
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        VCL_TRY(run_job(plan, job));
        report.kind = vcl_task_kind_name(job->task.kind);
        report.bytes += log->is_on ? vcl_task_bytes(&job->task) : 0;
    }
    if (log->is_on && worker->device->finish)
        VCL_TRY(worker->device->finish(worker->device));
    if (!plan->is_unreported)
        journal_add(log, report);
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

vcl_status vcl_run_plan(vcl_plan *plan, bool *done) {
    journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(journal_open(&log));
    bool is_brief = list_storages(plan, &claim);
    if (!vcl_claim_take(&claim))
        return VCL_OK;
    for (int i = 0; i < plan->charge_count; i++) {
        const vcl_charge *charge = &plan->charges[i];
        charge->node->recipe->wasted += charge->additions / (double)charge->node->size;
    }

    void *token = is_brief ? NULL : vcl_runtime.unlock();
    vcl_status status = execute(plan, &log);
    forget_passing_copies(&claim);
    if (!is_brief)
        vcl_runtime.lock(token);

    if (status == VCL_OK)
        settle(plan);
    vcl_claim_release(&claim);
    *done = status == VCL_OK;
    return *done ? journal_close(&log) : status;
}

static bool claim_one(vcl_claim *claim, vcl_storage *storage, bool exclusive) {
    claim->count = 0;
    vcl_claim_add(claim, storage, exclusive);
    return vcl_claim_take(claim);
}

vcl_status vcl_run_transfer(vcl_storage *storage, vcl_device *device, bool *done) {
    *done = !storage->has_writer && vcl_storage_is_on(storage, device);
    if (*done)
        return VCL_OK;
    journal log;
    vcl_claim claim;
    VCL_TRY(journal_open(&log));
    if (!claim_one(&claim, storage, true))
        return VCL_OK;
    void *token = vcl_runtime.unlock();
    vcl_status status = bring(storage, device, true, &log);
    vcl_runtime.lock(token);
    vcl_claim_release(&claim);
    /* `done` stays false: the lock was released, so the caller has to look again. */
    return status == VCL_OK ? journal_close(&log) : status;
}

vcl_status vcl_run_peek(vcl_storage *storage, int64_t offset, int64_t bytes, void *to, bool *done) {
    journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(journal_open(&log));
    if (!claim_one(&claim, storage, false))
        return VCL_OK;
    const vcl_copy *copy = vcl_storage_device_copy(storage);
    double start = journal_now(&log);
    void *token = vcl_runtime.unlock();
    vcl_status status = copy->device->download(copy->device, to, copy->memory, offset, bytes);
    vcl_runtime.lock(token);
    vcl_claim_release(&claim);
    journal_transfer(&log, vcl_host_device(), bytes, start);
    *done = status == VCL_OK;
    return *done ? journal_close(&log) : status;
}

vcl_status vcl_run_finish(uint32_t places) {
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
