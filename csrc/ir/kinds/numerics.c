#include "ir/kinds/numerics.h"

#include <math.h>

static double work_of_interp(const vcl_task *task) {
    return (double)task->shape[0] * (8 + 4 * log2((double)task->shape[1]));
}

static double work_of_correlate(const vcl_task *task) {
    return (double)task->shape[0] * (4 + (double)task->shape[2]);
}

static double work_of_matrices(const vcl_task *task) {
    int64_t rows = task->shape[1];
    return (double)task->shape[0] * (double)(40 + 2 * rows * rows * (rows + task->shape[2]));
}

const vcl_kind vcl_interp_kind = {"interp", .spanning = 1U << 1, .work = work_of_interp,
                                  .price = VCL_PRICE_SIMPLE64};
const vcl_kind vcl_correlate_kind = {"correlate", .spanning = 1U << 1, .work = work_of_correlate,
                                     .price = VCL_PRICE_SIMPLE64};
const vcl_kind vcl_matrices_kind = {"matrices", .work = work_of_matrices,
                                    .price = VCL_PRICE_SIMPLE64};
