#include "routines/picks.h"

#include <inttypes.h>

#include "base/numeric.h"
#include "engine/record.h"
#include "routines/elementwise.h"
#include "routines/order.h"
#include "routines/reduce.h"
#include "routines/search.h"

/* Pending indices take no memory, but the call has to visit each. These would fill 8 TiB. */
static const int64_t MOST_INDICES = INT64_C(1) << 40;

static vcl_status update(vcl_op op, vcl_array *array, int64_t number) {
    vcl_array other;
    vcl_weak_integer(number, &other);
    return vcl_map_update(op, array, &other);
}

static vcl_status scale(vcl_array *indices, int64_t stride) {
    return stride == 1 ? VCL_OK : update(VCL_OP_MULTIPLY, indices, stride);
}

/* Adds `term` to `total`, and releases it. */
static vcl_status accumulate(vcl_array *total, vcl_array *term, bool is_first) {
    if (is_first) {
        vcl_array_move(total, term);
        return VCL_OK;
    }
    vcl_status status = vcl_map_update(VCL_OP_ADD, total, term);
    vcl_array_release(term);
    return status;
}

/* index + length where index is negative; the sign bit, spread, selects without a division. */
static vcl_status wrap_negative(vcl_array *index, int64_t length) {
    vcl_array correction;
    vcl_array_alias(&correction, index);
    vcl_status status = update(VCL_OP_RIGHT_SHIFT, &correction, 63);
    if (status == VCL_OK)
        status = update(VCL_OP_BITWISE_AND, &correction, length);
    if (status == VCL_OK)
        return accumulate(index, &correction, false);
    vcl_array_release(index);
    return status;
}

/* The extremes of int64 indices, with 0 and -1 taken in so that none at all are in bounds. */
static vcl_status find_range(const vcl_array *indices, int64_t *least, int64_t *most) {
    int64_t size = vcl_array_size(indices), low = 0, high = -1;
    const int64_t *values = (const int64_t *)vcl_array_readable(indices);
    if (size > 0 && (size > VCL_SMALL || !values || !vcl_layout_is_contiguous(&indices->layout)))
        return vcl_reduce_range(indices, least, most);
    for (int64_t i = 0; i < size; i++) {
        low = vcl_min(low, values[i]);
        high = vcl_max(high, values[i]);
    }
    *least = low;
    *most = high;
    return VCL_OK;
}

static vcl_status integer_offsets(const vcl_layout *view, const vcl_array *index, int axis,
                                  vcl_array *offsets) {
    int64_t length = view->shape[axis], least, most;
    if (vcl_array_size(index) > MOST_INDICES)
        return vcl_fail(VCL_MEMORY_ERROR, "%" PRId64 " indices are too many to check or to store",
                        vcl_array_size(index));
    if (index->dtype == VCL_INT64)
        vcl_array_alias(offsets, index);
    else
        VCL_TRY(vcl_copy_array(index, VCL_INT64, VCL_ORDER_UFUNC, offsets));
    vcl_status status = find_range(offsets, &least, &most);
    if (status == VCL_OK && (least < -length || most >= length))
        status = vcl_fail(VCL_INDEX_ERROR,
                          "index %" PRId64 " is out of bounds for axis %d with size %" PRId64,
                          most >= length ? most : least, axis, length);
    if (status != VCL_OK) {
        vcl_array_release(offsets);
        return status;
    }
    if (least < 0)
        VCL_TRY(wrap_negative(offsets, length));
    return scale(offsets, view->strides[axis]);
}

vcl_status vcl_picks_check_mask(const vcl_array *view, const vcl_array *mask, int axis) {
    for (int i = 0; i < mask->layout.ndim; i++)
        if (mask->layout.shape[i] != view->layout.shape[axis + i] && mask->layout.shape[i] != 0)
            return vcl_fail(VCL_INDEX_ERROR,
                            "boolean index of shape %s did not match indexed array of shape %s "
                            "along axis %d",
                            vcl_layout_describe(&mask->layout).text,
                            vcl_layout_describe(&view->layout).text, axis + i);
    return VCL_OK;
}

/* Position p lies at p * (last stride), corrected for each axis that does not follow on from the
 * next in memory; so a dense view needs no division. */
static vcl_status mask_offsets(const vcl_array *view, const vcl_array *mask, int first,
                               vcl_array *offsets) {
    VCL_TRY(vcl_picks_check_mask(view, mask, first));
    vcl_array positions;
    VCL_TRY(vcl_mask_positions(mask, &positions));
    const int64_t *shape = view->layout.shape, *strides = view->layout.strides;
    int last = first + mask->layout.ndim - 1;
    vcl_array_alias(offsets, &positions);
    vcl_status status = scale(offsets, strides[last]);
    int64_t block = 1;
    for (int axis = last - 1; axis >= first && status == VCL_OK; axis--) {
        int64_t jump = strides[axis] - strides[axis + 1] * shape[axis + 1];
        block *= shape[axis + 1];
        if (jump == 0)
            continue;
        vcl_array term;
        vcl_array_alias(&term, &positions);
        status = update(VCL_OP_FLOOR_DIVIDE, &term, block);
        if (status == VCL_OK)
            status = scale(&term, jump);
        if (status == VCL_OK)
            status = accumulate(offsets, &term, false);
    }
    vcl_array_release(&positions);
    if (status != VCL_OK)
        vcl_array_release(offsets);
    return status;
}

static vcl_status add_offsets(const vcl_array *view, const vcl_picks *picks, int i,
                              vcl_array *total) {
    const vcl_array *index = picks->indices[i];
    vcl_array term;
    VCL_TRY(index->dtype == VCL_BOOL
                ? mask_offsets(view, index, picks->axes[i], &term)
                : integer_offsets(&view->layout, index, picks->axes[i], &term));
    vcl_layout shape;
    vcl_layout_copy(&shape, &term.layout);
    if (i == 0 || vcl_layout_broadcast_shape(&shape, &total->layout))
        return accumulate(total, &term, i == 0);
    vcl_array_release(&term);
    return vcl_fail(VCL_INDEX_ERROR,
                    "shape mismatch: indexing arrays could not be broadcast together with shapes "
                    "%s %s",
                    vcl_layout_describe(&total->layout).text,
                    vcl_layout_describe(&term.layout).text);
}

static void append_axes(vcl_picked *picked, const vcl_layout *from, int begin, int end) {
    for (int axis = begin; axis < end; axis++) {
        int64_t length = from->shape[axis], stride = from->strides[axis];
        vcl_layout_append(&picked->domain, length, 0);
        vcl_layout_append(&picked->view_layout, length, from == &picked->rest ? stride : 0);
        vcl_layout_append(&picked->offsets_layout, length, from == &picked->rest ? 0 : stride);
    }
}

static vcl_status lay_out(const vcl_array *view, int position, vcl_picked *picked) {
    const vcl_layout *offsets = &picked->offsets.layout;
    if (picked->rest.ndim + offsets->ndim > VCL_MAX_DIMS)
        return vcl_fail(VCL_INDEX_ERROR, "the result would have more than %d dimensions",
                        VCL_MAX_DIMS);
    picked->domain.ndim = picked->view_layout.ndim = picked->offsets_layout.ndim = 0;
    picked->view_layout.offset = view->layout.offset;
    picked->offsets_layout.offset = offsets->offset;
    append_axes(picked, &picked->rest, 0, position);
    append_axes(picked, offsets, 0, offsets->ndim);
    append_axes(picked, &picked->rest, position, picked->rest.ndim);
    VCL_TRY(vcl_layout_check_size(&picked->domain, vcl_dtype_size(view->dtype)));
    vcl_layout_pack(&picked->domain);
    return VCL_OK;
}

vcl_status vcl_picks_resolve(const vcl_array *view, const vcl_picks *picks, vcl_picked *picked) {
    vcl_axes axes = 0;
    vcl_status status = VCL_OK;
    picked->offsets.base = NULL;
    for (int i = 0; i < picks->count && status == VCL_OK; i++) {
        const vcl_array *index = picks->indices[i];
        axes |= vcl_axes_all(index->dtype == VCL_BOOL ? index->layout.ndim : 1) << picks->axes[i];
        status = add_offsets(view, picks, i, &picked->offsets);
    }
    picked->are_distinct = picks->count == 1 && picks->indices[0]->dtype == VCL_BOOL;
    vcl_layout_copy(&picked->rest, &view->layout);
    vcl_layout_remove_axes(&picked->rest, axes);
    if (status == VCL_OK)
        status = lay_out(view, picks->position, picked);
    if (status != VCL_OK)
        vcl_array_release(&picked->offsets);
    return status;
}

/* Not inlined, because the models are large and evaluation needs the stack. */
__attribute__((noinline)) static void order_indices(const vcl_picks *picks, const vcl_layout *shape,
                                                    vcl_axis_order *order) {
    vcl_layout stretched[VCL_MAX_DIMS];
    const vcl_layout *models[VCL_MAX_DIMS];
    int count = 0;
    for (int i = 0; i < picks->count && shape->ndim > 1; i++) {
        if (picks->indices[i]->dtype == VCL_BOOL) /* It stands for vectors, which have no say. */
            continue;
        vcl_layout_stretch(&picks->indices[i]->layout, shape, &stretched[count]);
        models[count] = &stretched[count];
        count++;
    }
    vcl_order_of_ufunc(models, count, shape->ndim, order);
}

void vcl_picks_order(const vcl_picks *picks, vcl_picked *picked) {
    if (picks->in_c_order || picked->domain.ndim < 2)
        return;
    int count = picked->offsets.layout.ndim, position = picks->position;
    vcl_axis_order order, rest;
    if (vcl_layout_size(&picked->rest) == 1)
        order_indices(picks, &picked->offsets.layout, &order);
    else
        vcl_order_of_ufunc(NULL, 0, count, &order);
    vcl_order_of_copy(&picked->rest, &rest);
    for (int i = 0; i < count; i++)
        order.axes[i] += position;
    for (int i = 0; i < picked->rest.ndim; i++)
        order.axes[count + i] = rest.axes[i] + (rest.axes[i] < position ? 0 : count);
    vcl_order_pack(&picked->domain, &order);
}
