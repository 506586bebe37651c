#include "engine/write.h"

#include "choose/residency.h"
#include "device/hooks.h"
#include "device/registry.h"
#include "engine/evaluate.h"
#include "engine/hazards.h"
#include "engine/record.h"

/* Below this, copying a temporary within the cache is quicker than planning a box's borders. */
enum { LEAST_REBUILT_BYTES = 512 << 10 };
/* A write to one of so few components touches every cache line of its array. */
enum { FEW_COMPONENTS = 4 };
/* A pass has regions enough for so many. */
enum { MOST_COMPONENTS = 32 };
/* A sweep holds up to two more copies of the array, where NumPy holds one of a component. */
enum { MOST_SWEPT_BYTES = 48 << 20 };
/* A chain of updates is cut at this depth, well inside the bound on all chains. */
enum { MOST_DEFERRED = VCL_MAX_PENDING_DEPTH / 2 };

/* A pending copy of `from`, which has the layout `domain` as well. */
static vcl_node *copy_of(vcl_node *from, const vcl_layout *domain, vcl_target target) {
    vcl_node *copy = vcl_node_new(VCL_RECIPE_COPY, from->dtype, domain, 0, 1);
    if (copy) {
        vcl_node_connect(copy, 0, from, from->dtype, domain);
        copy->recipe->target = target;
    }
    return copy;
}

static vcl_layout flat_layout(const vcl_node *node) {
    return (vcl_layout){.ndim = 1, .shape = {node->size}, .strides = {1}};
}

/* The readers move before the copy is made, so that another thread's write has to wait for it. */
static vcl_status give_readers_a_copy(vcl_node *node) {
    vcl_layout flat = flat_layout(node);
    vcl_device *holder = vcl_pending_find_holder(node);
    vcl_node *copy =
        copy_of(node, &flat, (vcl_target){.device = holder ? holder : vcl_registry_host()});
    if (!copy)
        return VCL_MEMORY_ERROR;
    vcl_node_move_readers(node, copy);
    vcl_status status = vcl_evaluate_node(copy);
    if (copy->recipe)
        vcl_node_move_readers(copy, copy->recipe->operands[0].node);
    vcl_node_release(copy);
    return status;
}

vcl_status vcl_write_serve_readers(vcl_node *node, const vcl_footprint *written) {
    vcl_node_list readers;
    readers.count = 0;
    vcl_node_retain(node);
    vcl_pending_find_readers(node, written, &readers);
    bool copies = vcl_nodes_are_long(&readers, node->size);
    vcl_status status =
        copies ? give_readers_a_copy(node) : vcl_evaluate(readers.nodes, readers.count);
    if (status != VCL_OK && status != VCL_RAISED)
        status = copies ? vcl_evaluate(readers.nodes, readers.count) : give_readers_a_copy(node);
    vcl_node_list_clear(&readers);
    vcl_node_release(node);
    return status;
}

/* Makes the contents of a base a buffer, of which nothing pending reads the part `written`. */
static vcl_status clear_the_way(vcl_base *base, const vcl_footprint *written) {
    while (base->node->recipe || vcl_pending_has_readers(base->node, written))
        VCL_TRY(base->node->recipe ? vcl_evaluate_node(base->node)
                                   : vcl_write_serve_readers(base->node, written));
    vcl_base_note_write(base);
    return VCL_OK;
}

/* A bit for each operand of a write that is the base's present contents. */
static unsigned find_own_operands(const vcl_base *base, const vcl_recipe *value) {
    unsigned own = 0;
    for (int i = 0; i < value->operand_count; i++)
        own |= (unsigned)(value->operands[i].node == base->node) << i;
    return own;
}

/* `a[mask] = 1` stores every element, so from old contents it would undo what another thread has
 * written meanwhile. */
static bool refresh_an_operand(vcl_base *base, vcl_recipe *value, unsigned own) {
    unsigned stale = own & ~find_own_operands(base, value);
    if (stale)
        vcl_node_redirect(&value->operands[__builtin_ctz(stale)], base->node);
    return stale != 0;
}

vcl_status vcl_write_in_place(vcl_base *base, const vcl_layout *layout, vcl_node *value,
                              bool *overlaps) {
    vcl_footprint written = {layout, 0, vcl_dtype_size(value->dtype)};
    vcl_progress result = VCL_PUT_OFF;
    unsigned own = find_own_operands(base, value->recipe);
    while (!vcl_progress_is_final(result)) {
        VCL_TRY(clear_the_way(base, value->recipe->kind == VCL_RECIPE_SCATTER ? NULL : &written));
        if (refresh_an_operand(base, value->recipe, own))
            continue;
        VCL_TRY(vcl_evaluate_into(value, &(vcl_destination){base->node, layout}, &result));
    }
    *overlaps = result == VCL_OVERLAPS;
    return VCL_OK;
}

static vcl_status write_through_temporary(const vcl_array *to, vcl_node *value) {
    vcl_layout domain;
    vcl_recipe_domain(value->recipe, &domain);
    vcl_target target = value->recipe->target;
    VCL_TRY(vcl_evaluate_node(value));
    vcl_node *copy = copy_of(value, &domain, target);
    if (!copy)
        return VCL_MEMORY_ERROR;
    bool overlaps;
    vcl_status status = vcl_write_in_place(to->base, &to->layout, copy, &overlaps);
    vcl_node_release(copy);
    return status;
}

/* Whether nobody could tell if the base's contents moved to other memory. */
static bool can_replace(const vcl_array *to) {
    const vcl_node *node = to->base->node;
    return node->dtype == to->dtype &&
           (node->recipe || !vcl_storage_is_tied_to_host(node->storage));
}

/* A view as a box inside its node, seen as a dense array with the same strides. */
typedef struct {
    vcl_layout whole;
    vcl_layout value; /* The value's own strides, over the box. */
    int64_t start[VCL_MAX_DIMS];
} box;

static bool find_box(const vcl_array *to, const vcl_recipe *value, box *found) {
    int order[VCL_MAX_DIMS];
    vcl_layout_sort_axes(&to->layout, order);
    int64_t outer_stride = to->base->node->size, offset = to->layout.offset;
    found->whole.ndim = found->value.ndim = 0;
    found->whole.offset = found->value.offset = 0;
    for (int i = 0; i < to->layout.ndim; i++) {
        int64_t length = to->layout.shape[order[i]], stride = to->layout.strides[order[i]];
        if (length == 1)
            continue;
        if (stride <= 0 || outer_stride % stride != 0 ||
            offset / stride + length > outer_stride / stride)
            return false;
        found->start[found->whole.ndim] = offset / stride;
        vcl_layout_append(&found->whole, outer_stride / stride, stride);
        vcl_layout_append(&found->value, length, value->strides[order[i]]);
        offset %= stride;
        outer_stride = stride;
    }
    if (outer_stride > 1) { /* One component of a short last axis. */
        found->start[found->whole.ndim] = offset;
        vcl_layout_append(&found->whole, outer_stride, 1);
        vcl_layout_append(&found->value, 1, 0);
    }
    return outer_stride <= MOST_COMPONENTS;
}

/* Extends `middle` along an axis of the box with the old contents on either side. `layout` is
 * middle's over the part of the box built so far, and becomes the result's. */
static vcl_node *add_borders(const box *place, int axis, vcl_node *old, vcl_node *middle,
                             vcl_layout *layout) {
    int64_t start = place->start[axis], end = start + layout->shape[axis];
    bool has_tail = end < place->whole.shape[axis];
    vcl_layout inner, outer;
    vcl_layout_copy(&inner, layout);
    inner.offset -= start * inner.strides[axis];
    vcl_layout_copy(&outer, &place->whole);
    for (int other = 0; other < axis; other++)
        vcl_layout_narrow(&outer, other, place->start[other], layout->shape[other]);
    vcl_layout_copy(layout, &outer);
    vcl_layout_pack(layout);

    int count = 0;
    vcl_node *node =
        vcl_node_new(VCL_RECIPE_CONCAT, old->dtype, layout, 0, 1 + (start > 0) + has_tail);
    if (!node)
        return NULL;
    if (start > 0)
        vcl_node_connect(node, count++, old, old->dtype, &outer);
    node->recipe->operands[count].start = start;
    vcl_node_connect(node, count++, middle, old->dtype, &inner);
    if (has_tail) {
        node->recipe->operands[count].start = end;
        vcl_node_connect(node, count, old, old->dtype, &outer);
    }
    node->recipe->axis = axis;
    node->recipe->target = middle->recipe->target;
    vcl_record_estimate(node->recipe);
    return node;
}

/* Records the new contents as the value set within the old borders. A stencil that updates its own
 * interior then needs no temporary, successive updates fuse, and whatever reads the old contents
 * can stay pending. */
static vcl_status rebuild(vcl_base *base, const box *place, vcl_node *value) {
    vcl_node *old = base->node, *node = vcl_node_retain(value);
    vcl_layout layout;
    vcl_layout_copy(&layout, &place->value);
    for (int axis = layout.ndim - 1; axis >= 0; axis--) {
        if (layout.shape[axis] == place->whole.shape[axis] && (axis > 0 || node != value))
            continue;
        vcl_node *middle = node;
        node = add_borders(place, axis, old, middle, &layout);
        vcl_node_release(middle);
        if (!node)
            return VCL_MEMORY_ERROR;
    }
    vcl_record_as_update(node);
    bool is_due = vcl_reads_shared_memory(value) || node->recipe->depth > MOST_DEFERRED ||
                  node->recipe->operations > 2 * MOST_DEFERRED;
    /* Replaced first, so that another thread's write to the borders cannot be lost. */
    vcl_node_retain(old);
    vcl_base_replace(base, node);
    vcl_status status = is_due ? vcl_evaluate_node(node) : VCL_OK;
    if (status != VCL_OK && base->node == node && node->recipe)
        vcl_base_replace(base, old);
    vcl_node_release(old);
    vcl_node_release(node);
    return status;
}

/* Copying the other components pays if they have to be computed anyway, or if their turn is coming.
 * That is guessed from two neighbours in a row, and not again unless a third follows unread. */
static bool is_worth_copying_others(const vcl_array *to, int64_t components) {
    vcl_base *base = to->base;
    const vcl_recipe *recipe = base->node->recipe;
    if (components <= FEW_COMPONENTS)
        return recipe != NULL;
    if ((recipe && !recipe->is_update) || vcl_node_bytes(base->node) > MOST_SWEPT_BYTES)
        return false;
    bool is_next = to->layout.offset > 0 && to->layout.offset == base->next_component;
    bool starts = is_next && !recipe && !base->doubts_sweeps;
    if (starts || (is_next && recipe)) {
        base->doubts_sweeps = starts;
        base->next_component++;
    }
    return starts || recipe;
}

static bool is_worth_rebuilding(const vcl_array *to, const vcl_node *value, box *place) {
    const vcl_node *node = to->base->node;
    if (vcl_node_bytes(node) < LEAST_REBUILT_BYTES ||
        2 * value->size < node->size / MOST_COMPONENTS || !can_replace(to) ||
        to->layout.ndim == VCL_MAX_DIMS || !find_box(to, value->recipe, place))
        return false;
    int last = place->whole.ndim - 1;
    bool is_component = place->value.shape[last] == 1;
    if (!is_component)
        return 2 * value->size >= node->size;
    int64_t components = place->whole.shape[last];
    return 2 * value->size * components >= node->size && is_worth_copying_others(to, components);
}

/* Left pending, a run of `c += a @ b` would come to need room for all of its products at once. */
static bool adds_passing_product(const vcl_recipe *recipe) {
    const vcl_node *last =
        recipe->kind == VCL_RECIPE_MAP ? recipe->operands[recipe->operand_count - 1].node : NULL;
    return last && last->recipe && last->recipe->is_passing && last->recipe->called &&
           last->recipe->called->takes_epilogue;
}

vcl_status vcl_write(const vcl_array *to, vcl_node *value) {
    vcl_base *base = to->base;
    if (value->size == base->node->size && value->size > VCL_SMALL && can_replace(to) &&
        vcl_layout_is_dense(&to->layout) && !vcl_reads_shared_memory(value) &&
        !adds_passing_product(value->recipe)) {
        vcl_base_replace(base, value);
        return VCL_OK;
    }
    box place;
    vcl_footprint written = {&to->layout, 0, vcl_dtype_size(to->dtype)};
    if ((base->node->recipe || vcl_pending_has_readers(base->node, &written)) &&
        is_worth_rebuilding(to, value, &place))
        return rebuild(base, &place, value);
    bool overlaps;
    VCL_TRY(vcl_write_in_place(base, &to->layout, value, &overlaps));
    if (overlaps && is_worth_rebuilding(to, value, &place))
        return rebuild(base, &place, value);
    base->next_component = to->layout.offset + 1;
    return overlaps ? write_through_temporary(to, value) : VCL_OK;
}

/* One step toward having a borrowed base's contents in the lender's memory. */
static vcl_status step_to_lender(vcl_base *base) {
    vcl_node *node = base->node, *lender = base->lender;
    if (node->recipe)
        return vcl_evaluate_node(node);
    if (vcl_pending_has_readers(lender, NULL))
        return vcl_write_serve_readers(lender, NULL);
    vcl_layout flat = flat_layout(node);
    vcl_node *copy = copy_of(node, &flat, (vcl_target){.device = vcl_registry_host()});
    if (!copy)
        return VCL_MEMORY_ERROR;
    vcl_progress result;
    vcl_status status = vcl_evaluate_into(copy, &(vcl_destination){lender, &flat}, &result);
    if (status == VCL_OK && result == VCL_WRITTEN && base->node == node)
        vcl_base_replace(base, base->lender);
    vcl_node_release(copy);
    return status;
}

vcl_status vcl_return_to_lender(vcl_base *base) {
    while (base->lender && base->node != base->lender)
        VCL_TRY(step_to_lender(base));
    return vcl_evaluate_on(base, vcl_registry_host());
}

vcl_status vcl_share_begin(vcl_base *base) {
    vcl_base_forget_selection(base); /* It may be a reader, which nobody needs any more. */
    for (;;) {
        vcl_storage *storage = base->node->storage;
        if (base->lender && base->node != base->lender)
            VCL_TRY(step_to_lender(base));
        else if (!storage || vcl_pending_has_readers(base->node, NULL))
            VCL_TRY(clear_the_way(base, NULL));
        else if (storage->has_writer || !(storage->valid & VCL_ON_HOST))
            VCL_TRY(vcl_evaluate_on(base, vcl_registry_host()));
        else if (storage->readers > 0 && storage->shares == 0)
            VCL_TRY(vcl_pause());
        else
            break;
    }
    vcl_base_note_write(base);
    vcl_residency_note_read(base->node->storage, base->node->storage->bytes);
    vcl_residency_leave(base->node->storage);
    if (base->node->storage->shares++ == 0)
        vcl_storage_keep_only(base->node->storage, VCL_ON_HOST);
    return VCL_OK;
}

void vcl_share_end(vcl_base *base) {
    base->node->storage->shares--;
}
