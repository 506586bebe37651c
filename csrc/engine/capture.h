/* Capture: copies the pending graph beneath some roots into a snapshot, for planning. */
#pragma once

#include "graph/node.h"
#include "plan/snapshot.h"

/* Existing memory to put a node's elements in. `layout` has the axes of the node's domain. */
typedef struct {
    vcl_node *node;
    const vcl_layout *layout;
} vcl_destination;

/* What a snapshot's numbers stand for. The nodes are not retained; see vcl_graph_changes. */
typedef struct {
    int node_count, constant_count;
    vcl_node *nodes[VCL_MAX_SNAPSHOT_NODES];
    vcl_origin origins[VCL_MAX_SNAPSHOT_NODES];
    vcl_scalar constants[VCL_MAX_CONSTANTS];
} vcl_arguments;

/* Takes the first root, which is pending, and as many more as suit one plan. `into` may be NULL.
 * The snapshot lasts until the lock is next released. */
vcl_status vcl_capture(vcl_node *const *roots, int count, const vcl_destination *into,
                       vcl_snapshot **snapshot, vcl_arguments *arguments);
