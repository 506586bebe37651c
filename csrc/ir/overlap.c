#include "ir/overlap.h"

#include "base/numeric.h"

typedef struct {
    int64_t start, length;
} byte_range;

/* The bytes reached, leaving out the axes that move by multiples of `period`, if it is not 0. */
static byte_range reach(vcl_footprint view, int64_t period) {
    const vcl_layout *layout = view.layout;
    byte_range range = {view.origin + layout->offset * view.item_size, view.item_size};
    for (int axis = 0; axis < layout->ndim; axis++) {
        int64_t stride = layout->strides[axis] * view.item_size;
        if (period && stride % period == 0)
            continue;
        int64_t distance = stride * (layout->shape[axis] - 1);
        range.start += vcl_min(distance, 0);
        range.length += vcl_abs(distance);
    }
    return range;
}

/* Whether the two keep to different parts of each period of one of a's strides. */
static bool interleave(vcl_footprint a, vcl_footprint b) {
    for (int axis = 0; axis < a.layout->ndim; axis++) {
        int64_t period = vcl_abs(a.layout->strides[axis]) * a.item_size;
        if (period <= a.item_size || a.layout->shape[axis] == 1)
            continue;
        byte_range first = reach(a, period), second = reach(b, period);
        int64_t gap = ((second.start - first.start) % period + period) % period;
        if (first.length <= gap && gap + second.length <= period)
            return true;
    }
    return false;
}

bool vcl_may_overlap(vcl_footprint a, vcl_footprint b) {
    byte_range first = reach(a, 0), second = reach(b, 0);
    if (first.start + first.length <= second.start || second.start + second.length <= first.start)
        return false;
    return !interleave(a, b) && !interleave(b, a);
}

bool vcl_may_repeat(const vcl_layout *layout) {
    for (int axis = 0; axis < layout->ndim; axis++) {
        /* A step along this axis has to clear all that the finer axes reach. */
        int64_t stride = vcl_abs(layout->strides[axis]), finer = 0;
        for (int other = 0; other < layout->ndim; other++)
            if (other != axis && vcl_abs(layout->strides[other]) <= stride)
                finer += vcl_abs(layout->strides[other]) * (layout->shape[other] - 1);
        if (layout->shape[axis] > 1 && stride <= finer)
            return true;
    }
    return false;
}
