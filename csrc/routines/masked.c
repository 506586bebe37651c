#include "routines/masked.h"

#include <string.h>

#include "engine/record.h"
#include "graph/pending.h"
#include "routines/apply.h"
#include "routines/picks.h"
#include "routines/search.h"

static vcl_status write_where(const vcl_array *view, const vcl_array *mask, int axis,
                              const vcl_array *value) {
    vcl_array spread;
    vcl_array_move(&spread, mask);
    while (axis + spread.layout.ndim < view->layout.ndim)
        vcl_layout_append(&spread.layout, 1, 0);
    vcl_application step = {VCL_RECIPE_MAP, VCL_OP_WHERE, view->dtype, 3, {&spread, value, view}};
    return vcl_apply_into(&step, view);
}

/* Where the array is stored on the host, whole rows and rare elements are better written alone. */
static bool is_better_listed(const vcl_array *view, const vcl_array *mask, int axis) {
    enum { LONG_ROW = 8 };
    vcl_work work;
    if (vcl_array_size(view) <= VCL_SMALL || !vcl_array_readable(view) ||
        view->base->node->storage->valid != VCL_ON_HOST ||
        vcl_work_begin(&work, &view, 1) != VCL_OK ||
        (work.target.device && work.target.device->index != 0))
        return false;
    bool picks_rows = axis + mask->layout.ndim < view->layout.ndim &&
                      view->layout.shape[view->layout.ndim - 1] >= LONG_ROW;
    return picks_rows || vcl_mask_is_sparse(mask);
}

/* `y[m] = f(y[m], x[m])`: the value's operations are recorded again, over whole arrays. */

enum { MOST_LIFTED = 64 };

typedef struct {
    const vcl_node *positions;
    vcl_layout flat; /* Of the mask's elements. */
    const vcl_array *mask;
    bool is_watched; /* For faults, of which none may come from the elements left out. */
    int64_t first;   /* If so, the position of an element that is selected. */
    int count;
    vcl_node *old[MOST_LIFTED], *new[MOST_LIFTED]; /* Operands come before their readers. */
} lifting;

static int place_of(const lifting *self, const vcl_node *node) {
    for (int i = 0; i < self->count; i++)
        if (self->old[i] == node)
            return i;
    return -1;
}

static bool varies(const vcl_operand *edge) {
    return edge->node && edge->strides[0] != 0;
}

static bool is_whole(const vcl_operand *edge, int64_t size) {
    return edge->offset == 0 && edge->strides[0] == 1 && edge->node->size == size &&
           edge->dtype == edge->node->dtype;
}

static bool is_selection(const lifting *self, const vcl_recipe *recipe) {
    const vcl_operand *table = &recipe->operands[0], *offsets = &recipe->operands[1];
    int64_t end = (table->offset + self->flat.shape[0]) * vcl_dtype_size(table->dtype);
    return offsets->node == self->positions && is_whole(offsets, recipe->shape[0]) &&
           table->strides[0] == 0 && end <= vcl_node_bytes(table->node);
}

/* Lists a node, if it is an elementwise function of selections by the mask. */
static bool list_node(lifting *self, vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    if (place_of(self, node) >= 0)
        return true;
    if (!recipe || recipe->ndim != 1 || node->size != self->positions->size)
        return false;
    bool is_liftable = recipe->kind == VCL_RECIPE_GATHER
                           ? is_selection(self, recipe)
                           : recipe->kind == VCL_RECIPE_MAP || recipe->kind == VCL_RECIPE_COPY;
    bool has_selection = recipe->kind == VCL_RECIPE_GATHER;
    for (int i = 0; is_liftable && recipe->kind != VCL_RECIPE_GATHER && i < recipe->operand_count;
         i++) {
        const vcl_operand *edge = &recipe->operands[i];
        has_selection |= varies(edge);
        is_liftable = !varies(edge) || (is_whole(edge, node->size) && list_node(self, edge->node));
    }
    if (!is_liftable || !has_selection || self->count == MOST_LIFTED)
        return false;
    self->is_watched |= recipe->kind != VCL_RECIPE_GATHER && recipe->target.origin.faults;
    self->old[self->count++] = node;
    return true;
}

/* The elements that the mask leaves out copy a selected one, so they fault only if it does. That is
 * a constant if it can be, which keeps the plan the same and lets a write be in place. */
static void connect_selection(const lifting *self, const vcl_recipe *old, vcl_node *node) {
    vcl_node *table = old->operands[0].node;
    vcl_layout layout = self->flat;
    layout.offset = old->operands[0].offset;
    vcl_node_connect(node, self->is_watched, table, node->dtype, &layout);
    if (!self->is_watched)
        return;
    node->recipe->op = VCL_OP_WHERE;
    vcl_layout still = {1, layout.offset + self->first, {layout.shape[0]}, {0}};
    layout.offset = self->mask->layout.offset;
    vcl_node_connect(node, 0, self->mask->base->node, VCL_BOOL, &layout);
    const char *data = vcl_node_readable(table);
    int size = vcl_dtype_size(node->dtype);
    node->recipe->operands[2].dtype = node->dtype;
    if (data)
        memcpy(&node->recipe->operands[2].value, data + still.offset * size, (size_t)size);
    else
        vcl_node_connect(node, 2, table, node->dtype, &still);
}

static void connect_operands(const lifting *self, const vcl_recipe *old, vcl_node *node) {
    node->recipe->op = old->op;
    node->recipe->computed = old->computed;
    for (int i = 0; i < old->operand_count; i++) {
        const vcl_operand *edge = &old->operands[i];
        vcl_layout still = {1, edge->offset, {self->flat.shape[0]}, {0}};
        node->recipe->operands[i].dtype = edge->dtype;
        node->recipe->operands[i].value = edge->value;
        if (varies(edge))
            vcl_node_connect(node, i, self->new[place_of(self, edge->node)], edge->dtype,
                             &self->flat);
        else if (edge->node)
            vcl_node_connect(node, i, edge->node, edge->dtype, &still);
    }
}

static vcl_node *lift_node(const lifting *self, const vcl_node *old) {
    const vcl_recipe *recipe = old->recipe;
    bool selects = recipe->kind == VCL_RECIPE_GATHER;
    vcl_node *node =
        !selects ? vcl_node_new(recipe->kind, old->dtype, &self->flat, 0, recipe->operand_count)
        : self->is_watched ? vcl_node_new(VCL_RECIPE_MAP, old->dtype, &self->flat, 0, 3)
                           : vcl_node_new(VCL_RECIPE_COPY, old->dtype, &self->flat, 0, 1);
    if (!node)
        return NULL;
    (selects ? connect_selection : connect_operands)(self, recipe, node);
    node->recipe->target = recipe->target;
    if (!self->is_watched)
        node->recipe->target.origin.faults = 0;
    vcl_record_estimate(node->recipe);
    return node;
}

/* A mask that only a device has is not worth fetching, as no warnings come from there. */
static bool find_first(lifting *self, bool cast_can_fault) {
    const char *bytes = vcl_array_readable(self->mask);
    if (!bytes || !(self->is_watched || cast_can_fault)) {
        self->is_watched = false;
        return !cast_can_fault;
    }
    const char *found = memchr(bytes, 1, (size_t)self->flat.shape[0]);
    self->is_watched = true;
    self->first = found ? found - bytes : 0;
    return found != NULL;
}

/* Below a quarter of the elements, gathering and scattering them is quicker. */
static bool can_lift(lifting *self, const vcl_array *view, const vcl_array *value) {
    const vcl_array *mask = self->mask;
    const vcl_selection *known = mask->base ? mask->base->selection : NULL;
    if (!known || !known->positions.base || !value->base || value->layout.ndim != 1 ||
        mask->layout.ndim != view->layout.ndim || !vcl_layout_is_contiguous(&mask->layout) ||
        !vcl_layout_same_shape(&known->mask, &mask->layout) ||
        !vcl_layout_same_elements(&known->mask, &mask->layout))
        return false;
    vcl_node *node = value->base->node;
    if (node->recipe && node->recipe->depth >= MOST_LIFTED)
        vcl_pending_count_operations(&node, 1); /* Much of that may have been evaluated since. */
    self->positions = known->positions.base->node;
    self->flat = (vcl_layout){1, 0, {vcl_array_size(mask)}, {1}};
    self->is_watched = false;
    self->count = 0;
    return 4 * node->size >= vcl_array_size(mask) && value->dtype == node->dtype &&
           value->layout.shape[0] == node->size && value->layout.strides[0] == 1 && node->recipe &&
           node->recipe->depth < MOST_LIFTED && list_node(self, node) &&
           find_first(self, vcl_cast_can_fault(value->dtype, view->dtype));
}

static vcl_status write_lifted(lifting *self, const vcl_array *view, const vcl_array *value) {
    int made = 0;
    while (made < self->count && (self->new[made] = lift_node(self, self->old[made])))
        made++;
    vcl_array whole;
    vcl_array_begin(&whole, value->dtype, value->pin);
    vcl_layout_copy(&whole.layout, &view->layout);
    vcl_layout_pack(&whole.layout);
    vcl_status status = made < self->count
                            ? VCL_MEMORY_ERROR
                            : vcl_array_own(&whole, vcl_node_retain(self->new[made - 1]));
    while (made > 0)
        vcl_node_release(self->new[--made]);
    VCL_TRY(status);
    value->base->node->recipe->was_read = true; /* Its copy gives its warnings. */
    vcl_base_forget_selection(self->mask->base);
    status = write_where(view, self->mask, 0, &whole);
    vcl_array_release(&whole);
    return status;
}

/* The offsets of the first selection that a pending vector is computed from, or NULL. */
static vcl_node *find_offsets(const vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    if (!recipe || recipe->ndim != 1)
        return NULL;
    if (recipe->kind == VCL_RECIPE_GATHER)
        return recipe->operands[1].node;
    for (int i = 0; recipe->kind <= VCL_RECIPE_MAP && i < recipe->operand_count; i++)
        if (varies(&recipe->operands[i]))
            return find_offsets(recipe->operands[i].node);
    return NULL;
}

vcl_status vcl_masked_write(const vcl_array *view, const vcl_array *mask, int axis,
                            const vcl_array *value, bool *is_written) {
    VCL_TRY(vcl_picks_check_mask(view, mask, axis));
    if (value->layout.ndim == 0) {
        *is_written = vcl_array_size(mask) == 0 || !is_better_listed(view, mask, axis);
        return *is_written && vcl_array_size(mask) > 0 ? write_where(view, mask, axis, value)
                                                       : VCL_OK;
    }
    /* `y[y > 0] = f(y[y > 0])` makes its mask twice. */
    vcl_node *offsets = value->base ? find_offsets(value->base->node) : NULL;
    if (offsets)
        VCL_TRY(vcl_mask_adopt_positions(mask, offsets));
    lifting self;
    self.mask = mask;
    *is_written = can_lift(&self, view, value);
    return *is_written ? write_lifted(&self, view, value) : VCL_OK;
}
