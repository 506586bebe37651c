#include "routines/search.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "engine/evaluate.h"
#include "ir/kinds/kinds.h"
#include "routines/create.h"
#include "routines/elementwise.h"
#include "routines/reduce.h"
#include "routines/small.h"
#include "routines/truth.h"

static void line_of(int64_t length, vcl_layout *layout) {
    layout->ndim = 0;
    layout->offset = 0;
    vcl_layout_append(layout, length, 1);
}

static vcl_status nonzero_small(const vcl_array *array, vcl_array *result) {
    vcl_layout layout;
    vcl_layout_copy(&layout, &array->layout);
    vcl_layout_pack(&layout);
    int64_t size = vcl_array_size(array), count = 0;
    const uint8_t *mask =
        size ? vcl_small_dense(array, &array->layout, &layout, VCL_BOOL, 0) : NULL;
    for (int64_t i = 0; i < size; i++)
        count += mask[i] != 0;
    char *data;
    vcl_array_begin(result, VCL_INT64, array->pin);
    line_of(count, &result->layout);
    VCL_TRY(vcl_array_allocate_host(result, &data));
    for (int64_t i = 0, found = 0; found < count && i < size; i++) {
        ((int64_t *)data)[found] = i;
        found += mask[i] != 0;
    }
    return VCL_OK;
}

/* With fewer true elements than one in this many, skipping from each to the next is quickest. */
enum { SPARSE = 64 };

static const char *plain_bytes(const vcl_array *mask) {
    return mask->dtype == VCL_BOOL && vcl_layout_is_contiguous(&mask->layout) &&
                   !vcl_truth_is_doubtful(mask)
               ? vcl_array_readable(mask)
               : NULL;
}

bool vcl_mask_is_sparse(const vcl_array *mask) {
    enum { SAMPLES = 16, SAMPLE_BYTES = 128 };
    const char *bytes = plain_bytes(mask);
    int64_t gap = vcl_array_size(mask) / SAMPLES, found = 0;
    for (int i = 0; bytes && gap >= SAMPLE_BYTES && i < SAMPLES; i++)
        for (int k = 0; k < SAMPLE_BYTES; k++)
            found += bytes[i * gap + k];
    return bytes && gap >= SAMPLE_BYTES && found * SPARSE < (int64_t)SAMPLES * SAMPLE_BYTES;
}

/* Lists a few true elements at once, without tasks. Leaves `result` without a base if there turn
 * out to be more. */
static vcl_status nonzero_sparse(const vcl_array *mask, vcl_array *result) {
    enum { LONGEST = 4 << 20, LEEWAY = 16 };
    static int64_t positions[VCL_SMALL]; /* The lock guards it. */
    int64_t size = vcl_array_size(mask), count = 0;
    const char *bytes = size <= LONGEST ? plain_bytes(mask) : NULL;
    vcl_array_begin(result, VCL_INT64, mask->pin);
    if (!bytes)
        return VCL_OK;
    for (const char *next = bytes; (next = memchr(next, 1, (size_t)(bytes + size - next)));
         next++) {
        if (count == VCL_SMALL || count > LEEWAY + (next - bytes) / SPARSE)
            return VCL_OK;
        positions[count++] = next - bytes;
    }
    char *data;
    line_of(count, &result->layout);
    VCL_TRY(vcl_array_allocate_host(result, &data));
    memcpy(data, positions, (size_t)count * sizeof *positions);
    return VCL_OK;
}

/* Computes a total and the mask beneath it in one pass, and releases the total. */
static vcl_status take_count(vcl_array *total, const vcl_array *mask, int64_t *count) {
    vcl_scalar value;
    vcl_node *nodes[] = {mask->base->node, total->base ? total->base->node : NULL};
    vcl_status status = vcl_evaluate(nodes, total->base ? 2 : 1);
    if (status == VCL_OK)
        status = vcl_evaluate_element(total, &value);
    if (status == VCL_OK)
        *count = value.i64;
    vcl_array_release(total);
    return status;
}

static vcl_status count_and_list(const vcl_work *work, const vcl_array *mask, vcl_array *result) {
    int64_t count;
    vcl_array total;
    VCL_TRY(vcl_reduce(VCL_REDUCE_SUM, mask, vcl_axes_all(mask->layout.ndim), NULL, false, &total));
    VCL_TRY(take_count(&total, mask, &count));
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_nonzero_kind, 0, VCL_INT64);
    line_of(count == 0 ? 0 : vcl_array_size(mask), &sketch.domain);
    if (count == 0)
        return vcl_create_empty(&sketch.domain, VCL_INT64, work->pin, result);
    sketch.size = count;
    vcl_layout *elements = &vcl_sketch_add(&sketch, mask, VCL_BOOL)->layout;
    line_of(vcl_array_size(mask), elements);
    elements->offset = mask->layout.offset;
    VCL_TRY(vcl_record(work, &sketch, result));
    line_of(count, &result->layout);
    return VCL_OK;
}

/* If another thread's write may have come between the count and the listing, a copy is listed. */
static vcl_status nonzero_by_task(const vcl_work *work, const vcl_array *mask, vcl_array *result) {
    uint64_t writes = mask->base->writes;
    VCL_TRY(count_and_list(work, mask, result));
    if (mask->base->writes == writes)
        return VCL_OK;
    vcl_array plain, copy;
    vcl_array_release(result);
    vcl_array_move(&plain, mask);
    plain.is_scalar = false;
    VCL_TRY(vcl_copy_array(&plain, VCL_BOOL, VCL_ORDER_C, &copy));
    vcl_status status = count_and_list(work, &copy, result);
    vcl_array_release(&copy);
    return status;
}

vcl_status vcl_flat_nonzero(const vcl_array *array, vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &array, 1));
    int64_t size = vcl_array_size(array);
    if (size == 0 || (work.allows_shortcut && size <= VCL_SMALL && vcl_array_readable(array)))
        return nonzero_small(array, result);
    if (work.allows_shortcut) {
        VCL_TRY(nonzero_sparse(array, result));
        if (result->base)
            return VCL_OK;
    }
    vcl_array mask;
    VCL_TRY(vcl_as_contiguous(array, VCL_BOOL, &mask));
    vcl_status status = nonzero_by_task(&work, &mask, result);
    vcl_array_release(&mask);
    return status;
}

/* Unless the mask has been written since its base's count was `writes`. */
static void remember(const vcl_array *mask, uint64_t writes, const vcl_array *positions) {
    vcl_base *base = mask->base;
    if (!base || base->writes != writes || vcl_node_is_shared(base->node) ||
        vcl_array_size(mask) <= VCL_SMALL / 8)
        return;
    vcl_base_forget_selection(base);
    base->selection = vcl_alloc(sizeof *base->selection); /* If this fails, only time is lost. */
    if (base->selection) {
        vcl_layout_copy(&base->selection->mask, &mask->layout);
        vcl_array_alias(&base->selection->positions, positions);
    }
}

vcl_status vcl_mask_positions(const vcl_array *mask, vcl_array *result) {
    vcl_base *base = mask->base;
    vcl_selection *known = base ? base->selection : NULL;
    if (known && vcl_layout_same_shape(&known->mask, &mask->layout) &&
        vcl_layout_same_elements(&known->mask, &mask->layout)) {
        vcl_array_alias(result, &known->positions);
        result->pin = mask->pin;
        return VCL_OK;
    }
    uint64_t writes = base ? base->writes : 0;
    VCL_TRY(vcl_flat_nonzero(mask, result));
    result->is_readonly = true;
    remember(mask, writes, result);
    return VCL_OK;
}

/* Between a mask, and the one that a pending listing reads. */
static vcl_status count_differences(const vcl_array *mask, const vcl_recipe *listing,
                                    int64_t *count) {
    vcl_layout dense;
    vcl_layout_copy(&dense, &mask->layout);
    vcl_layout_pack(&dense);
    vcl_node *node = vcl_node_new(VCL_RECIPE_MAP, VCL_BOOL, &dense, 0, 2);
    vcl_array unequal;
    vcl_array_begin(&unequal, VCL_BOOL, mask->pin);
    vcl_layout_copy(&unequal.layout, &dense);
    VCL_TRY(vcl_array_own(&unequal, node));
    vcl_node_connect(node, 0, mask->base->node, VCL_BOOL, &mask->layout);
    dense.offset = listing->operands[0].offset;
    vcl_node_connect(node, 1, listing->operands[0].node, VCL_BOOL, &dense);
    node->recipe->op = VCL_OP_NOT_EQUAL;
    node->recipe->computed = VCL_BOOL;
    node->recipe->target = listing->target;
    vcl_record_estimate(node->recipe);
    vcl_array total;
    vcl_status status =
        vcl_reduce(VCL_REDUCE_SUM, &unequal, vcl_axes_all(dense.ndim), NULL, false, &total);
    vcl_array_release(&unequal); /* So that it is not stored. */
    VCL_TRY(status);
    return take_count(&total, mask, count);
}

vcl_status vcl_mask_adopt_positions(const vcl_array *mask, vcl_node *positions) {
    const vcl_recipe *listing = positions->recipe;
    if (!mask->base || mask->base->selection || !vcl_layout_is_contiguous(&mask->layout) ||
        !listing || listing->called != &vcl_nonzero_kind || positions->owner ||
        listing->shape[0] != vcl_array_size(mask) ||
        (mask->pin && mask->pin != listing->target.device))
        return VCL_OK;
    vcl_array list;
    vcl_array_begin(&list, VCL_INT64, mask->pin);
    line_of(positions->size, &list.layout);
    list.is_readonly = true;
    VCL_TRY(vcl_array_own(&list, vcl_node_retain(positions)));
    uint64_t writes = mask->base->writes;
    int64_t differences;
    vcl_status status = count_differences(mask, listing, &differences);
    if (status == VCL_OK && differences == 0)
        remember(mask, writes, &list);
    vcl_array_release(&list);
    return status;
}

vcl_status vcl_search_sorted(const vcl_array *sorted, const vcl_array *values, bool right,
                             vcl_array *result) {
    if (sorted->layout.ndim != 1)
        return vcl_fail(VCL_VALUE_ERROR, "searchsorted needs a 1-D array, not one of shape %s",
                        vcl_layout_describe(&sorted->layout).text);
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){sorted, values}, 2));
    vcl_array length, table;
    vcl_weak_integer(vcl_array_size(sorted), &length);
    vcl_status status;
    if (vcl_array_size(sorted) == 0 || vcl_array_size(values) == 0) {
        status = vcl_create_full(&values->layout, &length, VCL_INT64, work.pin, result);
    } else {
        vcl_sketch sketch;
        vcl_sketch_begin(&sketch, VCL_RECIPE_SEARCH, right, VCL_INT64);
        sketch.computed = vcl_dtype_promote(sorted->dtype, values->dtype);
        vcl_layout_copy(&sketch.domain, &values->layout);
        vcl_layout_pack(&sketch.domain);
        VCL_TRY(vcl_as_contiguous(sorted, sketch.computed, &table));
        vcl_layout start = {.offset = table.layout.offset};
        vcl_layout_stretch(&start, &sketch.domain,
                           &vcl_sketch_add(&sketch, &table, sketch.computed)->layout);
        vcl_sketch_add(&sketch, values, sketch.computed);
        vcl_sketch_add(&sketch, &length, VCL_INT64);
        status = vcl_record(&work, &sketch, result);
        vcl_array_release(&table);
    }
    result->is_scalar = values->layout.ndim == 0;
    return status;
}

vcl_status vcl_sort(const vcl_array *array, bool positions, bool is_stable, vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &array, 1));
    vcl_dtype dtype = positions ? VCL_INT64 : array->dtype;
    vcl_layout layout;
    vcl_layout_copy(&layout, &array->layout);
    vcl_layout_pack(&layout);
    if (layout.ndim == 0)
        return vcl_fail(VCL_VALUE_ERROR, "an array with no dimensions cannot be sorted");
    if (vcl_array_size(array) == 0)
        return vcl_create_empty(&layout, dtype, work.pin, result);
    VCL_TRY(vcl_layout_check_size(&layout, vcl_dtype_size(dtype)));
    vcl_array dense;
    VCL_TRY(vcl_as_contiguous(array, array->dtype, &dense));
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, positions ? &vcl_argsort_kind : &vcl_sort_kind, is_stable,
                          dtype);
    int64_t length = layout.shape[layout.ndim - 1];
    line_of(vcl_array_size(array) / length, &sketch.domain);
    vcl_layout_append(&sketch.domain, length, 1);
    sketch.domain.strides[0] = length;
    vcl_layout *rows = &vcl_sketch_add(&sketch, &dense, dense.dtype)->layout;
    vcl_layout_copy(rows, &sketch.domain);
    rows->offset = dense.layout.offset;
    vcl_status status = vcl_record(&work, &sketch, result);
    vcl_layout_copy(&result->layout, &layout);
    vcl_array_release(&dense);
    return status;
}
