/* Claims keep threads off each other's storages while tasks run outside the graph's lock: any
 * number may read a storage, or one may write or move it. */
#pragma once

#include "device/storage.h"

enum { VCL_MAX_CLAIMED = 2 * VCL_MAX_BUFFERS };

typedef struct vcl_claim {
    int count;
    vcl_storage *storages[VCL_MAX_CLAIMED];
    bool exclusive[VCL_MAX_CLAIMED];
    struct vcl_claim *next;
} vcl_claim;

void vcl_claims_start(void);
/* Lets other threads run for a moment. */
void vcl_claims_pause(void);

/* Adds to a claim that starts with `count` 0; false if it is full. */
bool vcl_claim_add(vcl_claim *claim, vcl_storage *storage, bool exclusive);

/* Takes all of the storages, and retains them. If one is in use, takes none, lets other threads
 * run for a moment and returns false: the graph may have changed, so the caller starts again. */
bool vcl_claim_take(vcl_claim *claim);
void vcl_claim_release(vcl_claim *claim);
