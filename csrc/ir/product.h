/* A task of vcl_matmul_kind, read as matrices: c = a b, for each element of a batch. */
#pragma once

#include "ir/kinds/kinds.h"

/* Offsets and strides count elements. The stride of an axis of one element is zero. */
typedef struct {
    int buffer;
    int64_t offset, row, column;
} vcl_matrix;

/* The most accesses that an epilogue may read. */
enum { VCL_PRODUCT_MAX_EXTRAS = 6 };

/* An axis's length, and its stride in each matrix. */
typedef struct {
    int64_t length, a, b, c, extras[VCL_PRODUCT_MAX_EXTRAS];
} vcl_batch_axis;

/* What a plain product does with the values already in c. */
typedef enum { VCL_PRODUCT_ASSIGN, VCL_PRODUCT_ADD, VCL_PRODUCT_SUBTRACT } vcl_product_mode;

typedef struct {
    vcl_dtype dtype;
    vcl_product_mode mode;
    int64_t m, n, k; /* a is m by k, and b is k by n. */
    vcl_matrix a, b, c;
    /* What the LOAD and INDEX steps of the epilogue reach, in their order; each is shaped like c.
     */
    int extra_count;
    vcl_matrix extras[VCL_PRODUCT_MAX_EXTRAS];
    int64_t batch_size;
    int batch_ndim;
    vcl_batch_axis batch[VCL_MAX_DIMS];
} vcl_product;

/* Whether the task is `c = a b`, `c += a b` or `c -= a b`, with no other epilogue. */
bool vcl_product_is_plain(const vcl_task *task);

/* Reads a task with at most VCL_PRODUCT_MAX_EXTRAS extras. Batch axes are merged with each other,
 * and into the rows or columns where one operand is shared. The rows of c lie along memory. */
void vcl_product_read(const vcl_task *task, vcl_product *product);

/* Restates the product as c' = b' a', which names the same elements. */
void vcl_product_transpose(vcl_product *product);

/* Whether the product assigns a matrix times its own transpose. */
bool vcl_product_is_symmetric(const vcl_product *product);

/* Real multiplications and additions; a double, because they can outnumber any integer type. */
double vcl_product_flops(const vcl_product *product);

/* The offsets of the three matrices at one position in the batch. */
typedef struct {
    int64_t a, b, c;
} vcl_product_offsets;

static inline vcl_product_offsets vcl_product_locate(const vcl_product *product, int64_t position) {
    vcl_product_offsets at = {product->a.offset, product->b.offset, product->c.offset};
    for (int i = product->batch_ndim - 1; i >= 0; i--) {
        const vcl_batch_axis *axis = &product->batch[i];
        int64_t coordinate = position;
        if (i > 0) {
            coordinate = position % axis->length;
            position /= axis->length;
        }
        at.a += coordinate * axis->a;
        at.b += coordinate * axis->b;
        at.c += coordinate * axis->c;
    }
    return at;
}

/* How a BLAS sees a matrix: dense rows `leading` apart, or dense columns if it is `transposed`. */
typedef struct {
    bool transposed;
    int64_t leading;
} vcl_blas_form;

/* False if a BLAS cannot address the matrix where it lies. */
bool vcl_matrix_blas_form(const vcl_matrix *matrix, int64_t rows, int64_t columns,
                          vcl_blas_form *form);
