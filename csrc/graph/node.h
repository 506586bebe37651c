/* The lazy graph. A node is a flat run of elements: either bytes in a storage, or a recipe that
 * makes them from other nodes. Evaluating a node swaps its recipe for a storage, so it lets go of
 * its inputs.
 *
 * One lock, the embedding language's, guards the whole graph. */
#pragma once

#include "device/storage.h"
#include "device/target.h"
#include "ir/recipe.h"

typedef struct vcl_node vcl_node;
typedef struct vcl_base vcl_base;

/* An edge of the graph: how a recipe sees one of its inputs at each point of its domain. */
typedef struct vcl_operand {
    vcl_node *node; /* NULL for the constant `value`; or in a call, for a further output. */
    vcl_scalar value;
    vcl_dtype dtype;
    int64_t offset, *strides;
    int64_t start;

    vcl_node *reader;                    /* Whose recipe this is in. */
    struct vcl_operand *next, *previous; /* The other edges that read `node`. */
} vcl_operand;

typedef struct {
    vcl_recipe_kind kind;
    const vcl_kind *called;
    int op, axis;
    vcl_dtype computed; /* What operands are cast to. The result is cast to the node's dtype. */
    vcl_target target;

    /* The domain. `strides` place each point's value in the node, and are 0 on reduced axes. */
    int ndim;
    int64_t *shape, *strides;
    vcl_axes reduced;
    bool rows_are_dense; /* The operand's fastest axis is among them. */

    /* What the engine weighs when it chooses between storing and recomputing. */
    int64_t serial;  /* Rises with each recipe made. */
    int operations;  /* At least as many as the pending nodes beneath, this one included. */
    int depth;       /* At least as many as the longest chain of them has. */
    int cost;        /* Per element, in additions, down to the nearest buffers and reductions. */
    bool folds;      /* A pending reduction is at or beneath this node. */
    bool draws;      /* A large draw would be made along with this node. */
    bool is_update;  /* The contents of an array after a write to most of it. */
    bool read_whole; /* Some edge reads each element at its own position. */
    bool was_read;   /* It has had a reader, which may since have been evaluated. */
    bool wanted;     /* Somebody is waiting for the node. */
    bool is_passing; /* Its array is thought to be a temporary, about to go. */
    double reads;    /* How often the edges read an average element; whole reads count once. */
    double wasted;   /* Cost spent on computing the node without keeping it. */

    int operand_count;
    vcl_operand operands[];
} vcl_recipe;

struct vcl_node {
    int references;
    vcl_dtype dtype;
    int64_t size;
    /* Exactly one of these is set. */
    vcl_recipe *recipe;
    vcl_storage *storage;

    vcl_operand *readers;
    vcl_base *owner; /* Whose contents this is now. If NULL, no array can ask for it again. */
    bool is_lender;  /* See vcl_base. */
    bool is_orphan, is_spared; /* See pending.h. */

    /* Scratch for one walk of the graph at a time. */
    int tally;
    int64_t visit;

    vcl_node *newer_orphan, *older_orphan;
};

static inline int64_t vcl_node_bytes(const vcl_node *node) {
    return node->size * vcl_dtype_size(node->dtype);
}

static inline bool vcl_node_is_shared(const vcl_node *node) {
    return node->storage && node->storage->shares > 0;
}

/* Its bytes, if the host can read them at this moment; else NULL. */
static inline const char *vcl_node_readable(const vcl_node *node) {
    const vcl_storage *storage = node->storage;
    return storage && !storage->has_writer && storage->valid & VCL_ON_HOST ? storage->host : NULL;
}

/* The shape and the node's own strides. */
void vcl_recipe_domain(const vcl_recipe *recipe, vcl_layout *domain);

/* Per element, in additions, without that of its operands. */
int vcl_recipe_own_cost(const vcl_recipe *recipe);

/* Takes over the reference to `storage`, even on failure; NULL passes through. */
vcl_node *vcl_node_from_storage(vcl_storage *storage, vcl_dtype dtype);

/* A pending node with unconnected operands. `domain` has the shape and the node's own strides. */
vcl_node *vcl_node_new(vcl_recipe_kind kind, vcl_dtype dtype, const vcl_layout *domain,
                       vcl_axes reduced, int operand_count);
void vcl_operand_lay_out(vcl_operand *edge, vcl_dtype dtype, const vcl_layout *layout);
/* Makes an operand read `input` through `layout`, which has the domain's axes. */
void vcl_node_connect(vcl_node *node, int operand, vcl_node *input, vcl_dtype dtype,
                      const vcl_layout *layout);
/* Makes an operand read the same places of another node of that size and dtype. */
void vcl_node_redirect(vcl_operand *edge, vcl_node *to);
/* The same for all that read `from`, other than `to` itself. The caller holds both. */
void vcl_node_move_readers(vcl_node *from, vcl_node *to);
/* Gives a pending node its contents, retaining `storage`. */
void vcl_node_settle(vcl_node *node, vcl_storage *storage);

static inline vcl_node *vcl_node_retain(vcl_node *node) {
    node->references++;
    return node;
}
void vcl_node_release(vcl_node *node);

/* Rises by one whenever a recipe is made, settled or redirected, or a base gets other contents or
 * another lender. A plan holds only while nobody else has moved it. */
extern uint64_t vcl_graph_changes;

/* The recipes that there are, and how many have ever been made. */
extern int64_t vcl_recipe_count, vcl_last_serial;

/* The bytes of the pending nodes that have an owner, which eager code would have stored. */
extern double vcl_unstored_bytes;
void vcl_node_set_owner(vcl_node *node, vcl_base *owner);

/* A mark that no node's `visit` has yet. */
int64_t vcl_node_new_visit(void);
/* The number alive, for tests. */
int64_t vcl_node_count(void);
