#include "backends/opencl/products/library.h"

#include "backends/opencl/launch.h"
#include "base/numeric.h"

/* A multiple of every library's tile, so that no cut needs padding. */
enum { ROW_GRAIN = 256 };

bool vcl_library_product_read(const vcl_task *task, vcl_library_product *call) {
    if (!vcl_product_is_plain(task) || !vcl_dtype_is(task->steps[0].dtype, VCL_KIND_FLOATING))
        return false;
    vcl_product *product = &call->product;
    vcl_product_read(task, product);
    if (product->m == 1 && product->c.column > 1)
        vcl_product_transpose(product);
    call->batch = product->batch_ndim ? product->batch[product->batch_ndim - 1]
                                      : (vcl_batch_axis){.length = 1};
    call->matrices = call->batch.length;
    call->rows = product->m;
    return vcl_matrix_blas_form(&product->a, product->m, product->k, &call->a) &&
           vcl_matrix_blas_form(&product->b, product->k, product->n, &call->b) &&
           vcl_matrix_blas_form(&product->c, product->m, product->n, &call->c) &&
           !call->c.transposed && call->batch.a >= 0 && call->batch.b >= 0 && call->batch.c >= 0;
}

void vcl_library_product_cut(vcl_library_product *call, const vcl_device *device, double seconds) {
    const vcl_product *product = &call->product;
    int64_t rows = vcl_cl_launch_share(device, product->batch_size * product->m, seconds);
    call->matrices = vcl_max(vcl_min(rows / product->m, call->batch.length), 1);
    call->rows = vcl_min(vcl_round_up(rows, ROW_GRAIN), product->m);
}

bool vcl_library_product_next(const vcl_library_product *call, vcl_library_piece *piece) {
    const vcl_product *product = &call->product;
    piece->first_row += piece->rows;
    if (piece->first_row == product->m) {
        piece->first_row = 0;
        piece->first_matrix += piece->matrices;
    }
    if (piece->first_matrix == product->batch_size)
        return false;
    int64_t left = call->batch.length - piece->first_matrix % call->batch.length;
    piece->matrices = vcl_min(call->matrices, left);
    piece->rows = vcl_min(call->rows, product->m - piece->first_row);
    piece->at = vcl_product_locate(product, piece->first_matrix);
    piece->at.a += piece->first_row * product->a.row;
    piece->at.c += piece->first_row * product->c.row;
    return true;
}
