/* Binding: makes a job of one pass of a plan, with the storages and constants of one evaluation. */
#pragma once

#include "device/job.h"
#include "engine/capture.h"
#include "plan/cache.h"

typedef struct {
    vcl_job job;
    vcl_plan *plan;
    const vcl_pass *pass;
    const vcl_arguments *arguments;
    vcl_node *outputs[VCL_MAX_OUTPUTS]; /* Retained, like the storages of the new buffers. */
} vcl_binding;

/* The job's uses are the pass's buffers, in order. `stand_ins`, unless it is NULL, has a storage
 * for each node that earlier passes would have settled. Unbind even if this fails. */
vcl_status vcl_bind(vcl_plan *plan, vcl_pass *pass, const vcl_arguments *arguments,
                    vcl_storage *const *stand_ins, vcl_binding *binding);
void vcl_unbind(vcl_binding *binding);

/* Tells the user of the faults that running the job has found. This may release the lock. */
vcl_status vcl_binding_warn_of_faults(const vcl_binding *binding);
