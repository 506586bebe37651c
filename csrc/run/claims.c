#include "run/claims.h"

static vcl_claim *taken;
static _Thread_local const vcl_device *wanted_alone;

static void mark(const vcl_claim *claim, int change) {
    for (int i = 0; i < claim->count; i++) {
        if (claim->exclusive[i])
            claim->storages[i]->has_writer = change > 0;
        else
            claim->storages[i]->readers += change;
    }
}

bool vcl_claim_add(vcl_claim *claim, vcl_storage *storage, bool exclusive) {
    for (int i = 0; i < claim->count; i++) {
        if (claim->storages[i] == storage) {
            claim->exclusive[i] |= exclusive;
            return true;
        }
    }
    if (claim->count == VCL_MAX_USES)
        return false;
    claim->storages[claim->count] = storage;
    claim->exclusive[claim->count++] = exclusive;
    return true;
}

static bool is_own(const vcl_claim *claim) {
    return pthread_equal(claim->thread, pthread_self());
}

static bool holds_memory_on(const vcl_claim *claim, const vcl_device *device) {
    bool holds = claim->device == device;
    for (int i = 0; i < claim->count; i++)
        holds |= (claim->storages[i]->valid >> device->index & 1U) != 0;
    return holds;
}

bool vcl_claim_is_crowded(const vcl_claim *claim) {
    for (const vcl_claim *other = taken; other; other = other->next)
        if (!is_own(other) && holds_memory_on(other, claim->device))
            return true;
    return false;
}

void vcl_claims_ask_to_be_alone(const vcl_device *device) {
    wanted_alone = device;
}

/* A thread that has a claim already goes ahead, since the other may be waiting for that to end. */
static bool is_held_back(const vcl_claim *claim) {
    bool is_held = false;
    for (const vcl_claim *other = taken; other; other = other->next) {
        if (is_own(other))
            return false;
        is_held |= other->is_alone && holds_memory_on(claim, other->device);
    }
    return is_held;
}

bool vcl_claim_take(vcl_claim *claim, const vcl_device *device) {
    claim->device = device;
    if (is_held_back(claim))
        return false;
    for (int i = 0; i < claim->count; i++) {
        const vcl_storage *storage = claim->storages[i];
        if (storage->has_writer || (claim->exclusive[i] && storage->readers > 0))
            return false;
    }
    for (int i = 0; i < claim->count; i++)
        vcl_storage_retain(claim->storages[i]);
    mark(claim, 1);
    claim->may_vanish = false;
    claim->is_alone = false;
    if (device->index != 0 && wanted_alone == device) {
        claim->is_alone = !vcl_claim_is_crowded(claim);
        wanted_alone = NULL;
    }
    claim->thread = pthread_self();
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

bool vcl_claims_may_vanish(void) {
    const vcl_claim *claim = taken;
    while (claim && !is_own(claim))
        claim = claim->next;
    return claim && claim->may_vanish;
}

void vcl_claims_forget_others(void) {
    for (vcl_claim **link = &taken; *link;) {
        if (is_own(*link)) {
            link = &(*link)->next;
        } else {
            mark(*link, -1);
            *link = (*link)->next;
        }
    }
}
