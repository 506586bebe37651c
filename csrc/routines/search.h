/* Finding and ordering elements. */
#pragma once

#include "graph/array.h"

/* The int64 positions, in C order, of the elements that are not zero. Waits for their number. */
vcl_status vcl_flat_nonzero(const vcl_array *array, vcl_array *result);
/* The same for a boolean index. The result may be shared with later calls, so it is read-only. */
vcl_status vcl_mask_positions(const vcl_array *mask, vcl_array *result);
/* If `positions` is a pending list of a mask that is gone, and this mask turns out equal to that,
 * has it remember them as its own. */
vcl_status vcl_mask_adopt_positions(const vcl_array *mask, vcl_node *positions);

/* Whether a sample of a mask that is stored on the host has hardly any true elements. */
bool vcl_mask_is_sparse(const vcl_array *mask);

vcl_status vcl_search_sorted(const vcl_array *sorted, const vcl_array *values, bool right,
                             vcl_array *result);

/* Sorts along the last axis, giving values or positions. */
vcl_status vcl_sort(const vcl_array *array, bool positions, bool is_stable, vcl_array *result);
