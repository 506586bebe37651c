#include "run/evict.h"

#include "device/registry.h"
#include "run/journal.h"

/* A storage that is being written may be moving at this moment, so nothing else of it is read. */
static vcl_storage *find_victim(const vcl_device *device) {
    for (vcl_storage *storage = vcl_storage_least_recent(); storage; storage = storage->newer)
        if (!storage->has_writer && !storage->readers && storage->copies &&
            storage->copies[device->index].device)
            return storage;
    return NULL;
}

/* Makes the storage valid on the host, and frees its copies outside the mask `kept`. */
static vcl_status send_to_host(vcl_storage *storage, uint32_t kept, vcl_journal *log) {
    vcl_claim claim;
    claim.count = 0;
    vcl_claim_add(&claim, storage, true);
    if (!vcl_claim_take(&claim, vcl_registry_host()))
        return vcl_pause();
    void *token = vcl_hooks.unlock();
    vcl_status status = storage->valid ? vcl_journal_fetch(log, storage) : VCL_OK;
    if (status != VCL_OK && vcl_storage_check(storage) != VCL_OK) {
        kept = 0; /* It is lost, which only its own readers need to hear. */
        status = VCL_OK;
    }
    if (status == VCL_OK)
        vcl_storage_keep_only(storage, kept);
    vcl_hooks.lock(token);
    storage->supposed &= kept;
    vcl_claim_release(&claim);
    return status;
}

static vcl_status evict(const vcl_device *device, int64_t bytes) {
    vcl_journal log;
    VCL_TRY(vcl_journal_open(&log));
    for (vcl_storage *victim; bytes > 0 && (victim = find_victim(device));) {
        bytes -= victim->bytes;
        VCL_TRY(send_to_host(victim, ~vcl_storage_place(device), &log));
    }
    return vcl_journal_close(&log);
}

/* Keeps other threads' new work off the device until their present work has left it. The user's
 * signal handlers run with the turn given up, since they may wait for those threads. */
static vcl_status await_turn(const vcl_device *device) {
    vcl_claim turn;
    turn.count = 0;
    for (;;) {
        while (!vcl_claim_take(&turn, device))
            VCL_TRY(vcl_pause());
        turn.is_alone = true;
        vcl_hooks.nap();
        bool is_crowded = vcl_claim_is_crowded(&turn);
        vcl_claim_release(&turn);
        if (!is_crowded)
            return VCL_OK;
        VCL_TRY(vcl_hooks.handle_interrupt());
    }
}

static int64_t count_missing(const vcl_claim *claim) {
    int64_t missing = 1;
    for (int i = 0; i < claim->count; i++) {
        const vcl_storage *storage = claim->storages[i];
        if (!storage->copies || !storage->copies[claim->device->index].device)
            missing += storage->bytes;
    }
    return missing;
}

/* The tries that follow have the device to themselves, so each finds it emptier than the last. */
vcl_status vcl_evict_for(vcl_claim *claim) {
    static _Thread_local bool was_emptied;
    const vcl_device *device = claim->device;
    for (int i = 0; i < claim->count; i++)
        vcl_storage_touch(claim->storages[i]);
    bool is_hopeless = claim->is_alone && was_emptied && !find_victim(device);
    bool waits = vcl_claim_is_crowded(claim);
    claim->is_alone = !waits;
    vcl_status status = is_hopeless ? VCL_MEMORY_ERROR
                        : waits     ? VCL_OK
                                    : evict(device, count_missing(claim));
    was_emptied = !waits && !find_victim(device);
    vcl_claim_release(claim);
    VCL_TRY(status);
    if (waits)
        VCL_TRY(await_turn(device));
    vcl_claims_ask_to_be_alone(device);
    return VCL_OK;
}

static vcl_storage *find_stranded(void) {
    for (vcl_storage *storage = vcl_storage_least_recent(); storage; storage = storage->newer)
        if ((storage->group || storage->is_visiting) && !storage->has_writer && storage->valid &&
            !(storage->valid & VCL_ON_HOST))
            return storage;
    return NULL;
}

vcl_status vcl_evict_copy_back(void) {
    if (vcl_registry_device_count() == 1)
        return VCL_OK;
    vcl_journal log;
    VCL_TRY(vcl_journal_open(&log));
    for (vcl_storage *storage; (storage = find_stranded());)
        VCL_TRY(send_to_host(storage, UINT32_MAX, &log));
    return vcl_journal_close(&log);
}
