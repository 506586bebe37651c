/* Evaluation: plans and runs until the wanted nodes have contents.
 *
 * These may release the lock, so hold a reference to whatever is needed afterwards. */
#pragma once

#include "engine/plan.h"
#include "graph/array.h"

/* Evaluates the nodes together, so that they can share passes. A device may still be at work. */
vcl_status vcl_evaluate(vcl_node *const *nodes, int count);
vcl_status vcl_evaluate_node(vcl_node *node);

/* Evaluates a node that is all zeros, for the host, if fresh pages can do that without a task. */
void vcl_evaluate_if_zeros(vcl_node *node);

/* Evaluates what vcl_pending_find_readers lists for an orphan, until it lists nothing. It stops at
 * something protracted, if the orphan can be spared. */
vcl_status vcl_evaluate_readers(vcl_node *node);

/* One attempt to write a pending node to `into`. If the result is VCL_PLAN_BLOCKED, something else
 * was done instead, and the caller checks its destination and tries again. */
vcl_status vcl_evaluate_into(vcl_node *node, const vcl_destination *into, vcl_plan_state *result);

/* Runs a task without steps, a sort or a nonzero, from one dense array to a new one. `ran` is
 * false, and nothing is done, for a sort that belongs on the host. */
vcl_status vcl_evaluate_whole(vcl_task_kind kind, const vcl_layout *shape, vcl_target target,
                              const vcl_array *from, const vcl_array *to, bool *ran);

/* Makes the contents of a base valid on `device`. They stay so until the lock is next released. */
vcl_status vcl_evaluate_on(vcl_base *base, vcl_device *device);

/* The first element of an array that is not empty. */
vcl_status vcl_evaluate_element(const vcl_array *array, vcl_scalar *value);
