#include "graph/pending.h"

#include "ir/kind.h"

#include <string.h>

void vcl_node_list_add(vcl_node_list *list, vcl_node *node) {
    for (int i = 0; i < list->count; i++)
        if (list->nodes[i] == node)
            return;
    if (list->count < VCL_MAX_LISTED_NODES)
        list->nodes[list->count++] = vcl_node_retain(node);
}

void vcl_node_list_clear(vcl_node_list *list) {
    while (list->count > 0)
        vcl_node_release(list->nodes[--list->count]);
}

static int count_unvisited(vcl_node *node, int64_t visit) {
    node->visit = visit;
    vcl_recipe *recipe = node->recipe;
    int count = 1, depth = 0;
    for (int i = 0; i < recipe->operand_count; i++) {
        vcl_node *input = recipe->operands[i].node;
        if (!input || !input->recipe)
            continue;
        count += input->visit == visit ? 0 : count_unvisited(input, visit);
        depth = input->recipe->depth > depth ? input->recipe->depth : depth;
    }
    recipe->depth = depth + 1;
    return count;
}

int vcl_pending_count_operations(vcl_node *const *nodes, int count) {
    int64_t visit = vcl_node_new_visit();
    int operations = 0;
    for (int i = 0; i < count; i++)
        if (nodes[i]->recipe && nodes[i]->visit != visit)
            operations += count_unvisited(nodes[i], visit);
    return operations;
}

static vcl_device *find_holder(vcl_node *node, int64_t visit) {
    if (!node || node->visit == visit)
        return NULL;
    node->visit = visit;
    if (node->storage) {
        bool is_away = node->storage->valid && !(node->storage->valid & VCL_ON_HOST);
        return is_away ? vcl_storage_device_copy(node->storage)->device : NULL;
    }
    vcl_device *holder = NULL;
    for (int i = 0; !holder && i < node->recipe->operand_count; i++)
        holder = find_holder(node->recipe->operands[i].node, visit);
    return holder;
}

vcl_device *vcl_pending_find_holder(vcl_node *node) {
    return find_holder(node, vcl_node_new_visit());
}

static bool may_read(const vcl_operand *edge, const vcl_footprint *part) {
    const vcl_recipe *recipe = edge->reader->recipe;
    if (recipe->kind == VCL_RECIPE_GATHER || recipe->kind == VCL_RECIPE_SEARCH ||
        recipe->kind == VCL_RECIPE_SPARSE ||
        (recipe->called && recipe->called->reads_whole_buffers))
        return true;
    vcl_layout layout;
    layout.ndim = 0;
    layout.offset = edge->offset;
    for (int axis = 0; axis < recipe->ndim; axis++)
        vcl_layout_append(&layout, recipe->shape[axis], edge->strides[axis]);
    return vcl_may_overlap((vcl_footprint){&layout, 0, vcl_dtype_size(edge->dtype)}, *part);
}

static void find_readers(vcl_node *node, const vcl_footprint *written, vcl_node_list *readers,
                         int64_t visit) {
    /* Only so many are passed over, or each write in a loop would look at them all again. */
    int spared = 0;
    for (vcl_operand *edge = node->readers; edge && readers->count < VCL_MAX_LISTED_NODES;
         edge = edge->next) {
        vcl_node *reader = edge->reader;
        if (reader->visit == visit ||
            (written && !may_read(edge, written) && spared++ < VCL_MAX_LISTED_NODES))
            continue;
        reader->visit = visit;
        if (reader->owner)
            vcl_node_list_add(readers, reader);
        else
            find_readers(reader, NULL, readers, visit);
    }
}

void vcl_pending_find_readers(vcl_node *node, const vcl_footprint *written,
                              vcl_node_list *readers) {
    find_readers(node, written, readers, vcl_node_new_visit());
}

bool vcl_pending_has_readers(vcl_node *node, const vcl_footprint *written) {
    vcl_node_list readers;
    readers.count = 0;
    vcl_pending_find_readers(node, written, &readers);
    bool found = readers.count > 0;
    vcl_node_list_clear(&readers);
    return found;
}

/* The reduction that `node` is, or that it only scales. */
static const vcl_recipe *reduction_in(const vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    if (recipe->kind == VCL_RECIPE_MAP && recipe->operand_count == 2 && recipe->operands[0].node &&
        !recipe->operands[1].node && recipe->operands[0].node->size == node->size)
        recipe = recipe->operands[0].node->recipe;
    return recipe && recipe->kind == VCL_RECIPE_REDUCE ? recipe : NULL;
}

static bool fold_the_same(const vcl_recipe *a, const vcl_recipe *b) {
    size_t bytes = (size_t)a->ndim * sizeof(int64_t);
    return a->ndim == b->ndim && a->reduced == b->reduced &&
           a->operands[0].offset == b->operands[0].offset &&
           memcmp(a->shape, b->shape, bytes) == 0 &&
           memcmp(a->operands[0].strides, b->operands[0].strides, bytes) == 0;
}

void vcl_pending_find_siblings(const vcl_node *node, vcl_node_list *siblings) {
    const vcl_recipe *own = reduction_in(node);
    const vcl_operand *edge = own ? own->operands[0].node->readers : NULL;
    /* The newest readers come first; a long list is not searched to its end. */
    for (int seen = 0; edge && seen < VCL_MAX_LISTED_NODES; edge = edge->next, seen++) {
        vcl_node *other = edge->reader;
        if (!other->owner && other->readers)
            other = other->readers->reader;
        const vcl_recipe *theirs = other->owner && other != node ? reduction_in(other) : NULL;
        if (theirs == edge->reader->recipe && fold_the_same(own, theirs))
            vcl_node_list_add(siblings, other);
    }
}

/* Past these, holding orphans costs more memory, or more cache, than fusing their readers saves. */
enum { MOST_ORPHANS = 16, LEAST_ORPHAN_BYTES = 16 << 10, MOST_EXCESS_BYTES = 48 << 20 };
/* Orphans that are spared may be this many, whatever their size. */
enum { FEW_SPARED = 4 };

static struct {
    vcl_node *oldest, *newest;
    int count;
    int64_t bytes;
} orphans;

static int spared_count;
static int64_t spared_bytes;

void vcl_orphans_consider(vcl_node *node) {
    if (node->is_orphan || node->recipe || node->owner || node->is_lender || !node->readers ||
        vcl_node_bytes(node) < LEAST_ORPHAN_BYTES)
        return;
    node->is_orphan = true;
    node->older_orphan = orphans.newest;
    node->newer_orphan = NULL;
    *(orphans.newest ? &orphans.newest->newer_orphan : &orphans.oldest) = node;
    orphans.newest = node;
    orphans.count++;
    orphans.bytes += vcl_node_bytes(node);
}

void vcl_orphans_remove(vcl_node *node) {
    if (node->is_spared) {
        node->is_spared = false;
        spared_count--;
        spared_bytes -= vcl_node_bytes(node);
    }
    if (!node->is_orphan)
        return;
    node->is_orphan = false;
    vcl_node *older = node->older_orphan, *newer = node->newer_orphan;
    *(older ? &older->newer_orphan : &orphans.oldest) = newer;
    *(newer ? &newer->older_orphan : &orphans.newest) = older;
    orphans.count--;
    orphans.bytes -= vcl_node_bytes(node);
}

vcl_node *vcl_orphans_take_excess(bool makes_way) {
    vcl_node *oldest = orphans.oldest;
    if (!oldest)
        return NULL;
    double saved_bytes = makes_way && oldest->storage->host ? 0 : vcl_unstored_bytes;
    if (orphans.count <= MOST_ORPHANS && (double)(orphans.bytes - MOST_EXCESS_BYTES) <= saved_bytes)
        return NULL;
    vcl_orphans_remove(oldest);
    return oldest;
}

bool vcl_orphans_spare(vcl_node *node) {
    bool are_small = spared_bytes + vcl_node_bytes(node) <= MOST_EXCESS_BYTES;
    if (!node->is_spared && spared_count < (are_small ? MOST_ORPHANS : FEW_SPARED)) {
        node->is_spared = true;
        spared_count++;
        spared_bytes += vcl_node_bytes(node);
    }
    return node->is_spared;
}
