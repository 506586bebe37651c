#include "run/run.h"

#include "base/threads.h"
#include "choose/observe.h"
#include "ir/kind.h"
#include "ir/sizes.h"
#include "run/abandoned.h"
#include "run/evict.h"
#include "run/execute.h"

/* Beside longer work, a BLAS's spinning threads cost little. */
static const double LONGEST_BORROWING_SECONDS = 0.25;

/* Lists the job's storages, and says whether it will be over before another thread could use the
 * lock.
 */
static bool list_storages(const vcl_job *job, const vcl_device *device, vcl_claim *claim) {
    const vcl_kind *called = job->tasks->task.called;
    uint32_t place = vcl_job_place(job, device);
    /* A wrapping must be the only one of its bytes, whichever thread made the other. */
    bool is_wrapped = device->index != 0 && place == VCL_ON_HOST;
    bool is_brief = device->index == 0 && !(called && called->is_opaque) &&
                    vcl_job_points(job) < VCL_LEAST_WEIGHED_POINTS;
    claim->count = 0;
    for (const vcl_use *use = job->uses; use < job->uses + job->use_count; use++) {
        bool moves = !(use->storage->valid & place);
        is_brief &= !moves || !use->storage->valid;
        vcl_claim_add(claim, use->storage,
                      use->is_written || use->is_exclusive || moves || is_wrapped);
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

/* Notes the use of the storages that are on a device, and gives them up. */
static void release(vcl_claim *claim, uint32_t place) {
    for (int i = 0; i < claim->count && place != VCL_ON_HOST; i++)
        vcl_storage_touch(claim->storages[i]);
    vcl_claim_release(claim);
}

static vcl_status poll_for_interrupt(void) {
    return vcl_hooks.is_interrupted() ? VCL_RAISED : VCL_OK;
}

/* Lets Ctrl-C abandon a job if it writes only new memory, so that no array is left half written. */
static void allow_interrupts(const vcl_job *job) {
    for (int i = 0; i < job->use_count; i++)
        if (job->uses[i].is_written && job->uses[i].storage->valid)
            return;
    for (vcl_job_task *each = job->tasks; each; each = each->next)
        each->task.poll = poll_for_interrupt;
}

/* Brings a claimed storage to `device`, without the lock. */
static vcl_status move(vcl_storage *storage, vcl_device *device, vcl_journal *log) {
    void *token = vcl_hooks.unlock();
    vcl_status status = vcl_execute_await_move(storage, device, vcl_storage_place(device));
    if (status == VCL_OK)
        status = vcl_journal_bring(log, storage, device, vcl_storage_place(device), true);
    vcl_hooks.lock(token);
    return status;
}

/* Lets a short job on the host use the threads that a BLAS has lent, if there are any. */
static bool allow_borrowing(const vcl_job *job, const vcl_device *device) {
    if (device->index != 0 || !vcl_threads_are_lent())
        return false;
    double seconds = 0;
    for (const vcl_job_task *each = job->tasks; each; each = each->next)
        seconds += vcl_task_arithmetic(&each->task) / device->speeds.additions64 +
                   (double)vcl_task_bytes(&each->task) / device->speeds.bytes_per_second;
    bool is_short = seconds < LONGEST_BORROWING_SECONDS;
    for (vcl_job_task *each = job->tasks; each; each = each->next)
        each->task.may_borrow = is_short;
    return is_short;
}

/* Spares a fork or an exit the wait for a nest on the host that can be abandoned. They do have to
 * wait for a driver, so its inputs are downloaded first. */
static vcl_status allow_vanishing(const vcl_job *job, vcl_device *device, vcl_claim *claim,
                                  vcl_journal *log) {
    if (!job->tasks->task.poll || device->index != 0 || job->tasks->task.called)
        return VCL_OK;
    for (int i = 0; i < claim->count; i++)
        if (claim->storages[i]->valid && !vcl_storage_is_on(claim->storages[i], device))
            VCL_TRY(move(claim->storages[i], device, log));
    claim->may_vanish = true;
    return VCL_OK;
}

/* Call with nothing claimed, as the user's handler may use the same arrays. If it lets us go on,
 * the caller starts again. */
static vcl_status handle_if_interrupted(vcl_status status) {
    return status == VCL_RAISED ? vcl_hooks.handle_interrupt() : status;
}

/* Releases the claim of a job that has failed. Succeeds if it is worth trying again. */
static vcl_status recover(vcl_claim *claim, uint32_t place, const vcl_outcome *outcome,
                          vcl_status failure) {
    bool is_full = failure == VCL_MEMORY_ERROR && !outcome->lacks_host_memory;
    if (is_full && place != VCL_ON_HOST && !outcome->has_lost_input)
        return vcl_evict_for(claim);
    if (outcome->is_abandoned)
        vcl_abandoned_keep(claim, claim->device);
    release(claim, place);
    if (outcome->has_lost_input)
        return vcl_fail(VCL_DEVICE_ERROR, "%s; the array that it was overwriting is lost",
                        vcl_status_message());
    return outcome->has_taught ? VCL_OK : handle_if_interrupted(failure);
}

vcl_status vcl_run_job(vcl_job *job, const vcl_choice *choice, void (*settle)(void *context),
                       void *context, bool *done) {
    vcl_device *device = choice->worker->device;
    vcl_journal log;
    vcl_claim claim;
    *done = false;
    VCL_TRY(vcl_journal_open(&log));
    bool is_brief = list_storages(job, device, &claim);
    if (!vcl_claim_take(&claim, device))
        return vcl_pause();
    vcl_outcome outcome = {.is_prepared = choice->is_prepared,
                           .is_timed = vcl_choice_commit(job, choice, log.is_profiling)};
    if (!is_brief)
        allow_interrupts(job);
    vcl_status status =
        allow_borrowing(job, device) ? VCL_OK : allow_vanishing(job, device, &claim, &log);
    if (status == VCL_OK) {
        void *token = is_brief ? NULL : vcl_hooks.unlock();
        status = vcl_execute(job, choice->worker, &log, &outcome);
        forget_passing_copies(&claim);
        if (!is_brief)
            vcl_hooks.lock(token);
    }
    if (status != VCL_OK) {
        VCL_TRY(recover(&claim, vcl_job_place(job, device), &outcome, status));
        return vcl_journal_close(&log);
    }
    if (outcome.is_timed)
        vcl_choice_observe(job, choice, outcome.queuing_seconds, outcome.seconds);
    if (settle)
        settle(context);
    release(&claim, vcl_job_place(job, device));
    *done = true;
    vcl_abandoned_sweep();
    return vcl_journal_close(&log);
}

static bool claim_one(vcl_claim *claim, vcl_storage *storage, bool exclusive,
                      const vcl_device *device) {
    claim->count = 0;
    vcl_claim_add(claim, storage, exclusive);
    return vcl_claim_take(claim, device);
}

vcl_status vcl_run_transfer(vcl_storage *storage, vcl_device *device, bool *done) {
    if (device->index == 0)
        vcl_residency_note_read(storage, storage->bytes);
    *done = !storage->has_writer && vcl_storage_is_on(storage, device);
    if (*done)
        return VCL_OK;
    vcl_journal log;
    vcl_claim claim;
    VCL_TRY(vcl_journal_open(&log));
    if (!claim_one(&claim, storage, true, device))
        return vcl_pause();
    vcl_status status = move(storage, device, &log);
    if (status == VCL_MEMORY_ERROR && !device->shares_host_memory) {
        status = vcl_evict_for(&claim);
    } else {
        release(&claim, vcl_storage_place(device));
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
    if (!claim_one(&claim, storage, false, vcl_registry_host()))
        return vcl_pause();
    vcl_residency_note_read(storage, bytes);
    double start = vcl_journal_now(&log);
    void *token = vcl_hooks.unlock();
    vcl_status status = vcl_execute_await_move(storage, vcl_registry_host(), VCL_ON_HOST);
    if (status == VCL_OK)
        status = vcl_storage_peek(storage, offset, bytes, to);
    vcl_hooks.lock(token);
    vcl_claim_release(&claim);
    vcl_journal_add_transfer(&log, vcl_registry_host(), bytes, start);
    *done = status == VCL_OK;
    return *done ? vcl_journal_close(&log) : handle_if_interrupted(status);
}

static vcl_status await(vcl_device *device) {
    for (;;) {
        void *token = vcl_hooks.unlock();
        vcl_status status = device->await(device);
        vcl_hooks.lock(token);
        if (status != VCL_RAISED)
            return status;
        VCL_TRY(vcl_hooks.handle_interrupt());
    }
}

vcl_status vcl_run_finish(uint32_t places) {
    vcl_residency_note_wait();
    for (int index = 1; index < vcl_registry_device_count(); index++)
        if (places >> index & 1U)
            VCL_TRY(await(vcl_registry_device(index)));
    return VCL_OK;
}
