#include "routines/views.h"

#include <inttypes.h>

#include "routines/truth.h"

vcl_status vcl_view(const vcl_array *array, vcl_array *result) {
    if (!array->is_scalar) {
        vcl_array_alias(result, array);
        return VCL_OK;
    }
    vcl_array plain;
    vcl_array_move(&plain, array);
    plain.is_scalar = false;
    return vcl_copy_array(&plain, array->dtype, VCL_ORDER_C, result);
}

vcl_status vcl_view_check_bounds(const vcl_array *view) {
    const vcl_layout *layout = &view->layout;
    int item_size = vcl_dtype_size(view->dtype);
    VCL_TRY(vcl_layout_check_size(layout, item_size));
    int64_t limit = vcl_node_bytes(view->base->node) / item_size;
    int64_t low = layout->offset, high = layout->offset;
    bool overflows = false;
    for (int axis = 0; axis < layout->ndim; axis++) {
        int64_t reach, *end = layout->strides[axis] < 0 ? &low : &high;
        overflows |= __builtin_mul_overflow(layout->shape[axis] - 1, layout->strides[axis], &reach);
        overflows |= __builtin_add_overflow(*end, reach, end);
    }
    if (vcl_layout_size(layout) > 0 && (overflows || low < 0 || high >= limit))
        return vcl_fail(VCL_VALUE_ERROR,
                        "a view of shape %s with these strides would reach "
                        "outside its array's %" PRId64 " elements",
                        vcl_layout_describe(layout).text, limit);
    return VCL_OK;
}

vcl_status vcl_view_stretch_layout(const vcl_layout *from, const vcl_layout *shape,
                                   vcl_layout *stretched) {
    if (from->ndim > shape->ndim || !vcl_layout_stretch(from, shape, stretched))
        return vcl_fail(VCL_VALUE_ERROR, "could not broadcast shape %s to shape %s",
                        vcl_layout_describe(from).text, vcl_layout_describe(shape).text);
    return VCL_OK;
}

vcl_status vcl_view_broadcast(const vcl_array *array, const vcl_layout *shape, vcl_array *result) {
    vcl_layout stretched;
    VCL_TRY(vcl_layout_check_size(shape, vcl_dtype_size(array->dtype)));
    VCL_TRY(vcl_view_stretch_layout(&array->layout, shape, &stretched));
    VCL_TRY(vcl_view(array, result));
    stretched.offset = result->layout.offset;
    vcl_layout_copy(&result->layout, &stretched);
    result->is_readonly = true;
    return VCL_OK;
}

static vcl_status complete_shape(const vcl_array *array, const vcl_layout *asked,
                                 vcl_layout *shape) {
    int unknown = -1;
    shape->ndim = asked->ndim;
    for (int axis = 0; axis < asked->ndim; axis++) {
        if (asked->shape[axis] < 0 && unknown >= 0)
            return vcl_fail(VCL_VALUE_ERROR, "can only specify one unknown dimension, not %s",
                            vcl_layout_describe(asked).text);
        unknown = asked->shape[axis] < 0 ? axis : unknown;
        shape->shape[axis] = asked->shape[axis] < 0 ? 1 : asked->shape[axis];
    }
    VCL_TRY(vcl_layout_check_size(shape, vcl_dtype_size(array->dtype)));
    int64_t size = vcl_array_size(array), known = vcl_layout_size(shape);
    if (unknown >= 0 ? known == 0 || size % known != 0 : known != size)
        return vcl_fail(VCL_VALUE_ERROR, "cannot reshape an array of shape %s into shape %s",
                        vcl_layout_describe(&array->layout).text, vcl_layout_describe(asked).text);
    if (unknown >= 0)
        shape->shape[unknown] = size / known;
    return VCL_OK;
}

static bool reshape_in_order(const vcl_layout *from, vcl_order order, vcl_layout *to) {
    if (order != VCL_ORDER_F)
        return vcl_layout_reshape(from, to);
    vcl_layout reversed;
    vcl_layout_copy(&reversed, from);
    vcl_layout_reverse_axes(&reversed);
    vcl_layout_pack(to);
    vcl_layout_reverse_axes(to);
    bool found = vcl_layout_reshape(&reversed, to);
    vcl_layout_reverse_axes(to);
    return found;
}

vcl_status vcl_view_reshape(const vcl_array *array, const vcl_layout *shape, vcl_order order,
                            vcl_copy_mode copy, vcl_array *result) {
    vcl_layout reshaped;
    VCL_TRY(complete_shape(array, shape, &reshaped));
    if (array->is_scalar ||
        (copy != VCL_COPY_ALWAYS && reshape_in_order(&array->layout, order, &reshaped)))
        VCL_TRY(vcl_view(array, result));
    else if (copy == VCL_COPY_NEVER)
        return vcl_fail(
            VCL_VALUE_ERROR, "cannot reshape this view of shape %s into %s without a copy",
            vcl_layout_describe(&array->layout).text, vcl_layout_describe(&reshaped).text);
    else
        VCL_TRY(vcl_copy_array(array, array->dtype, order, result));
    reshape_in_order(&result->layout, order, &reshaped);
    vcl_layout_copy(&result->layout, &reshaped);
    return VCL_OK;
}

/* Restates a count of elements of one size in elements of another; false if it is not whole. */
static bool rescale(int64_t *count, int from_size, int to_size) {
    int64_t bytes = *count * from_size;
    *count = bytes / to_size;
    return bytes % to_size == 0;
}

vcl_status vcl_view_reinterpret(const vcl_array *array, vcl_dtype dtype, vcl_array *result) {
    int from_size = vcl_dtype_size(array->dtype), to_size = vcl_dtype_size(dtype);
    if (dtype != VCL_BOOL)
        VCL_TRY(vcl_truth_expose(array));
    VCL_TRY(vcl_view(array, result));
    result->dtype = dtype;
    result->is_scalar = array->is_scalar;
    if (from_size == to_size)
        return VCL_OK;
    vcl_layout *layout = &result->layout;
    int last = layout->ndim - 1;
    bool fits =
        last >= 0 &&
        (layout->shape[last] == 1 || layout->strides[last] == 1 || vcl_layout_size(layout) == 0) &&
        rescale(&layout->shape[last], from_size, to_size) &&
        rescale(&layout->offset, from_size, to_size);
    for (int axis = 0; fits && axis < last; axis++)
        fits = rescale(&layout->strides[axis], from_size, to_size) || layout->shape[axis] == 1;
    if (fits) {
        layout->strides[last] = 1;
        return VCL_OK;
    }
    vcl_array_release(result);
    return vcl_fail(VCL_VALUE_ERROR,
                    "cannot view %s of shape %s as %s: the last axis must be contiguous, and start "
                    "and end on whole elements",
                    vcl_dtypes[array->dtype].name, vcl_layout_describe(&array->layout).text,
                    vcl_dtypes[dtype].name);
}

vcl_status vcl_view_part(const vcl_array *array, int part, vcl_array *result) {
    if (array->is_scalar)
        return vcl_map(part ? VCL_OP_IMAG : VCL_OP_REAL, &array, NULL, result);
    vcl_array_alias(result, array);
    result->dtype = vcl_dtype_real(array->dtype);
    result->layout.offset = 2 * array->layout.offset + part;
    for (int axis = 0; axis < array->layout.ndim; axis++)
        result->layout.strides[axis] *= 2;
    return VCL_OK;
}
