/* What comes of factoring one large matrix, as a kind of call.
 *
 * Its nest is (rows, columns of the result, columns), and all is float64 or all complex128. Access
 * 0 is the square matrix, and for VCL_FACTOR_SOLVE access 1 has the right-hand sides, both with any
 * strides. The last access is the dense result. If that starts with NaN the rest is undefined:
 * LAPACK has failed or raised a flag, or might have. */
#pragma once

#include "ir/kind.h"

extern const vcl_kind vcl_factor_kind;

typedef enum {
    VCL_FACTOR_SOLVE,
    VCL_FACTOR_INVERT,
    VCL_FACTOR_DETERMINANT, /* Two elements: its sign, and the logarithm of its magnitude. */
    VCL_FACTOR_CHOLESKY,
    VCL_FACTOR_CHOLESKY_UPPER,
    VCL_FACTOR_OPTION_COUNT,
} vcl_factor_option;

static inline bool vcl_factor_is_cholesky(const vcl_task *task) {
    return task->option >= VCL_FACTOR_CHOLESKY;
}

/* How many right-hand sides are solved for. */
static inline int64_t vcl_factor_sides(const vcl_task *task) {
    return task->option <= VCL_FACTOR_INVERT ? task->shape[1] : 0;
}

double vcl_factor_flops(const vcl_task *task);
