#include "engine/claims.h"

#include <pthread.h>
#include <time.h>

#include "engine/runtime.h"

static vcl_claim *taken;

static void mark(const vcl_claim *claim, int change) {
    for (int i = 0; i < claim->count; i++) {
        if (claim->exclusive[i])
            claim->storages[i]->has_writer = change > 0;
        else
            claim->storages[i]->readers += change;
    }
}

/* The threads that held them do not exist in the child. */
static void forget_claims(void) {
    for (; taken; taken = taken->next)
        mark(taken, -1);
}

void vcl_claims_start(void) {
    (void)pthread_atfork(NULL, NULL, forget_claims);
}

bool vcl_claim_add(vcl_claim *claim, vcl_storage *storage, bool exclusive) {
    for (int i = 0; i < claim->count; i++) {
        if (claim->storages[i] == storage) {
            claim->exclusive[i] |= exclusive;
            return true;
        }
    }
    if (claim->count == VCL_MAX_CLAIMED)
        return false;
    claim->storages[claim->count] = storage;
    claim->exclusive[claim->count++] = exclusive;
    return true;
}

/* Two threads rarely want the same array, so polling is enough. */
void vcl_claims_pause(void) {
    void *token = vcl_runtime.unlock();
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    vcl_runtime.lock(token);
}

bool vcl_claim_take(vcl_claim *claim) {
    for (int i = 0; i < claim->count; i++) {
        const vcl_storage *storage = claim->storages[i];
        if (storage->has_writer || (claim->exclusive[i] && storage->readers > 0)) {
            vcl_claims_pause();
            return false;
        }
    }
    for (int i = 0; i < claim->count; i++)
        vcl_storage_retain(claim->storages[i]);
    mark(claim, 1);
    claim->next = taken;
    taken = claim;
    return true;
}

void vcl_claim_release(vcl_claim *claim) {
    for (vcl_claim **link = &taken; *link; link = &(*link)->next) {
        if (*link == claim) {
            *link = claim->next;
            break;
        }
    }
    mark(claim, -1);
    for (int i = 0; i < claim->count; i++)
        vcl_storage_release(claim->storages[i]);
}
