#include "plan/cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "plan/planner.h"

/* A solver's step takes a few hundred kilobytes. */
enum { MOST_BYTES = 8 << 20, REMEMBERED_HASHES = 4096 };

static vcl_cache plans;
static int64_t made_count;

void vcl_plan_release(vcl_plan *plan) {
    if (--plan->references > 0)
        return;
    for (vcl_pass *pass = plan->first; plan->entry.key.data && pass < plan->end;
         pass = vcl_pass_next(pass))
        for (vcl_packed_task *task = vcl_pass_first_task(pass);
             (void *)task < (void *)vcl_pass_next(pass); task = vcl_packed_next(task))
            free(task->executable);
    free((void *)plan->entry.key.data);
    free(plan);
}

static void trim(void) {
    for (vcl_plan *old; (old = (vcl_plan *)vcl_cache_take_excess(&plans, MOST_BYTES));) {
        old->is_kept = false;
        vcl_plan_release(old);
    }
}

/* A loop whose shapes change at every step would only pay for the keeping. */
static bool has_been_seen(uint64_t hash) {
    static uint32_t seen[REMEMBERED_HASHES];
    uint32_t *slot = &seen[hash % REMEMBERED_HASHES], earlier = *slot;
    *slot = (uint32_t)(hash >> 32);
    return earlier == *slot;
}

static vcl_status make(vcl_snapshot *snapshot, vcl_key key, vcl_plan **made) {
    const vcl_pass *passes;
    size_t bytes;
    double held_bytes;
    VCL_TRY(vcl_plan_passes(snapshot, &passes, &bytes, &held_bytes));
    vcl_plan *plan = *made = vcl_alloc(sizeof *plan + bytes);
    if (!plan)
        return VCL_MEMORY_ERROR;
    made_count++;
    *plan = (vcl_plan){.entry = {key, .cost = (int64_t)(sizeof *plan + bytes + key.bytes)},
                       .references = 1 + (key.data != NULL),
                       .is_kept = key.data != NULL,
                       .held_bytes = held_bytes,
                       .first = memcpy(plan + 1, passes, bytes),
                       .end = (vcl_pass *)((char *)(plan + 1) + bytes)};
    if (plan->is_kept)
        vcl_cache_add(&plans, &plan->entry);
    trim();
    return VCL_OK;
}

vcl_status vcl_plan_get(vcl_snapshot *snapshot, vcl_plan **plan) {
    vcl_key key = vcl_key_of(snapshot, snapshot->bytes);
    *plan = (vcl_plan *)vcl_cache_find(&plans, key);
    if (*plan) {
        (*plan)->references++;
        return VCL_OK;
    }
    /* Not with vcl_alloc: without it only time is lost. */
    void *copy = has_been_seen(key.hash) ? malloc(key.bytes) : NULL;
    key.data = copy ? memcpy(copy, snapshot, key.bytes) : NULL;
    vcl_status status = make(snapshot, key, plan);
    if (status != VCL_OK)
        free(copy);
    return status;
}

void vcl_plan_keep_executable(vcl_plan *plan, vcl_packed_task *task, vcl_executable *executable) {
    if (executable == task->executable)
        return;
    if (task->executable || !plan->is_kept) {
        free(executable);
        return;
    }
    task->executable = executable;
    plan->entry.cost += (int64_t)executable->bytes;
    plans.cost += (int64_t)executable->bytes;
    trim();
}

int64_t vcl_plans_made(void) {
    return made_count;
}

int64_t vcl_plans_bytes(void) {
    return plans.cost;
}
