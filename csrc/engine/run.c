#include "engine/run.h"

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "engine/abandoned.h"
#include "engine/execute.h"
#include "engine/placement/commit.h"
#include "engine/placement/evict.h"
#include "graph/array.h"

/* Host work on fewer points than this is over before another thread could use the lock. */
enum { FEW_POINTS = 16384 };
/* Beside longer work, a BLAS's spinning threads cost little. */
static const double LONGEST_BORROWING_SECONDS = 0.25;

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

/* Brings a claimed storage to `device`, without the lock. */
static vcl_status move(vcl_storage *storage, vcl_device *device, vcl_journal *log) {
    void *token = vcl_runtime.unlock();
    vcl_status status = vcl_execute_await_move(storage, device);
    if (status == VCL_OK)
        status = vcl_journal_bring(log, storage, device, true);
    vcl_runtime.lock(token);
    return status;
}

/* Lets a short plan on the host use the threads that a BLAS has lent, if there are any. */
static bool allow_borrowing(const vcl_plan *plan) {
    const vcl_device *device = plan->worker->device;
    if (device->index != 0 || !vcl_threads_are_lent())
        return false;
    double seconds = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        seconds += vcl_task_arithmetic(&job->task) / device->speeds.additions64 +
                   (double)vcl_task_bytes(&job->task) / device->speeds.bytes_per_second;
    bool is_short = seconds < LONGEST_BORROWING_SECONDS;
    for (vcl_job *job = plan->jobs; job; job = job->next)
        job->task.may_borrow = is_short;
    return is_short;
}

/* Spares a fork or an exit the wait for a plan of our own on the host that can be abandoned. They
 * do have to wait for a driver, so its inputs are downloaded first. */
static vcl_status allow_vanishing(const vcl_plan *plan, vcl_claim *claim, vcl_journal *log) {
    vcl_device *device = plan->worker->device;
    if (!plan->jobs->task.poll || device->index != 0 || plan->jobs->task.kind == VCL_TASK_MATMUL)
        return VCL_OK;
    for (int i = 0; i < claim->count; i++)
        if (claim->storages[i]->valid && !vcl_storage_is_on(claim->storages[i], device))
            VCL_TRY(move(claim->storages[i], device, log));
    claim->may_vanish = true;
    return VCL_OK;
}

static void charge(const vcl_plan *plan) {
    for (int i = 0; i < plan->charge_count; i++) {
        const vcl_charge *owed = &plan->charges[i];
        owed->node->recipe->wasted += owed->additions / (double)owed->node->size;
    }
}

/* Call with nothing claimed, as the user's handler may use the same arrays. If it lets us go on,
 * the caller starts again. */
static vcl_status handle_if_interrupted(vcl_status status) {
    return status == VCL_RAISED ? vcl_runtime.handle_interrupt() : status;
}

/* Releases the claim of a plan that has failed. Succeeds if it is worth making again. */
static vcl_status recover(vcl_claim *claim, vcl_device *device, const vcl_outcome *outcome,
                          vcl_status failure) {
    bool is_full = failure == VCL_MEMORY_ERROR && !outcome->lacks_host_memory;
    if (is_full && !device->shares_host_memory && !outcome->has_lost_input)
        return vcl_evict_for(claim);
    if (outcome->is_abandoned)
        vcl_abandoned_keep(claim, device);
    release(claim, device);
    if (outcome->has_lost_input)
        return vcl_fail(VCL_DEVICE_ERROR, "%s; the array that it was overwriting is lost",
                        vcl_status_message());
    return outcome->has_taught ? VCL_OK : handle_if_interrupted(failure);
}

static uint64_t place_in_program(const vcl_job *job, const vcl_witness *witness) {
    return (uint64_t)job->origins[witness->step].operation << 16 | (unsigned)witness->step << 8 |
           witness->fault;
}

/* Threads find them in any order, and the user hears of them in the program's. */
static vcl_status warn_of_faults(const vcl_job *job) {
    const vcl_fault_log *log = job->task.watch;
    int count = log ? (int)vcl_min(log->count, VCL_MAX_WITNESSES) : 0;
    for (uint64_t done = 0; count > 0;) {
        const vcl_witness *next = NULL;
        for (const vcl_witness *each = log->witnesses; each < log->witnesses + count; each++)
            if (place_in_program(job, each) > done &&
                (!next || place_in_program(job, each) < place_in_program(job, next)))
                next = each;
        if (!next)
            break;
        VCL_TRY(vcl_runtime.warn_of_fault(&job->origins[next->step], next));
        done = place_in_program(job, next);
    }
    return VCL_OK;
}

vcl_status vcl_run_plan(vcl_plan *plan, bool *done) {
    vcl_device *device = plan->worker->device;
    vcl_journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(vcl_journal_open(&log));
    bool is_brief = list_storages(plan, &claim);
    if (!vcl_claim_take(&claim, device))
        return vcl_runtime_pause();
    charge(plan);
    vcl_commit(plan);
    if (!is_brief)
        allow_interrupts(plan);

    vcl_outcome outcome = {.is_timed = vcl_commit_wants_time(plan, log.is_profiling)};
    vcl_status status = allow_borrowing(plan) ? VCL_OK : allow_vanishing(plan, &claim, &log);
    if (status == VCL_OK) {
        void *token = is_brief ? NULL : vcl_runtime.unlock();
        status = vcl_execute(plan, &log, &outcome);
        forget_passing_copies(&claim);
        if (!is_brief)
            vcl_runtime.lock(token);
    }
    if (status != VCL_OK) {
        VCL_TRY(recover(&claim, device, &outcome, status));
        return vcl_journal_close(&log);
    }
    if (outcome.is_timed)
        vcl_commit_time(plan, outcome.queuing_seconds, outcome.seconds);
    settle(plan);
    release(&claim, device);
    *done = true;
    vcl_abandoned_sweep();
    VCL_TRY(vcl_journal_close(&log));
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        VCL_TRY(warn_of_faults(job));
    return vcl_runtime_warn_of_failures();
}

static bool claim_one(vcl_claim *claim, vcl_storage *storage, bool exclusive,
                      const vcl_device *device) {
    claim->count = 0;
    vcl_claim_add(claim, storage, exclusive);
    return vcl_claim_take(claim, device);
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
    if (!claim_one(&claim, storage, true, device))
        return vcl_runtime_pause();
    vcl_status status = move(storage, device, &log);
    if (status == VCL_MEMORY_ERROR && !device->shares_host_memory) {
        status = vcl_evict_for(&claim);
    } else {
        release(&claim, device);
        status = handle_if_interrupted(status);
    }
    /* `done` stays false: the lock was released, so the caller has to look again. */
    return status == VCL_OK ? vcl_journal_close(&log) : status;
}

vcl_status vcl_run_peek(vcl_storage *storage, int64_t offset, int64_t bytes, void *to, bool *done) {
    vcl_journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(vcl_journal_open(&log));
    if (!claim_one(&claim, storage, false, vcl_host_device()))
        return vcl_runtime_pause();
    vcl_family_note_read(storage, bytes);
    double start = vcl_journal_now(&log);
    void *token = vcl_runtime.unlock();
    vcl_status status = vcl_execute_await_move(storage, vcl_host_device());
    if (status == VCL_OK)
        status = vcl_storage_peek(storage, offset, bytes, to);
    vcl_runtime.lock(token);
    vcl_claim_release(&claim);
    vcl_journal_add_transfer(&log, vcl_host_device(), bytes, start);
    *done = status == VCL_OK;
    return *done ? vcl_journal_close(&log) : handle_if_interrupted(status);
}

static vcl_status await(vcl_device *device) {
    for (;;) {
        void *token = vcl_runtime.unlock();
        vcl_status status = device->await(device);
        vcl_runtime.lock(token);
        if (status != VCL_RAISED)
            return status;
        VCL_TRY(vcl_runtime.handle_interrupt());
    }
}

vcl_status vcl_run_finish(uint32_t places) {
    vcl_family_note_wait();
    for (int number = 0; number < vcl_opencl_device_count(); number++)
        if (places >> vcl_opencl_device(number)->index & 1U)
            VCL_TRY(await(vcl_opencl_device(number)));
    return VCL_OK;
}
