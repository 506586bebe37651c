#include "ir/kinds/factor.h"

double vcl_factor_flops(const vcl_task *task) {
    double rows = (double)task->shape[0], sides = (double)vcl_factor_sides(task);
    double flops = rows * rows * (rows / (vcl_factor_is_cholesky(task) ? 3 : 1.5) + 2 * sides);
    return task->accesses[0].dtype == VCL_COMPLEX128 ? 4 * flops : flops;
}

const vcl_kind vcl_factor_kind = {"factor", .work = vcl_factor_flops, .price = VCL_PRICE_SIMPLE64};
