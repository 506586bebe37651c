/* What a pass writes, and where: which of the nodes that it computes on the way are worth keeping,
 * and which results can take over the memory of an input that is about to die. */
#pragma once

#include "plan/fuse.h"

/* A pass that is being planned, with the nodes behind its numbers. */
typedef struct {
    int most_reduced_axes; /* The snapshot's. */
    int root_count;
    vcl_snap *roots[VCL_MAX_OUTPUTS];
    vcl_snap *holders[VCL_MAX_PASS_BUFFERS], *outputs[VCL_MAX_OUTPUTS], *charged[VCL_MAX_CHARGES];
    bool has_too_many_buffers;
    vcl_pass pass;
} vcl_draft;

typedef struct {
    vcl_snap *node;
    vcl_step step; /* A STORE or SCATTER, but for its slot. */
    vcl_path path;
} vcl_write;

typedef struct {
    int count;
    vcl_write writes[VCL_MAX_OUTPUTS];
} vcl_writes;

/* Appends the writes to the fusion's region, and their nodes to the draft's outputs; the first goes
 * to the storage of `into` if that is given. `is_whole` says that the region is the pass's only
 * one. A node that is worth keeping, but that the region does not compute whole, joins the needs.
 */
void vcl_outputs_write(vcl_draft *draft, const vcl_fusion *fusion, vcl_writes *writes,
                       vcl_snap *into, bool is_whole);

/* The number of the pass's buffer that is the node's storage, or is to be. */
int vcl_draft_buffer(vcl_draft *draft, vcl_snap *holder);
void vcl_draft_add_output(vcl_draft *draft, vcl_snap *node, vcl_snap *holder);

/* A mark that no node's `visit` has yet. */
int vcl_snap_new_visit(void);
