#include "ir/kinds/kinds.h"

/* As for a scan. */
static double count_additions(const vcl_task *task) {
    return 4 * (double)vcl_task_points(task);
}

const vcl_kind vcl_nonzero_kind = {"nonzero", .work = count_additions, .price = VCL_PRICE_SIMPLE64};
