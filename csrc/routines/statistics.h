/* Records the kinds of ir/kinds/statistics.h, which says what each computes. No array may be empty.
 * Except for `rows` and `ranks`, each is read as a vector, in C order. */
#pragma once

#include "graph/array.h"

/* `values` and `start` may have one element that stands for all. The bins have the dtype of
 * `start`: a signed or real one of 32 or 64 bits. */
vcl_status vcl_tally(int option, const vcl_array *positions, const vcl_array *values,
                     const vcl_array *start, int64_t bins, vcl_array *result, vcl_array *highest);
vcl_status vcl_place(const vcl_array *elements, const vcl_array *edges, vcl_array *result);
/* Both are matrices; `ranks` may have one row that stands for all. */
vcl_status vcl_select(const vcl_array *rows, const vcl_array *ranks, bool spreads_nan,
                      vcl_array *result);
/* `rows` is a matrix, and `ranks` a vector. */
vcl_status vcl_partition(const vcl_array *rows, const vcl_array *ranks, bool as_numpy,
                         vcl_array *result);
vcl_status vcl_fold_segments(vcl_reduction reduction, const vcl_array *elements,
                             const vcl_array *starts, vcl_array *result);
