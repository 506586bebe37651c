/* Claims keep threads off each other's storages while tasks run outside the graph's lock: any
 * number may read a storage, or one may write or move it. */
#pragma once

#include <pthread.h>

#include "device/job.h"

typedef struct vcl_claim {
    int count;
    vcl_storage *storages[VCL_MAX_USES];
    bool exclusive[VCL_MAX_USES];
    /* May be set once it is taken: the work is our own, on the host, and writes only new memory.
     * So no harm is done if its thread vanishes, as in a forked child or at exit. */
    bool may_vanish;
    const vcl_device *device; /* Where the work is. */
    /* May be set once it is taken: other threads' new claims on the device's memory must wait. */
    bool is_alone;
    pthread_t thread;
    struct vcl_claim *next;
} vcl_claim;

/* Adds to a claim that starts with `count` 0; false if it is full. */
bool vcl_claim_add(vcl_claim *claim, vcl_storage *storage, bool exclusive);

/* Takes all of the storages, and retains them. If one is in use, takes none and returns false:
 * the caller pauses, and then starts again, as the graph may have changed. */
bool vcl_claim_take(vcl_claim *claim, const vcl_device *device);
void vcl_claim_release(vcl_claim *claim);

/* Whether other threads' claims hold memory on the claim's device. */
bool vcl_claim_is_crowded(const vcl_claim *claim);
/* Has this thread's next claim on the device start out alone, unless it is crowded. */
void vcl_claims_ask_to_be_alone(const vcl_device *device);

/* Whether this thread's latest claim says so; false if it has none. */
bool vcl_claims_may_vanish(void);
/* Ends the claims of all other threads, which have vanished. */
void vcl_claims_forget_others(void);
