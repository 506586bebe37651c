/* A snapshot is all that planning knows: a flat copy of the pending graph beneath some roots.
 *
 * It has no storages and no values, only their numbers, so one plan serves every graph of the same
 * form. It is always built at the same address, with its padding zeroed, so its bytes are the key
 * of that plan. Planning uses it up: each node is settled as its pass is planned. */
#pragma once

#include "ir/kind.h"
#include "ir/recipe.h"

enum { VCL_MAX_SNAPSHOT_NODES = 8192, VCL_MAX_CONSTANTS = 8192 };

typedef struct vcl_snap vcl_snap;

/* These three mirror the records of graph/node.h, which says what their fields mean. */
typedef struct {
    vcl_snap *node; /* NULL for a constant. */
    const int64_t *strides;
    int64_t offset, start;
    vcl_dtype dtype;
    int constant; /* Equal constants have one number. */
} vcl_snap_operand;

/* The devices and workers are only compared, and handed back. */
typedef struct {
    void *device, *worker;
    int threads;
} vcl_snap_target;

typedef struct {
    const vcl_kind *called;
    vcl_snap_target target;
    int64_t *shape, *strides;
    float wasted;
    int age; /* How many recipes it was made before the first root's. */
    int cost;
    vcl_axes reduced;
    uint8_t kind, op, axis, computed, ndim, operand_count, depth, faults;
    bool has_line, rows_are_dense, folds, is_update, wanted, is_passing;
    bool is_queued;   /* It is for a device that is not waited for. */
    vcl_snap *lender; /* That of its base, if it has one. */
    vcl_snap_operand operands[];
} vcl_snap_recipe;

struct vcl_snap {
    vcl_snap_recipe *recipe; /* NULL once it has a storage. */
    int64_t size, bytes;
    int references; /* Those from outside the snapshot count up to two. */
    int tally, visit;
    uint16_t number;
    uint8_t dtype;
    bool has_owner, is_lender;
    bool is_private; /* Nothing else can reach its storage. */
    bool is_foreign; /* Its storage is not from our pool. */
    bool is_root;
    bool is_held; /* The plan has stored it, though neither an array nor the caller wants it. */
};

typedef struct {
    size_t bytes;          /* From here to the end of all that it points to. */
    int most_reduced_axes; /* Of any recipe. */
    int root_count;
    vcl_snap **roots;
    /* If this is set, the only root is written to these of its elements, and stays pending. */
    vcl_snap *into;
    int64_t into_offset;
    const int64_t *into_strides; /* Over the root's domain. */
} vcl_snapshot;

enum { VCL_MAX_NEEDS = 32 };

/* Nodes that have to be settled before a pass can be planned. */
typedef struct {
    int count;
    vcl_snap *nodes[VCL_MAX_NEEDS];
} vcl_needs;

/* Whether a node may be stored just to save work. A long chain may have many that no array stands
 * for, and all would be held until their last readers ran. */
static inline bool vcl_snap_may_last(const vcl_snap *node) {
    return node->has_owner || node->bytes <= 1 << 20;
}

/* Ignores a node that is there already, or that there is no room for. */
static inline void vcl_needs_add(vcl_needs *needs, vcl_snap *node) {
    for (int i = 0; i < needs->count; i++)
        if (needs->nodes[i] == node)
            return;
    if (needs->count < VCL_MAX_NEEDS)
        needs->nodes[needs->count++] = node;
}
