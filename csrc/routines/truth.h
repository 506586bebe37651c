/* NumPy takes any byte but 0 for true, and our loops take only 1. Other bytes get into a boolean
 * array through a view of another dtype, or through shared memory, and such an array is read as
 * `bytes != 0`. */
#pragma once

#include "graph/array.h"

static inline bool vcl_truth_is_doubtful(const vcl_array *array) {
    return array->dtype == VCL_BOOL && array->base &&
           (array->base->node->dtype != VCL_BOOL || vcl_node_is_shared(array->base->node));
}

/* A copy of a doubtful array that holds only 0 and 1. */
vcl_status vcl_truth_copy(const vcl_array *array, vcl_array *result);

/* Makes the booleans of an array's base doubtful for good. Call it before others may write there.
 */
vcl_status vcl_truth_expose(const vcl_array *array);
