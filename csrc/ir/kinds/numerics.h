/* The kinds in which each result comes of a short loop of its own. Their nests reach every element
 * that is read, and so are far larger than the work. The result is the last access, and dense. */
#pragma once

#include "ir/kind.h"

/* Over (points, knots). numpy.interp of the dense float64 accesses 0, 1 and 2, as x, xp and fp.
 * There are at least two knots, in ascending order. */
extern const vcl_kind vcl_interp_kind;

/* Over (results, length, taps), with no more taps than the length. Slides access 1 along access 0,
 * beyond whose ends there are no terms. Both are dense, and of float32, float64 or int64. The taps
 * overhang both ends alike; the option is 1 if any odd one is at the start. */
extern const vcl_kind vcl_correlate_kind;

/* How many taps lie before the start, for the first result. */
static inline int64_t vcl_correlate_overhang(const vcl_task *task) {
    return (task->shape[0] - (task->shape[1] - task->shape[2] + 1) + task->option) / 2;
}

/* Over (matrices, rows, columns of the result, columns), of float64 with any strides. Access 0 has
 * square matrices, and for VCL_MATRICES_SOLVE access 1 has right-hand sides. A result starts with
 * NaN if its matrix is not finite, or so nearly singular that LAPACK might judge otherwise. */
extern const vcl_kind vcl_matrices_kind;

/* The option of the last. With NARROW added, a result near the limit of float32 is NaN too. */
typedef enum {
    VCL_MATRICES_SOLVE,
    VCL_MATRICES_INVERT,
    VCL_MATRICES_DETERMINANT,
    VCL_MATRICES_CHOLESKY,
    VCL_MATRICES_NARROW,
} vcl_matrices_option;

enum { VCL_MATRICES_MOST_ROWS = 8 };

static inline double vcl_matrices_limit(const vcl_task *task) {
    return task->option & VCL_MATRICES_NARROW ? 0x1p127 : 0x1p1023;
}
