#include "graph/node.h"

#include <math.h>
#include <stdlib.h>

#include "base/spares.h"
#include "graph/pending.h"

uint64_t vcl_graph_changes;
double vcl_unstored_bytes;
int64_t vcl_recipe_count, vcl_last_serial;

static vcl_spares spares;
static int64_t live_count, last_visit;

void vcl_recipe_domain(const vcl_recipe *recipe, vcl_layout *domain) {
    domain->ndim = 0;
    domain->offset = 0;
    for (int axis = 0; axis < recipe->ndim; axis++)
        vcl_layout_append(domain, recipe->shape[axis], recipe->strides[axis]);
}

static vcl_node *allocate(vcl_dtype dtype, int64_t size) {
    vcl_node *node = vcl_spares_take(&spares, sizeof *node);
    if (node) {
        *node = (vcl_node){.references = 1, .dtype = dtype, .size = size};
        live_count++;
    }
    return node;
}

int vcl_recipe_own_cost(const vcl_recipe *recipe) {
    switch (recipe->kind) {
    case VCL_RECIPE_MAP: return vcl_op_cost(recipe->op, recipe->computed);
    case VCL_RECIPE_SPARSE:
    case VCL_RECIPE_SEARCH: return VCL_SEARCH_COST;
    case VCL_RECIPE_GATHER: return VCL_GATHER_COST;
    case VCL_RECIPE_UNIFORM: return VCL_UNIFORM_COST;
    default: return 0;
    }
}

vcl_node *vcl_node_from_storage(vcl_storage *storage, vcl_dtype dtype) {
    if (!storage)
        return NULL;
    vcl_node *node = allocate(dtype, storage->bytes >> __builtin_ctz(vcl_dtype_size(dtype)));
    if (node)
        node->storage = storage;
    else
        vcl_storage_release(storage);
    return node;
}

/* One block holds the recipe, its operands, and all their shapes and strides. */
static vcl_recipe *allocate_recipe(const vcl_layout *domain, int operand_count) {
    size_t ndim = (size_t)domain->ndim, count = (size_t)operand_count;
    vcl_recipe *recipe = vcl_alloc(sizeof *recipe + count * sizeof(vcl_operand) +
                                   (count + 2) * ndim * sizeof(int64_t));
    if (!recipe)
        return NULL;
    int64_t *tail = (int64_t *)&recipe->operands[count];
    *recipe = (vcl_recipe){.ndim = domain->ndim,
                           .shape = tail,
                           .strides = tail + ndim,
                           .serial = ++vcl_last_serial,
                           .operations = 1,
                           .depth = 1,
                           .operand_count = operand_count};
    for (size_t axis = 0; axis < ndim; axis++) {
        recipe->shape[axis] = domain->shape[axis];
        recipe->strides[axis] = domain->strides[axis];
    }
    for (size_t i = 0; i < count; i++)
        recipe->operands[i] = (vcl_operand){.strides = tail + (i + 2) * ndim};
    return recipe;
}

vcl_node *vcl_node_new(vcl_recipe_kind kind, vcl_dtype dtype, const vcl_layout *domain,
                       vcl_axes reduced, int operand_count) {
    int64_t size = 1;
    for (int axis = 0; axis < domain->ndim; axis++)
        if (!vcl_axes_has(reduced, axis))
            size *= domain->shape[axis];
    vcl_recipe *recipe = allocate_recipe(domain, operand_count);
    vcl_node *node = recipe ? allocate(dtype, size) : NULL;
    if (!node) {
        free(recipe);
        return NULL;
    }
    recipe->kind = kind;
    recipe->computed = dtype;
    recipe->reduced = reduced;
    node->recipe = recipe;
    vcl_recipe_count++;
    vcl_graph_changes++;
    return node;
}

static void attach(vcl_operand *edge, vcl_node *input) {
    edge->node = vcl_node_retain(input);
    edge->previous = NULL;
    edge->next = input->readers;
    if (edge->next)
        edge->next->previous = edge;
    input->readers = edge;
}

void vcl_operand_lay_out(vcl_operand *edge, vcl_dtype dtype, const vcl_layout *layout) {
    edge->dtype = dtype;
    edge->offset = layout->offset;
    for (int axis = 0; axis < layout->ndim; axis++)
        edge->strides[axis] = layout->strides[axis];
}

void vcl_node_connect(vcl_node *node, int operand, vcl_node *input, vcl_dtype dtype,
                      const vcl_layout *layout) {
    vcl_operand *edge = &node->recipe->operands[operand];
    vcl_operand_lay_out(edge, dtype, layout);
    edge->reader = node;
    if (input->recipe)
        input->recipe->was_read = true;
    attach(edge, input);
}

static void disconnect(vcl_operand *edge) {
    *(edge->previous ? &edge->previous->next : &edge->node->readers) = edge->next;
    if (edge->next)
        edge->next->previous = edge->previous;
}

void vcl_node_redirect(vcl_operand *edge, vcl_node *to) {
    vcl_node *from = edge->node;
    vcl_graph_changes++;
    disconnect(edge);
    attach(edge, to);
    vcl_node_release(from);
}

void vcl_node_move_readers(vcl_node *from, vcl_node *to) {
    for (vcl_operand *edge = from->readers, *next; edge; edge = next) {
        next = edge->next;
        if (edge->reader != to)
            vcl_node_redirect(edge, to);
    }
}

/* Enormous arrays count for less, so that the sum stays exact. */
static double unstored_bytes(const vcl_node *node) {
    return node->owner && node->recipe ? fmin((double)vcl_node_bytes(node), 0x1p40) : 0;
}

void vcl_node_set_owner(vcl_node *node, vcl_base *owner) {
    vcl_unstored_bytes -= unstored_bytes(node);
    node->owner = owner;
    vcl_unstored_bytes += unstored_bytes(node);
}

/* Drops a reference. A node that dies joins the list `dead`, linked through `older_orphan`. */
static void drop(vcl_node *node, vcl_node **dead) {
    if (--node->references > 0)
        return;
    vcl_orphans_remove(node);
    node->older_orphan = *dead;
    *dead = node;
}

static void drop_recipe(vcl_node *node, vcl_node **dead) {
    vcl_recipe *recipe = node->recipe;
    vcl_unstored_bytes -= unstored_bytes(node);
    node->recipe = NULL;
    vcl_recipe_count--;
    for (int i = 0; i < recipe->operand_count; i++) {
        if (recipe->operands[i].node) {
            disconnect(&recipe->operands[i]);
            drop(recipe->operands[i].node, dead);
        }
    }
    free(recipe);
}

/* A loop, so that no chain of nodes can overflow the stack. */
static void bury(vcl_node *dead) {
    while (dead) {
        vcl_node *node = dead;
        dead = node->older_orphan;
        if (node->recipe)
            drop_recipe(node, &dead);
        else
            vcl_storage_release(node->storage);
        vcl_spares_give(&spares, node);
        live_count--;
    }
}

void vcl_node_settle(vcl_node *node, vcl_storage *storage) {
    vcl_node *dead = NULL;
    vcl_graph_changes++;
    node->storage = vcl_storage_retain(storage);
    drop_recipe(node, &dead);
    vcl_orphans_consider(node);
    bury(dead);
}

void vcl_node_release(vcl_node *node) {
    vcl_node *dead = NULL;
    drop(node, &dead);
    bury(dead);
}

int64_t vcl_node_new_visit(void) {
    return ++last_visit;
}

int64_t vcl_node_count(void) {
    return live_count;
}
