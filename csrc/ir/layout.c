#include "ir/layout.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numeric.h"

vcl_status vcl_layout_check_ndim(int64_t ndim) {
    if (ndim > VCL_MAX_DIMS)
        return vcl_fail(VCL_VALUE_ERROR, "an array has at most %d dimensions, not %" PRId64,
                        VCL_MAX_DIMS, ndim);
    return VCL_OK;
}

vcl_status vcl_layout_check_size(const vcl_layout *layout, int item_size) {
    int64_t bytes = item_size;
    for (int axis = 0; axis < layout->ndim; axis++) {
        if (layout->shape[axis] < 0)
            return vcl_fail(VCL_VALUE_ERROR, "negative dimensions are not allowed: %s",
                            vcl_layout_describe(layout).text);
        /* An empty axis does not excuse the others, whose product is a stride. */
        if (__builtin_mul_overflow(bytes, vcl_max(layout->shape[axis], 1), &bytes))
            return vcl_fail(VCL_VALUE_ERROR, "an array of shape %s is too big to address",
                            vcl_layout_describe(layout).text);
    }
    return VCL_OK;
}

void vcl_layout_pack(vcl_layout *layout) {
    int64_t stride = 1;
    layout->offset = 0;
    for (int axis = layout->ndim - 1; axis >= 0; axis--) {
        layout->strides[axis] = stride;
        stride *= vcl_max(layout->shape[axis], 1);
    }
}

/* 1 if every model with an opinion puts `a` outside `b`, -1 if any does not, and otherwise 0. */
static int opinion(const vcl_layout *const *models, int count, int a, int b) {
    int verdict = 0;
    for (int i = 0; i < count; i++) {
        const vcl_layout *model = models[i];
        if (!model->strides[a] || !model->strides[b] || model->shape[a] == 1 ||
            model->shape[b] == 1)
            continue;
        if (vcl_abs(model->strides[a]) <= vcl_abs(model->strides[b]))
            return -1;
        verdict = 1;
    }
    return verdict;
}

static void sort_axes(const vcl_layout *const *models, int count, int ndim, int *order) {
    for (int axis = 0; axis < ndim; axis++) {
        int place = axis;
        for (int other = axis - 1; other >= 0; other--) {
            int verdict = opinion(models, count, axis, order[other]);
            if (verdict < 0)
                break;
            if (verdict > 0)
                place = other;
        }
        for (int other = axis; other > place; other--)
            order[other] = order[other - 1];
        order[place] = axis;
    }
}

void vcl_layout_sort_axes(const vcl_layout *layout, int *order) {
    sort_axes(&layout, 1, layout->ndim, order);
}

void vcl_layout_pack_like(vcl_layout *layout, const vcl_layout *const *models, int count) {
    int order[VCL_MAX_DIMS], ndim = layout->ndim;
    sort_axes(models, count, ndim, order);
    int64_t stride = 1;
    layout->offset = 0;
    for (int i = ndim - 1; i >= 0; i--) {
        layout->strides[order[i]] = stride;
        stride *= vcl_max(layout->shape[order[i]], 1);
    }
}

bool vcl_layout_is_dense(const vcl_layout *layout) {
    if (vcl_layout_is_contiguous(layout))
        return true;
    vcl_layout packed;
    vcl_layout_copy(&packed, layout);
    vcl_layout_pack_like(&packed, &layout, 1);
    packed.offset = layout->offset;
    return vcl_layout_same_elements(&packed, layout);
}

void vcl_layout_span(const vcl_layout *layout, int64_t *low, int64_t *high) {
    *low = *high = layout->offset;
    for (int axis = 0; axis < layout->ndim; axis++) {
        int64_t reach = (layout->shape[axis] - 1) * layout->strides[axis];
        *(reach < 0 ? low : high) += reach;
    }
}

bool vcl_layout_same_elements(const vcl_layout *a, const vcl_layout *b) {
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != 1 && a->strides[axis] != b->strides[axis])
            return false;
    return a->offset == b->offset;
}

bool vcl_layout_broadcast_shape(vcl_layout *shape, const vcl_layout *other) {
    int missing = other->ndim - shape->ndim;
    if (missing > 0) {
        for (int axis = other->ndim - 1; axis >= 0; axis--)
            shape->shape[axis] = axis < missing ? 1 : shape->shape[axis - missing];
        shape->ndim = other->ndim;
    }
    int64_t *lengths = shape->shape + (shape->ndim - other->ndim);
    for (int axis = 0; axis < other->ndim; axis++) {
        if (lengths[axis] == 1)
            lengths[axis] = other->shape[axis];
        else if (other->shape[axis] != 1 && other->shape[axis] != lengths[axis])
            return false;
    }
    return true;
}

bool vcl_layout_stretch(const vcl_layout *from, const vcl_layout *shape, vcl_layout *stretched) {
    int added = shape->ndim - from->ndim;
    for (int axis = 0; axis < -added; axis++)
        if (from->shape[axis] != 1)
            return false;
    stretched->ndim = shape->ndim;
    stretched->offset = from->offset;
    for (int axis = 0; axis < shape->ndim; axis++) {
        int64_t length = axis < added ? 1 : from->shape[axis - added];
        if (length != 1 && length != shape->shape[axis])
            return false;
        stretched->shape[axis] = shape->shape[axis];
        stretched->strides[axis] = length == 1 ? 0 : from->strides[axis - added];
    }
    return true;
}

bool vcl_layout_reshape(const vcl_layout *from, vcl_layout *to) {
    if (vcl_layout_size(from) == 0 || vcl_layout_is_contiguous(from)) {
        vcl_layout_pack(to);
        to->offset = from->offset;
        return true;
    }
    /* From the inside out, cut each new axis from a run of evenly spaced elements, extending the
     * run over the next old axis when it is too short. */
    int64_t run = 1, stride = 1;
    int next = from->ndim - 1;
    for (int axis = to->ndim - 1; axis >= 0; axis--) {
        for (; run % to->shape[axis] != 0; next--) {
            if (from->shape[next] == 1)
                continue;
            if (run == 1)
                stride = from->strides[next];
            else if (from->strides[next] != run * stride)
                return false;
            run *= from->shape[next];
        }
        to->strides[axis] = stride;
        stride *= to->shape[axis];
        run /= to->shape[axis];
    }
    to->offset = from->offset;
    return true;
}

void vcl_layout_insert_axis(vcl_layout *layout, int axis) {
    vcl_layout_append(layout, 1, 0);
    for (int other = layout->ndim - 1; other > axis; other--)
        vcl_layout_swap_axes(layout, other, other - 1);
}

void vcl_layout_remove_axes(vcl_layout *layout, vcl_axes axes) {
    int ndim = layout->ndim;
    layout->ndim = 0;
    for (int axis = 0; axis < ndim; axis++)
        if (!vcl_axes_has(axes, axis))
            vcl_layout_append(layout, layout->shape[axis], layout->strides[axis]);
}

void vcl_layout_swap_axes(vcl_layout *layout, int a, int b) {
    int64_t length = layout->shape[a], stride = layout->strides[a];
    layout->shape[a] = layout->shape[b];
    layout->strides[a] = layout->strides[b];
    layout->shape[b] = length;
    layout->strides[b] = stride;
}

void vcl_layout_reverse_axes(vcl_layout *layout) {
    for (int axis = 0; axis < layout->ndim / 2; axis++)
        vcl_layout_swap_axes(layout, axis, layout->ndim - 1 - axis);
}

vcl_shape_text vcl_layout_describe(const vcl_layout *layout) {
    vcl_shape_text shape = {"("};
    size_t used = 1;
    for (int axis = 0; axis < layout->ndim; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? ", " : "", layout->shape[axis]);
    (void)snprintf(shape.text + used, sizeof shape.text - used, layout->ndim == 1 ? ",)" : ")");
    return shape;
}
