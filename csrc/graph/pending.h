/* What pending work holds on to, and the bounds on it. The engine evaluates what these name. */
#pragma once

#include "graph/node.h"
#include "ir/overlap.h"

enum {
    /* The most pending nodes beneath any one: about what a task has room for. */
    VCL_MAX_PENDING_OPERATIONS = 512,
    /* The longest chain of them, which bounds every recursion over operands. */
    VCL_MAX_PENDING_DEPTH = 96,
    VCL_MAX_LISTED_NODES = 32,
};

/* Holds a reference to each. */
typedef struct {
    int count;
    vcl_node *nodes[VCL_MAX_LISTED_NODES];
} vcl_node_list;

/* Ignores a node that is there already, or that there is no room for. */
void vcl_node_list_add(vcl_node_list *list, vcl_node *node);
void vcl_node_list_clear(vcl_node_list *list);

/* Counts the pending nodes at and beneath `nodes`, each once, and makes their depths exact. */
int vcl_pending_count_operations(vcl_node *const *nodes, int count);

/* A device that holds a buffer at or beneath `node` which the host lacks; NULL if there is none. */
vcl_device *vcl_pending_find_holder(vcl_node *node);

/* Lists the nearest pending nodes that read the part `written` of `node`, or any of it if that is
 * NULL, and that some array still stands for. Once there are none, nobody can tell if it changes.
 * The part's origin is 0. */
void vcl_pending_find_readers(vcl_node *node, const vcl_footprint *written, vcl_node_list *readers);
bool vcl_pending_has_readers(vcl_node *node, const vcl_footprint *written);

/* Lists the reductions, or means, that arrays stand for and that fold the very same elements as
 * `node` does, if it is one of those. Whoever wants one soon wants the others. */
void vcl_pending_find_siblings(const vcl_node *node, vcl_node_list *siblings);

/* An orphan is a sizeable buffer that only pending work keeps alive. */
void vcl_orphans_consider(vcl_node *node);
void vcl_orphans_remove(vcl_node *node);
/* The oldest orphan, if there are too many, or if they take much more memory than has been
 * saved by not storing pending arrays; it is no longer counted. When it `makes_way` for other code
 * to allocate on the host, nothing there counts as saved: those arrays have yet to get memory. */
vcl_node *vcl_orphans_take_excess(bool makes_way);
/* Lets one that was taken stay, unless too many have. Those that stayed first keep their places. */
bool vcl_orphans_spare(vcl_node *node);
