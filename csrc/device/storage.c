#include "device/storage.h"

#include <stdlib.h>

#include "base/spares.h"
#include "device/pool.h"

void (*vcl_storage_leave_group)(vcl_storage *storage);

static vcl_spares spares;
static int64_t live_count;
static vcl_storage *oldest, *newest;

vcl_storage *vcl_storage_new(int64_t bytes) {
    vcl_storage *storage = vcl_spares_take(&spares, sizeof *storage);
    if (storage) {
        *storage = (vcl_storage){.references = 1, .bytes = bytes};
        live_count++;
    }
    return storage;
}

vcl_storage *vcl_storage_wrap(void *host, int64_t bytes, void *owner, void (*release)(void *)) {
    vcl_storage *storage = vcl_storage_new(bytes);
    if (storage) {
        storage->host = host;
        atomic_init(&storage->valid, VCL_ON_HOST);
        storage->owner = owner;
        storage->release_owner = release;
    }
    return storage;
}

/* The pool is never asked for nothing, so that an empty array has an address too. */
static int64_t pooled_bytes(const vcl_storage *storage) {
    return storage->bytes ? storage->bytes : 1;
}

static void unlist(vcl_storage *storage) {
    if (!storage->older && oldest != storage)
        return;
    *(storage->older ? &storage->older->newer : &oldest) = storage->newer;
    *(storage->newer ? &storage->newer->older : &newest) = storage->older;
    storage->older = storage->newer = NULL;
}

void vcl_storage_touch(vcl_storage *storage) {
    unlist(storage);
    storage->older = newest;
    *(newest ? &newest->newer : &oldest) = storage;
    newest = storage;
}

vcl_storage *vcl_storage_least_recent(void) {
    return oldest;
}

void vcl_storage_release(vcl_storage *storage) {
    if (--storage->references > 0)
        return;
    live_count--;
    unlist(storage);
    if (storage->group)
        vcl_storage_leave_group(storage);
    if (storage->copies) {
        vcl_storage_keep_only(storage, 0);
        free(storage->copies);
    }
    if (storage->release_owner)
        storage->release_owner(storage->owner);
    else if (storage->host)
        vcl_pool_give(storage->host, pooled_bytes(storage));
    vcl_spares_give(&spares, storage);
}

const vcl_copy *vcl_storage_device_copy(const vcl_storage *storage) {
    return &storage->copies[__builtin_ctz(storage->valid)];
}

vcl_status vcl_storage_check(const vcl_storage *storage) {
    const vcl_receipt *receipt = &storage->receipt;
    if (storage->is_lost)
        return vcl_fail(VCL_DEVICE_ERROR,
                        "the array is lost: %s (%s) failed part-way through the '%s' that was "
                        "overwriting it",
                        receipt->device->id, receipt->device->name, receipt->operation);
    return receipt->device ? vcl_ledger_check(receipt) : VCL_OK;
}

void vcl_storage_note_write(vcl_storage *storage, uint32_t place, const vcl_receipt *receipt) {
    storage->valid = place;
    storage->peeks = 0;
    storage->is_lost = false;
    storage->receipt = place == VCL_ON_HOST ? (vcl_receipt){0} : *receipt;
    if (storage->copies)
        vcl_storage_keep_only(storage, place);
}

void vcl_storage_lose(vcl_storage *storage, const vcl_receipt *receipt) {
    vcl_storage_note_write(storage, 0, receipt);
    storage->is_lost = true;
}

vcl_status vcl_storage_reserve_host(vcl_storage *storage) {
    if (!storage->host)
        storage->host = vcl_pool_take(pooled_bytes(storage));
    return storage->host ? VCL_OK : VCL_MEMORY_ERROR;
}

vcl_status vcl_storage_reserve(vcl_storage *storage, vcl_device *device) {
    if (!storage->copies)
        storage->copies = vcl_alloc_zeroed(VCL_MAX_DEVICES * sizeof *storage->copies);
    if (!storage->copies)
        return VCL_MEMORY_ERROR;
    vcl_copy *copy = &storage->copies[device->index];
    if (!copy->device) {
        VCL_TRY(device->allocate(device, storage->bytes, &copy->memory));
        copy->device = device;
    }
    return VCL_OK;
}

/* The receipt is checked between the wait, which may condemn it, and the first byte written. */
vcl_status vcl_storage_peek(const vcl_storage *storage, int64_t offset, int64_t bytes, void *to) {
    const vcl_copy *copy = vcl_storage_device_copy(storage);
    vcl_device *device = copy->device;
    if (vcl_ledger_is_busy(device))
        VCL_TRY(device->finish(device));
    VCL_TRY(vcl_storage_check(storage));
    vcl_status status = device->download(device, to, copy->memory, offset, bytes);
    if (status != VCL_OK)
        vcl_status_describe("%s; it holds the only copy of the array", vcl_status_message());
    return status;
}

vcl_status vcl_storage_download(vcl_storage *storage) {
    VCL_TRY(vcl_storage_reserve_host(storage));
    VCL_TRY(vcl_storage_peek(storage, 0, storage->bytes, storage->host));
    storage->valid |= VCL_ON_HOST;
    storage->receipt.device = NULL;
    return VCL_OK;
}

vcl_status vcl_storage_upload(vcl_storage *storage, vcl_device *device) {
    VCL_TRY(vcl_storage_reserve(storage, device));
    vcl_memory memory = storage->copies[device->index].memory;
    VCL_TRY(device->upload(device, memory, storage->host, storage->bytes));
    storage->valid |= 1U << device->index;
    return VCL_OK;
}

void vcl_storage_keep_only(vcl_storage *storage, uint32_t places) {
    storage->valid &= places;
    for (int index = 1; storage->copies && index < VCL_MAX_DEVICES; index++) {
        vcl_copy *copy = &storage->copies[index];
        if (copy->device && !(places >> index & 1U)) {
            copy->device->release(copy->device, copy->memory, storage->bytes);
            *copy = (vcl_copy){0};
        }
    }
}

void vcl_storage_take_copies(vcl_storage *to, vcl_storage *from) {
    to->copies = from->copies;
    to->valid = from->valid & ~(uint32_t)VCL_ON_HOST;
    from->copies = NULL;
    from->valid = VCL_ON_HOST;
    vcl_storage_touch(to);
}

int64_t vcl_storage_count(void) {
    return live_count;
}

/* Only such memory can be wrapped twice. Unlike any other's, its address is fixed already. */
static bool is_known_outside(const vcl_storage *storage) {
    return storage->release_owner || storage->shares > 0;
}

bool vcl_storages_meet(const vcl_storage *a, const vcl_storage *b, int64_t *a_origin,
                       int64_t *b_origin) {
    *a_origin = *b_origin = 0;
    if (a == b || !is_known_outside(a) || !is_known_outside(b))
        return a == b;
    *a_origin = (int64_t)(intptr_t)a->host;
    *b_origin = (int64_t)(intptr_t)b->host;
    return *a_origin < *b_origin + b->bytes && *b_origin < *a_origin + a->bytes;
}
