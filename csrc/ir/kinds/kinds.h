/* The kinds that backends have workers for. */
#pragma once

#include "ir/kind.h"

/* Over (batch..., m, n, k), with k reduced. ir/product.h reads its task as matrices. */
extern const vcl_kind vcl_matmul_kind;

/* Over (rows, length). Sorts each row of access 0 into access 1, both dense: ascending, with NaN
 * last. The task's option is true if the sort has to be stable. */
extern const vcl_kind vcl_sort_kind, vcl_argsort_kind; /* The second writes int64 positions. */

/* Over (length). Writes the int64 positions of the true elements of access 0, in order, to access
 * 1. Both are dense; positions past the end of the buffer are dropped. */
extern const vcl_kind vcl_nonzero_kind;
