#include "routines/join.h"

#include "backends/host/host.h"
#include "engine/record.h"
#include "routines/create.h"
#include "routines/elementwise.h"
#include "routines/order.h"

static vcl_status joined_shape(const vcl_array *const *arrays, int count, int axis,
                               vcl_layout *shape) {
    vcl_layout_copy(shape, &arrays[0]->layout);
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        const vcl_layout *piece = &arrays[i]->layout;
        if (piece->ndim == shape->ndim)
            shape->shape[axis] = piece->shape[axis];
        if (!vcl_layout_same_shape(shape, piece))
            return vcl_fail(VCL_VALUE_ERROR,
                            "cannot concatenate along axis %d: array 0 has shape %s and array %d "
                            "has shape %s",
                            axis, vcl_layout_describe(&arrays[0]->layout).text, i,
                            vcl_layout_describe(piece).text);
        if (__builtin_add_overflow(length, piece->shape[axis], &length))
            return vcl_fail(VCL_VALUE_ERROR, "the concatenated array is too big to address");
    }
    shape->shape[axis] = length;
    return VCL_OK;
}

static vcl_status copy_pieces(const vcl_work *work, const vcl_array *const *arrays, int count,
                              int axis, const vcl_array *result) {
    vcl_array window;
    vcl_array_move(&window, result);
    window.layout.shape[axis] = 0;
    for (int i = 0; i < count; i++) {
        vcl_layout_narrow(&window.layout, axis, window.layout.shape[axis],
                          arrays[i]->layout.shape[axis]);
        const vcl_layout *piece = &arrays[i]->layout;
        int64_t size = vcl_layout_size(piece);
        const char *from = size ? vcl_array_readable(arrays[i]) : NULL;
        char *to = from && work->allows_shortcut ? vcl_array_writable(&window) : NULL;
        if (to && size <= VCL_SMALL && arrays[i]->dtype == window.dtype)
            vcl_host_copy(to, window.layout.strides, from, piece->strides, piece->shape,
                          piece->ndim, vcl_dtype_size(window.dtype));
        else
            VCL_TRY(vcl_assign(&window, arrays[i]));
    }
    return VCL_OK;
}

/* The result has the memory order of `model`, or if that is NULL, of the pieces. */
static vcl_status join(const vcl_array *const *arrays, int count, int axis, const vcl_layout *model,
                       vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, arrays, count));
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_CONCAT, 0, vcl_common_dtype(arrays, count));
    sketch.axis = axis;
    VCL_TRY(joined_shape(arrays, count, axis, &sketch.domain));
    VCL_TRY(vcl_layout_check_size(&sketch.domain, vcl_dtype_size(sketch.dtype)));
    vcl_axis_order order;
    if (model)
        vcl_order_of_copy(model, &order);
    else
        vcl_order_of_join(arrays, count, &order);
    vcl_order_pack(&sketch.domain, &order);

    if (count > VCL_MAX_INPUTS || vcl_layout_size(&sketch.domain) <= VCL_SMALL) {
        VCL_TRY(vcl_create_empty(&sketch.domain, sketch.dtype, work.pin, result));
        vcl_status status = copy_pieces(&work, arrays, count, axis, result);
        if (status != VCL_OK)
            vcl_array_release(result);
        return status;
    }
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        int64_t length = arrays[i]->layout.shape[axis];
        if (length == 0)
            continue;
        vcl_input *input = vcl_sketch_add(&sketch, arrays[i], sketch.dtype);
        input->start = start;
        input->layout.offset -= start * input->layout.strides[axis];
        start += length;
    }
    if (sketch.count == 1)
        sketch.kind = VCL_RECIPE_COPY;
    return vcl_record(&work, &sketch, result);
}

vcl_status vcl_concat(const vcl_array *const *arrays, int count, int axis, vcl_array *result) {
    return join(arrays, count, axis, NULL, result);
}

vcl_status vcl_roll(const vcl_array *array, int64_t shift, int axis, vcl_array *result) {
    int64_t length = array->layout.shape[axis];
    int64_t moved = length ? (shift % length + length) % length : 0;
    vcl_array tail, head;
    vcl_array_move(&tail, array);
    vcl_array_move(&head, array);
    vcl_layout_narrow(&tail.layout, axis, length - moved, moved);
    vcl_layout_narrow(&head.layout, axis, 0, length - moved);
    return join((const vcl_array *[]){&tail, &head}, 2, axis, &array->layout, result);
}
