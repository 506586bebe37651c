/* What a job writes, and where: which of the nodes that it computes on the way are worth keeping,
 * and which results can take over the memory of an input that is about to die. */
#pragma once

#include "engine/fuse.h"
#include "engine/plan.h"

typedef struct {
    vcl_node *node;
    vcl_step step; /* A STORE or SCATTER, but for its slot. */
    vcl_path path;
} vcl_write;

typedef struct {
    int count;
    vcl_write writes[VCL_MAX_OUTPUTS];
} vcl_writes;

/* Appends the writes to the fusion's job, and their nodes to the plan's outputs; the first goes to
 * `into` if that is given. `is_whole` says that the job is the plan's only one. A node that is
 * worth keeping, but that the job does not compute whole, joins the plan's needs. */
vcl_status vcl_outputs_write(vcl_plan *plan, const vcl_fusion *fusion, vcl_writes *writes,
                             const vcl_destination *into, bool is_whole);
