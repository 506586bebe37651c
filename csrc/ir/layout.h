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
