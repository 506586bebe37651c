#include "ir/kinds/statistics.h"

/* The first axis is never walked for each element of the last, as the nest would suggest. */
static double count_visits(const vcl_task *task) {
    return 4 * (double)(task->shape[0] + task->shape[1]);
}

static double count_comparisons(const vcl_task *task) {
    return 16 * (double)task->shape[0] * (double)task->shape[2];
}

const vcl_kind vcl_tally_kind = {"tally", .spanning = 1U << 0, .work = count_visits,
                                 .price = VCL_PRICE_SIMPLE64};
const vcl_kind vcl_place_kind = {"place", .spanning = 1U << 0, .work = count_visits,
                                 .price = VCL_PRICE_SIMPLE64};
const vcl_kind vcl_select_kind = {"select", .spanning = 1U << 1, .work = count_comparisons,
                                  .price = VCL_PRICE_SIMPLE64};
const vcl_kind vcl_partition_kind = {"partition", .spanning = 1U << 1, .work = count_comparisons,
                                     .price = VCL_PRICE_SIMPLE64};
const vcl_kind vcl_segments_kind = {"segments", .spanning = 1U << 0, .work = count_visits,
                                    .price = VCL_PRICE_SIMPLE64};
