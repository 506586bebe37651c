/* The kinds beneath histograms, `ufunc.at`, `reduceat` and order statistics. Along the one axis
 * that it follows, each operand is dense, unless it is said that it may repeat an element. */
#pragma once

#include "ir/kind.h"

/* Over (bins, length). Folds each value (access 1) into the bin at its position (access 0), by the
 * vcl_reduction in the option: a sum, a minimum or a maximum. The bins start as access 2, and end
 * as access 3. Accesses 1 and 2 may repeat an element.
 *
 * Access 4 is one int64: the highest position, or -1 if the bins are not to be used. That is so if
 * a position is outside them, a sum overflows or is invalid, or an extreme meets NaN. A worker that
 * folds in no order also says so wherever the order could matter, beyond rounding. */
extern const vcl_kind vcl_tally_kind;
/* Added to its option: negative positions count from the end. */
enum { VCL_TALLY_WRAPS = 16 };

/* Over (edges, length). Writes the int32 bin of each element of access 0, among the ascending
 * float64 edges of access 1. The last bin includes its upper edge. What is in no bin gets the
 * position after the last. */
extern const vcl_kind vcl_place_kind;

/* Over (rows, ranks, length). Writes, as float64, the elements that sorting each row of access 0
 * would put at the ascending int64 ranks of access 1, which the rows may share. NaN is last; or,
 * if the option is true, it is every result of a row that has one. */
extern const vcl_kind vcl_select_kind;

/* Over (rows, ranks, length). Copies each row of access 0, partitioned at the ascending int64 ranks
 * of access 1. If the option is true, the other elements are in NumPy's order. */
extern const vcl_kind vcl_partition_kind;

/* Over (segments, length). Folds access 0 from each int64 start (access 1) to the next, by the
 * vcl_reduction in the option. A segment has at least its first element. */
extern const vcl_kind vcl_segments_kind;
