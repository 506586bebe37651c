/* Evaluation: captures, plans, binds and runs until the wanted nodes have contents.
 *
 * These may release the lock, so hold a reference to whatever is needed afterwards. */
#pragma once

#include "engine/capture.h"
#include "graph/array.h"
#include "graph/pending.h"

/* Evaluates the nodes together, so that they can share passes. A device may still be at work. */
vcl_status vcl_evaluate(vcl_node *const *nodes, int count);
vcl_status vcl_evaluate_node(vcl_node *node);

/* Evaluates a node that is all zeros, for the host, if fresh pages can do that without a task. */
void vcl_evaluate_if_zeros(vcl_node *node);

/* Evaluates what keeps too many orphans alive; see graph/pending.h. */
vcl_status vcl_evaluate_excess(bool makes_way);

/* What came of a pass. */
typedef enum {
    VCL_PUT_OFF, /* It has to be tried again. */
    VCL_SKIPPED, /* The passes after it do its work. */
    VCL_SETTLED,
    VCL_WRITTEN,
    VCL_OVERLAPS, /* It would read parts of the destination that it had already written. */
} vcl_progress;

static inline bool vcl_progress_is_final(vcl_progress progress) {
    return progress == VCL_WRITTEN || progress == VCL_OVERLAPS;
}

/* One attempt to write a pending node to `into`. Unless the progress is final, something else was
 * done instead, and the caller checks its destination and tries again. */
vcl_status vcl_evaluate_into(vcl_node *node, const vcl_destination *into, vcl_progress *progress);

/* Makes the contents of a base valid on `device`. They stay so until the lock is next released. */
vcl_status vcl_evaluate_on(vcl_base *base, vcl_device *device);

/* The first element of an array that is not empty. */
vcl_status vcl_evaluate_element(const vcl_array *array, vcl_scalar *value);
