/* Plans, kept so that a step which comes again has only to be bound and run. The caller locks. */
#pragma once

#include "base/cache.h"
#include "plan/plan.h"

typedef struct {
    vcl_cached entry;
    int references;
    bool is_kept;
    double held_bytes; /* See vcl_plan_passes. */
    vcl_pass *first, *end;
} vcl_plan;

/* Gives a reference to the snapshot's plan, which it makes if it must. */
vcl_status vcl_plan_get(vcl_snapshot *snapshot, vcl_plan **plan);
void vcl_plan_release(vcl_plan *plan);

/* Takes over what a worker has made of one of the plan's tasks. */
void vcl_plan_keep_executable(vcl_plan *plan, vcl_packed_task *task, vcl_executable *executable);

/* For tests: how many have been made, and the bytes that are kept. */
int64_t vcl_plans_made(void);
int64_t vcl_plans_bytes(void);
