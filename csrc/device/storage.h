/* The bytes of one array, and the places that hold a valid copy of them.
 *
 * The graph's lock guards a storage, except that whoever has claimed it for writing may move it
 * between devices without the lock. */
#pragma once

#include <stdatomic.h>

#include "device/ledger.h"

typedef struct {
    vcl_device *device;
    vcl_memory memory;
} vcl_copy;

typedef struct vcl_group vcl_group;

typedef struct vcl_storage {
    int references;
    int64_t bytes;
    char *host;       /* NULL until the host needs it. */
    vcl_copy *copies; /* By device index; NULL until a device needs one. */
    /* Bit i: device i holds the contents. None is set before the first write. Planning reads it
     * even while a writer may change it, as a hint: such a plan fails to claim, and is made again.
     */
    _Atomic uint32_t valid;
    vcl_receipt receipt; /* Of its last write, if a device holds the only copy. */
    bool is_lost;        /* That write failed part-way. */

    /* Claims by tasks that are running outside the lock. */
    int readers;
    bool has_writer;
    int peeks; /* Single elements read from a device copy. */

    /* How many outsiders can write the host bytes at any time. */
    int shares;
    /* A user's kernel took it to a device that was not asked for, or that shares host memory. */
    bool is_visiting;
    unsigned kernel_calls; /* How often a user's OpenCL kernel has been given it. */

    /* Set if the host bytes are not from our pool: releases their owner. */
    void (*release_owner)(void *owner);
    void *owner;

    /* Among the storages that have been on a device, in the order of their last use. */
    struct vcl_storage *older, *newer;

    /* The chooser's own; see choose/residency.h. */
    vcl_group *group;
    struct vcl_storage *previous_member, *next_member;
    uint32_t supposed; /* Where it would be valid, had all the group's work run there. */
    bool is_unread;    /* The group wrote it, and the host has not looked since. */
} vcl_storage;

/* Called as a storage that has a group dies. */
extern void (*vcl_storage_leave_group)(vcl_storage *storage);

enum { VCL_ON_HOST = 1 };

/* Both return NULL if out of memory. The first allocates no bytes yet. */
vcl_storage *vcl_storage_new(int64_t bytes);
vcl_storage *vcl_storage_wrap(void *host, int64_t bytes, void *owner, void (*release)(void *));

static inline vcl_storage *vcl_storage_retain(vcl_storage *storage) {
    storage->references++;
    return storage;
}
void vcl_storage_release(vcl_storage *storage);

/* The bit of `valid` for the memory that `device` computes in. */
static inline uint32_t vcl_storage_place(const vcl_device *device) {
    return device->index == 0 || device->shares_host_memory ? VCL_ON_HOST : 1U << device->index;
}

/* Whether `device` can use the storage with nothing allocated or copied. */
static inline bool vcl_storage_is_on(const vcl_storage *storage, const vcl_device *device) {
    return (storage->valid & vcl_storage_place(device)) != 0;
}

/* A copy on a device would go stale, so it lasts for one task only. */
static inline bool vcl_storage_is_tied_to_host(const vcl_storage *storage) {
    return storage->shares > 0;
}

/* The addresses that two storages' bytes count from, if they can have any in common. */
bool vcl_storages_meet(const vcl_storage *a, const vcl_storage *b, int64_t *a_origin,
                       int64_t *b_origin);

/* A device that holds the contents, when the host does not. */
const vcl_copy *vcl_storage_device_copy(const vcl_storage *storage);

/* Fails with VCL_DEVICE_ERROR if a device's failure has taken the contents with it. */
vcl_status vcl_storage_check(const vcl_storage *storage);
/* Makes `place`, a bit of `valid`, the only one. `receipt` is that of the work that wrote there. */
void vcl_storage_note_write(vcl_storage *storage, uint32_t place, const vcl_receipt *receipt);
/* Gives up the contents, which the work with this receipt has half overwritten. */
void vcl_storage_lose(vcl_storage *storage, const vcl_receipt *receipt);

/* Allocates host bytes if there are none. */
vcl_status vcl_storage_reserve_host(vcl_storage *storage);
/* Allocates room on a device with memory of its own, if there is none. */
vcl_status vcl_storage_reserve(vcl_storage *storage, vcl_device *device);
/* Reads some bytes from the device that holds the contents. */
vcl_status vcl_storage_peek(const vcl_storage *storage, int64_t offset, int64_t bytes, void *to);
/* Copy the contents to the host from a device, and from the host to a device. */
vcl_status vcl_storage_download(vcl_storage *storage);
vcl_status vcl_storage_upload(vcl_storage *storage, vcl_device *device);
/* Frees the copies on devices that are not in the mask `places`. */
void vcl_storage_keep_only(vcl_storage *storage, uint32_t places);

/* Hands the device copies of `from`, which is valid on the host, to a new storage of its size. */
void vcl_storage_take_copies(vcl_storage *to, vcl_storage *from);

/* Makes a storage that has copies the most recently used. Follow `newer` from the least. */
void vcl_storage_touch(vcl_storage *storage);
vcl_storage *vcl_storage_least_recent(void);

/* The number alive, for tests. */
int64_t vcl_storage_count(void);
