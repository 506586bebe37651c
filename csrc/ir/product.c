#include "ir/product.h"

#include "base/numeric.h"

static const vcl_step *store_of(const vcl_task *task) {
    return &task->steps[task->step_count - 1];
}

/* ASSIGN unless the steps are PRODUCT, a LOAD of the output, their sum or difference, and STORE. */
static vcl_product_mode mode_of(const vcl_task *task) {
    const vcl_step *load = &task->steps[1], *apply = &task->steps[2];
    if (task->step_count != 4 || load->kind != VCL_STEP_LOAD || apply->kind != VCL_STEP_APPLY)
        return VCL_PRODUCT_ASSIGN;
    const vcl_access *output = &task->accesses[store_of(task)->slot];
    if (!vcl_access_equal(&task->accesses[load->slot], output, task->ndim))
        return VCL_PRODUCT_ASSIGN;
    if (apply->op == VCL_OP_ADD)
        return VCL_PRODUCT_ADD;
    if (apply->op == VCL_OP_SUBTRACT && apply->args[0] == 1)
        return VCL_PRODUCT_SUBTRACT;
    return VCL_PRODUCT_ASSIGN;
}

bool vcl_product_is_plain(const vcl_task *task) {
    return task->kind == VCL_TASK_MATMUL &&
           (task->step_count == 2 || mode_of(task) != VCL_PRODUCT_ASSIGN);
}

static vcl_matrix read_matrix(const vcl_task *task, const vcl_access *access, int row_axis,
                              int column_axis) {
    return (vcl_matrix){
        .buffer = access->buffer,
        .offset = access->offset,
        .row = task->shape[row_axis] > 1 ? access->strides[row_axis] : 0,
        .column = task->shape[column_axis] > 1 ? access->strides[column_axis] : 0,
    };
}

static void append_batch_axis(vcl_product *product, vcl_batch_axis axis) {
    if (axis.length == 1)
        return;
    product->batch_size *= axis.length;
    if (product->batch_ndim > 0) {
        const vcl_batch_axis *outer = &product->batch[product->batch_ndim - 1];
        if (outer->a == axis.a * axis.length && outer->b == axis.b * axis.length &&
            outer->c == axis.c * axis.length) {
            axis.length *= outer->length;
            product->batch_ndim--;
        }
    }
    product->batch[product->batch_ndim++] = axis;
}

/* A stack of matrices times one matrix is a single tall product, which is far faster. */
static void fold_batch_into_rows(vcl_product *product) {
    while (product->batch_ndim > 0) {
        const vcl_batch_axis *axis = &product->batch[product->batch_ndim - 1];
        if (axis->b != 0)
            return;
        if (product->m == 1) {
            product->a.row = axis->a;
            product->c.row = axis->c;
        } else if (axis->a != product->a.row * product->m ||
                   axis->c != product->c.row * product->m) {
            return;
        }
        product->m *= axis->length;
        product->batch_size /= axis->length;
        product->batch_ndim--;
    }
}

void vcl_product_read(const vcl_task *task, vcl_product *product) {
    int m = task->ndim - 3, n = m + 1, k = m + 2;
    const vcl_access *a = &task->accesses[task->steps[0].slot], *b = a + 1;
    const vcl_access *c = &task->accesses[store_of(task)->slot];
    product->dtype = task->steps[0].dtype;
    product->mode = mode_of(task);
    product->m = task->shape[m];
    product->n = task->shape[n];
    product->k = task->shape[k];
    product->a = read_matrix(task, a, m, k);
    product->b = read_matrix(task, b, k, n);
    product->c = read_matrix(task, c, m, n);
    product->batch_size = 1;
    product->batch_ndim = 0;
    for (int axis = 0; axis < m; axis++)
        append_batch_axis(product, (vcl_batch_axis){task->shape[axis], a->strides[axis],
                                                    b->strides[axis], c->strides[axis]});
    for (int side = 0; side < 2 && product->batch_ndim > 0; side++) {
        fold_batch_into_rows(product);
        vcl_product_transpose(product);
    }
    if (product->m > 1 && vcl_abs(product->c.row) < vcl_abs(product->c.column))
        vcl_product_transpose(product);
}

static vcl_matrix transposed(vcl_matrix matrix) {
    return (vcl_matrix){matrix.buffer, matrix.offset, matrix.column, matrix.row};
}

static void swap(int64_t *first, int64_t *second) {
    int64_t kept = *first;
    *first = *second;
    *second = kept;
}

void vcl_product_transpose(vcl_product *product) {
    vcl_matrix a = product->a;
    product->a = transposed(product->b);
    product->b = transposed(a);
    product->c = transposed(product->c);
    swap(&product->m, &product->n);
    for (int i = 0; i < product->batch_ndim; i++)
        swap(&product->batch[i].a, &product->batch[i].b);
}

bool vcl_product_is_symmetric(const vcl_product *product) {
    const vcl_matrix *a = &product->a, *b = &product->b;
    if (a->buffer != b->buffer || a->offset != b->offset || a->row != b->column ||
        a->column != b->row)
        return false;
    for (int i = 0; i < product->batch_ndim; i++)
        if (product->batch[i].a != product->batch[i].b)
            return false;
    return product->m == product->n && product->m > 1 && product->mode == VCL_PRODUCT_ASSIGN;
}

double vcl_product_flops(const vcl_product *product) {
    double outputs = (double)(product->batch_size * product->m * product->n);
    return outputs * (double)product->k * (vcl_dtype_is(product->dtype, VCL_KIND_COMPLEX) ? 8 : 2);
}

bool vcl_matrix_blas_form(const vcl_matrix *matrix, int64_t rows, int64_t columns,
                          vcl_blas_form *form) {
    /* A BLAS checks the leading dimension even where it is never used. */
    int64_t row = rows > 1 ? matrix->row : columns, column = columns > 1 ? matrix->column : rows;
    if ((columns == 1 || column == 1) && row >= columns)
        *form = (vcl_blas_form){.transposed = false, .leading = row};
    else if ((rows == 1 || row == 1) && column >= rows)
        *form = (vcl_blas_form){.transposed = true, .leading = column};
    else
        return false;
    return true;
}
