/* A product as a library's strided, batched GEMM takes it, cut into calls. */
#pragma once

#include "device/device.h"
#include "ir/product.h"

typedef struct {
    vcl_product product;
    vcl_blas_form a, b, c;  /* c is not transposed. */
    vcl_batch_axis batch;   /* The last axis. A call stays within it. */
    int64_t matrices, rows; /* Of one call, at most. */
} vcl_library_product;

/* One call: so many rows of c, in each of so many matrices. */
typedef struct {
    int64_t first_matrix, first_row, matrices, rows;
    vcl_product_offsets at;
} vcl_library_piece;

/* False unless the task is a plain floating product whose operands a library can address. The
 * generated kernels read any other in place, which beats copying it. */
bool vcl_library_product_read(const vcl_task *task, vcl_library_product *call);
/* Keeps each call short enough for the device, if the whole product takes so many seconds. */
void vcl_library_product_cut(vcl_library_product *call, const vcl_device *device, double seconds);
/* Moves on from a piece, which starts as zeros. False after the last. */
bool vcl_library_product_next(const vcl_library_product *call, vcl_library_piece *piece);
