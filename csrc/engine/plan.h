/* A plan is one pass over memory: the jobs that compute some pending nodes, and where they run.
 * It has several jobs when the seams of a concatenation cut its nest into regions.
 *
 * A plan describes the graph as it stood, so it must be run before the lock is next released. */
#pragma once

#include "engine/job.h"
#include "engine/placement/quote.h"
#include "graph/pending.h"

enum { VCL_MAX_OUTPUTS = 24, VCL_MAX_CHARGES = 32 };

/* Existing memory to put a node's elements in. `layout` has the axes of the node's domain. */
typedef struct {
    vcl_storage *storage;
    const vcl_layout *layout;
} vcl_destination;

/* A node that the plan settles. Both are retained. */
typedef struct {
    vcl_node *node;
    vcl_storage *storage;
} vcl_output;

/* A node that the plan computes without keeping it, and at what cost. Not retained. */
typedef struct {
    vcl_node *node;
    double additions;
} vcl_charge;

typedef enum {
    VCL_PLAN_READY,
    VCL_PLAN_BLOCKED,  /* Evaluate `needs`, which may be empty, and plan again. */
    VCL_PLAN_OVERLAPS, /* It would read parts of the destination that it had already written. */
} vcl_plan_state;

typedef struct {
    vcl_plan_state state;
    vcl_node_list needs;
    vcl_job *jobs;
    vcl_target target;
    vcl_worker *worker; /* NULL until the plan is placed. */
    vcl_quote quote;
    /* Parts of the written buffers that the jobs do not write have to survive. */
    bool updates;
    bool is_unreported; /* A copy to or from the embedding language, which no profile shows. */
    int output_count, charge_count;
    vcl_output outputs[VCL_MAX_OUTPUTS];
    vcl_charge charges[VCL_MAX_CHARGES];
} vcl_plan;

/* An empty plan, for a caller that builds the job itself. */
void vcl_plan_begin(vcl_plan *plan, vcl_target target);
/* Releases all but `needs`. */
void vcl_plan_end(vcl_plan *plan);

/* Whether two pending nodes can be roots of one plan. */
bool vcl_plan_can_join(const vcl_node *a, const vcl_node *b);

/* Begins a plan that settles `roots`, or that writes the only root to `into` and leaves it pending.
 * End it even if this fails. */
vcl_status vcl_plan_build(vcl_plan *plan, vcl_node *const *roots, int count,
                          const vcl_destination *into);
