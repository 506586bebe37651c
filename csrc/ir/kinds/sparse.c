#include "ir/kinds/sparse.h"

static double count_additions(const vcl_task *task) {
    double entries = (double)(vcl_sparse_entries(task, 0) + task->shape[0]);
    return VCL_SPARSE_ENTRY_COST * entries * (double)task->shape[1];
}

const vcl_kind vcl_sparse_kind = {"sparse", .reads_whole_buffers = true, .work = count_additions,
                                  .price = VCL_PRICE_INDEXED};
