#include "ir/kinds/random.h"

static double count_steps(const vcl_task *task) {
    return 20 * (double)task->shape[0];
}

const vcl_kind vcl_random_kind = {"random", .work = count_steps, .price = VCL_PRICE_SIMPLE64};

_Atomic vcl_normal_oracle vcl_random_oracle;
