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
    return task->called == &vcl_matmul_kind &&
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

/* Whether a step along `outer` is, in every matrix, a walk along the whole of `inner`. */
static bool continues(const vcl_product *product, const vcl_batch_axis *outer,
                      const vcl_batch_axis *inner) {
    for (int i = 0; i < product->extra_count; i++)
        if (outer->extras[i] != inner->extras[i] * inner->length)
            return false;
    return outer->a == inner->a * inner->length && outer->b == inner->b * inner->length &&
           outer->c == inner->c * inner->length;
}

static void append_batch_axis(vcl_product *product, vcl_batch_axis axis) {
    product->batch_size *= axis.length;
    if (product->batch_ndim > 0 &&
        continues(product, &product->batch[product->batch_ndim - 1], &axis))
        axis.length *= product->batch[--product->batch_ndim].length;
    product->batch[product->batch_ndim++] = axis;
}

/* A stack of matrices times one matrix is a single tall product, which is far faster. */
static void fold_batch_into_rows(vcl_product *product) {
    while (product->batch_ndim > 0) {
        const vcl_batch_axis *axis = &product->batch[product->batch_ndim - 1];
        vcl_batch_axis rows = {.length = product->m, .a = product->a.row, .c = product->c.row};
        for (int i = 0; i < product->extra_count; i++)
            rows.extras[i] = product->extras[i].row;
        if (product->m == 1 && axis->b == 0) {
            product->a.row = axis->a;
            product->c.row = axis->c;
            for (int i = 0; i < product->extra_count; i++)
                product->extras[i].row = axis->extras[i];
        } else if (!continues(product, axis, &rows)) {
            return;
        }
        product->m *= axis->length;
        product->batch_size /= axis->length;
        product->batch_ndim--;
    }
}

static void read_batch(const vcl_task *task, const vcl_access *const *extras,
                       vcl_product *product) {
    const vcl_access *a = &task->accesses[task->steps[0].slot], *b = a + 1;
    const vcl_access *c = &task->accesses[store_of(task)->slot];
    product->batch_size = 1;
    product->batch_ndim = 0;
    for (int i = 0; i < task->ndim - 3; i++) {
        vcl_batch_axis axis = {task->shape[i], a->strides[i], b->strides[i], c->strides[i], {0}};
        for (int extra = 0; extra < product->extra_count; extra++)
            axis.extras[extra] = extras[extra]->strides[i];
        if (axis.length > 1)
            append_batch_axis(product, axis);
    }
    for (int side = 0; side < 2 && product->batch_ndim > 0; side++) {
        fold_batch_into_rows(product);
        vcl_product_transpose(product);
    }
}

void vcl_product_read(const vcl_task *task, vcl_product *product) {
    int m = task->ndim - 3, n = m + 1, k = m + 2;
    product->dtype = task->steps[0].dtype;
    product->mode = mode_of(task);
    product->m = task->shape[m];
    product->n = task->shape[n];
    product->k = task->shape[k];
    product->a = read_matrix(task, &task->accesses[task->steps[0].slot], m, k);
    product->b = read_matrix(task, &task->accesses[task->steps[0].slot + 1], k, n);
    product->c = read_matrix(task, &task->accesses[store_of(task)->slot], m, n);
    const vcl_access *extras[VCL_PRODUCT_MAX_EXTRAS];
    product->extra_count = 0;
    for (int i = 1; i < task->step_count - 1; i++) {
        if (vcl_step_has_access(&task->steps[i])) {
            const vcl_access *access = &task->accesses[task->steps[i].slot];
            extras[product->extra_count] = access;
            product->extras[product->extra_count++] = read_matrix(task, access, m, n);
        }
    }
    read_batch(task, extras, product);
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
    for (int i = 0; i < product->extra_count; i++)
        product->extras[i] = transposed(product->extras[i]);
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
