#include "engine/placement/evict.h"

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "engine/journal.h"

/* A storage that is being written may be moving at this moment, so nothing else of it is read. */
static vcl_storage *find_victim(const vcl_device *device) {
    for (vcl_storage *storage = vcl_storage_least_recent(); storage; storage = storage->newer)
        if (!storage->has_writer && !storage->readers && storage->copies &&
            storage->copies[device->index].device)
            return storage;
    return NULL;
}

/* Makes the storage valid on the host, and frees its copies outside the mask `kept`. */
static vcl_status send_home(vcl_storage *storage, uint32_t kept, vcl_journal *log) {
    vcl_claim claim;
    claim.count = 0;
    vcl_claim_add(&claim, storage, true);
    if (!vcl_claim_take(&claim, vcl_host_device()))
        return vcl_runtime.pause();
    void *token = vcl_runtime.unlock();
    vcl_status status =
        storage->valid ? vcl_journal_bring(log, storage, vcl_host_device(), true) : VCL_OK;
    if (status != VCL_OK && vcl_storage_check(storage) != VCL_OK) {
        kept = 0; /* It is lost, which only its own readers need to hear. */
        status = VCL_OK;
    }
    if (status == VCL_OK)
        vcl_storage_keep_only(storage, kept);
    vcl_runtime.lock(token);
    storage->supposed &= kept;
    vcl_claim_release(&claim);
    return status;
}

static vcl_status evict(const vcl_device *device, int64_t bytes) {
    vcl_journal log;
    VCL_TRY(vcl_journal_open(&log));
    for (vcl_storage *victim; bytes > 0 && (victim = find_victim(device));) {
        bytes -= victim->bytes;
        VCL_TRY(send_home(victim, ~vcl_storage_place(device), &log));
    }
    return vcl_journal_close(&log);
}

vcl_status vcl_evict_for(vcl_claim *claim) {
    const vcl_device *device = claim->device;
    int64_t missing = 1;
    for (int i = 0; i < claim->count; i++) {
        vcl_storage *storage = claim->storages[i];
        missing += storage->copies && storage->copies[device->index].device ? 0 : storage->bytes;
        vcl_storage_touch(storage);
    }
    bool waits = !find_victim(device) && vcl_claim_was_crowded(claim);
    vcl_status status = find_victim(device) ? evict(device, missing) : VCL_MEMORY_ERROR;
    vcl_claim_release(claim);
    return waits ? vcl_runtime.pause() : status;
}

static vcl_storage *find_stranded(void) {
    for (vcl_storage *storage = vcl_storage_least_recent(); storage; storage = storage->newer)
        if ((storage->family || storage->is_visiting) && !storage->has_writer && storage->valid &&
            !(storage->valid & VCL_ON_HOST))
            return storage;
    return NULL;
}

vcl_status vcl_evict_copy_back(void) {
    if (vcl_opencl_device_count() == 0)
        return VCL_OK;
    vcl_journal log;
    VCL_TRY(vcl_journal_open(&log));
    for (vcl_storage *storage; (storage = find_stranded());)
        VCL_TRY(send_home(storage, UINT32_MAX, &log));
    return vcl_journal_close(&log);
}
