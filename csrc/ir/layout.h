/* Shapes and strides: where the elements of an N-dimensional view lie in flat memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

enum { VCL_MAX_DIMS = 32 };

/* A set of axes, one bit each. */
typedef uint32_t vcl_axes;

static inline bool vcl_axes_has(vcl_axes axes, int axis) {
    return (axes >> axis) & 1U;
}

static inline vcl_axes vcl_axes_all(int ndim) {
    return (vcl_axes)((UINT64_C(1) << ndim) - 1);
}

/* The offset and strides count elements, not bytes. */
typedef struct {
    int ndim;
    int64_t offset;
    int64_t shape[VCL_MAX_DIMS];
    int64_t strides[VCL_MAX_DIMS];
} vcl_layout;

static inline int64_t vcl_layout_size(const vcl_layout *layout) {
    int64_t size = 1;
    for (int axis = 0; axis < layout->ndim; axis++)
        size *= layout->shape[axis];
    return size;
}

/* Copies the axes in use; assignment would copy all VCL_MAX_DIMS. */
static inline void vcl_layout_copy(vcl_layout *to, const vcl_layout *from) {
    to->ndim = from->ndim;
    to->offset = from->offset;
    for (int axis = 0; axis < from->ndim; axis++) {
        to->shape[axis] = from->shape[axis];
        to->strides[axis] = from->strides[axis];
    }
}

static inline bool vcl_layout_same_shape(const vcl_layout *a, const vcl_layout *b) {
    if (a->ndim != b->ndim)
        return false;
    for (int axis = 0; axis < a->ndim; axis++)
        if (a->shape[axis] != b->shape[axis])
            return false;
    return true;
}

/* Whether the elements follow each other in C order. */
static inline bool vcl_layout_is_contiguous(const vcl_layout *layout) {
    int64_t expected = 1;
    for (int axis = layout->ndim - 1; axis >= 0; axis--) {
        if (layout->shape[axis] != 1 && layout->strides[axis] != expected)
            return false;
        expected *= layout->shape[axis];
    }
    return true;
}

/* Fails if an array may not have this many dimensions. */
vcl_status vcl_layout_check_ndim(int64_t ndim);
/* Fails if a dimension is negative, or the bytes of so many elements cannot be counted. */
vcl_status vcl_layout_check_size(const vcl_layout *layout, int item_size);

/* Gives the shape dense strides and offset 0: in C order, or in the memory order of `models`,
 * which have the same shape. Where models disagree C order wins, as in NumPy. */
void vcl_layout_pack(vcl_layout *layout);
void vcl_layout_pack_like(vcl_layout *layout, const vcl_layout *const *models, int count);

/* Lists the axes from the largest stride to the smallest. */
void vcl_layout_sort_axes(const vcl_layout *layout, int *order);
/* Whether the elements fill a range without gaps or repeats, with no stride negative. */
bool vcl_layout_is_dense(const vcl_layout *layout);
/* The lowest and highest element of a layout that is not empty. */
void vcl_layout_span(const vcl_layout *layout, int64_t *low, int64_t *high);
/* Whether two layouts of one shape name the same elements at every index. */
bool vcl_layout_same_elements(const vcl_layout *a, const vcl_layout *b);

/* Grows the shape of `shape` to take in that of `other`; false if they do not broadcast. */
bool vcl_layout_broadcast_shape(vcl_layout *shape, const vcl_layout *other);
/* Stretches `from` to the shape of `shape`; false if it cannot be. Surplus leading axes of one
 * element are dropped, as assignment does. */
bool vcl_layout_stretch(const vcl_layout *from, const vcl_layout *shape, vcl_layout *stretched);
/* Finds strides that give the elements of `from`, in C order, the shape of `to`; false if there
 * are none. The sizes are equal. */
bool vcl_layout_reshape(const vcl_layout *from, vcl_layout *to);

/* Keeps `length` elements of an axis, from `start`. */
static inline void vcl_layout_narrow(vcl_layout *layout, int axis, int64_t start, int64_t length) {
    layout->offset += start * layout->strides[axis];
    layout->shape[axis] = length;
}

static inline void vcl_layout_append(vcl_layout *layout, int64_t length, int64_t stride) {
    layout->shape[layout->ndim] = length;
    layout->strides[layout->ndim++] = stride;
}

/* There must be room for the new axis, which has one element. */
void vcl_layout_insert_axis(vcl_layout *layout, int axis);
void vcl_layout_remove_axes(vcl_layout *layout, vcl_axes axes);
void vcl_layout_swap_axes(vcl_layout *layout, int a, int b);
void vcl_layout_reverse_axes(vcl_layout *layout);

/* A shape as Python prints it, for messages: `vcl_layout_describe(&layout).text`. */
typedef struct {
    char text[VCL_MAX_DIMS * 22 + 4];
} vcl_shape_text;
vcl_shape_text vcl_layout_describe(const vcl_layout *layout);
