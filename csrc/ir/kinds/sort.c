#include <math.h>

#include "ir/kinds/kinds.h"

static double count_comparisons(const vcl_task *task) {
    return (double)vcl_task_points(task) * log2((double)task->shape[1] + 1);
}

const vcl_kind vcl_sort_kind = {"sort", .work = count_comparisons, .price = VCL_PRICE_SORT};
const vcl_kind vcl_argsort_kind = {"sort", .work = count_comparisons, .price = VCL_PRICE_ARGSORT};
