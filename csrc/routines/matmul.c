#include "routines/matmul.h"

#include "backends/blas/blas.h"
#include "engine/record.h"
#include "ir/kinds/kinds.h"
#include "routines/create.h"
#include "routines/elementwise.h"
#include "routines/order.h"
#include "routines/reduce.h"

static vcl_status refuse(const vcl_array *a, const vcl_array *b, const char *reason) {
    return vcl_fail(VCL_VALUE_ERROR, "matmul: shapes %s and %s do not match: %s",
                    vcl_layout_describe(&a->layout).text, vcl_layout_describe(&b->layout).text,
                    reason);
}

/* Spreads an operand over (batch..., m, n, k). A vector has one row or one column. */
static void spread(const vcl_layout *from, bool is_right, vcl_layout *to) {
    vcl_layout_copy(to, from);
    if (from->ndim == 1)
        vcl_layout_insert_axis(to, 0);
    else if (is_right)
        vcl_layout_swap_axes(to, to->ndim - 1, to->ndim - 2);
    vcl_layout_insert_axis(to, to->ndim - (is_right ? 2 : 1));
}

/* Inner products are level-1 work, which the fused engines do with their producers. */
static vcl_status sum_of_products(const vcl_array *factors, vcl_dtype dtype, vcl_array *result) {
    vcl_array products;
    VCL_TRY(
        vcl_map(VCL_OP_MULTIPLY, (const vcl_array *[]){&factors[0], &factors[1]}, NULL, &products));
    vcl_status status = vcl_reduce(VCL_REDUCE_SUM, &products, 1U << (products.layout.ndim - 1),
                                   &dtype, false, result);
    vcl_array_release(&products);
    return status;
}

/* More readers are taken for the steps of an iteration, which cannot share a pass. */
static bool has_few_readers(const vcl_node *node) {
    enum { FEW = 4 };
    int count = 0;
    for (const vcl_operand *edge = node->readers; edge && count < FEW; edge = edge->next)
        count++;
    return count < FEW;
}

/* The same goes for a large matrix that is still to be computed, times a vector. A BLAS sums short
 * rows twice as fast, so those have to be too many for the cache. */
static bool is_better_fused(const vcl_array *matrix, const vcl_sketch *product,
                            const vcl_layout *result) {
    enum { LEAST_ELEMENTS = 1 << 16, LONG_ROW = 128, LEAST_IN_SHORT_ROWS = 1 << 20 };
    const vcl_recipe *recipe = matrix->base ? matrix->base->node->recipe : NULL;
    int64_t size = vcl_array_size(matrix);
    int64_t length = product->domain.shape[result->ndim];
    bool is_large = size >= (length < LONG_ROW ? LEAST_IN_SHORT_ROWS : LEAST_ELEMENTS);
    bool is_read_once = size / length == vcl_layout_size(result);
    vcl_work work;
    return recipe && recipe->kind == VCL_RECIPE_MAP &&
           vcl_dtype_is(product->dtype, VCL_KIND_REAL) && is_large && is_read_once &&
           has_few_readers(matrix->base->node) && vcl_work_begin(&work, &matrix, 1) == VCL_OK &&
           !work.target.worker;
}

static bool can_run_at_once(const vcl_work *work, const vcl_sketch *sketch) {
    double points = 1;
    for (int axis = 0; axis < sketch->domain.ndim; axis++)
        points *= (double)sketch->domain.shape[axis];
    return work->allows_shortcut && !work->target.worker && points <= VCL_BRIEF_PRODUCT &&
           vcl_array_readable(sketch->inputs[0].array) &&
           vcl_array_readable(sketch->inputs[1].array);
}

/* The fast path for small arrays: a task written here, with no node and no plan. It is not
 * inlined, because the task is large and evaluation needs the stack. */
__attribute__((noinline)) static vcl_status
run_at_once(const vcl_work *work, const vcl_sketch *sketch, vcl_array *result) {
    const vcl_layout *domain = &sketch->domain;
    char *output;
    vcl_array_begin(result, sketch->dtype, work->pin);
    vcl_layout_copy(&result->layout, domain);
    result->layout.ndim--;
    VCL_TRY(vcl_array_allocate_host(result, &output));

    vcl_task task;
    vcl_task_reset_as_call(&task, &vcl_matmul_kind);
    task.ndim = domain->ndim;
    task.reduced = sketch->reduced;
    task.access_count = 3;
    vcl_memory memory[3] = {(vcl_memory)vcl_array_readable(sketch->inputs[0].array),
                            (vcl_memory)vcl_array_readable(sketch->inputs[1].array), output};
    for (int i = 0; i < 3; i++) {
        vcl_access *access = &task.accesses[i];
        /* One buffer for both operands lets the worker see that a product is symmetric. */
        access->buffer = memory[i] == memory[0] ? 0 : i;
        access->dtype = sketch->dtype;
        access->offset = 0;
        for (int axis = 0; axis < domain->ndim; axis++) {
            task.shape[axis] = domain->shape[axis];
            access->strides[axis] = (i < 2 ? &sketch->inputs[i].layout : domain)->strides[axis];
        }
    }
    task.steps[task.step_count++] = (vcl_step){.kind = VCL_STEP_PRODUCT, .dtype = sketch->dtype};
    task.steps[task.step_count++] =
        (vcl_step){.kind = VCL_STEP_STORE, .dtype = sketch->dtype, .slot = 2};
    vcl_status status = vcl_blas_run_brief(&task, memory);
    if (status != VCL_OK)
        vcl_array_release(result);
    return status;
}

static vcl_status record_product(vcl_sketch *sketch, const vcl_array *a, const vcl_array *b,
                                 vcl_array *result) {
    const vcl_array *operands[] = {a, b};
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, operands, 2));
    vcl_array cast[2];
    cast[0].base = cast[1].base = NULL;
    vcl_status status = VCL_OK;
    for (int i = 0; i < 2 && status == VCL_OK; i++) {
        if (operands[i]->dtype != sketch->dtype) {
            status = vcl_copy_array(operands[i], sketch->dtype, VCL_ORDER_UFUNC, &cast[i]);
            operands[i] = &cast[i];
        }
        if (status == VCL_OK) {
            vcl_layout own;
            spread(&operands[i]->layout, i == 1, &own);
            vcl_layout_stretch(&own, &sketch->domain,
                               &vcl_sketch_add(sketch, operands[i], sketch->dtype)->layout);
        }
    }
    if (status == VCL_OK)
        status = can_run_at_once(&work, sketch) ? run_at_once(&work, sketch, result)
                                                : vcl_record(&work, sketch, result);
    vcl_array_release(&cast[0]);
    vcl_array_release(&cast[1]);
    return status;
}

/* NumPy orders the batch as a ufunc would, and puts each matrix in C order within it. */
static vcl_status arrange_batch(const vcl_layout *left, const vcl_layout *right,
                                const vcl_layout *domain, vcl_array *product) {
    int batch = product->layout.ndim - 2;
    if (batch < 1)
        return VCL_OK;
    vcl_layout models[2];
    vcl_layout_stretch(left, domain, &models[0]);
    vcl_layout_stretch(right, domain, &models[1]);
    vcl_axis_order order;
    vcl_order_of_ufunc((const vcl_layout *[]){&models[0], &models[1]}, 2, batch, &order);
    order.axes[batch] = batch;
    order.axes[batch + 1] = batch + 1;
    return vcl_order_arrange(product, &order);
}

vcl_status vcl_matmul(const vcl_array *a, const vcl_array *b, vcl_array *result) {
    if (a->layout.ndim == 0 || b->layout.ndim == 0)
        return refuse(a, b, "an operand has no dimensions");
    if (a->layout.ndim == VCL_MAX_DIMS || b->layout.ndim == VCL_MAX_DIMS)
        return refuse(a, b, "there are too many dimensions");
    vcl_array factors[2];
    vcl_array_move(&factors[0], a);
    vcl_array_move(&factors[1], b);
    spread(&a->layout, false, &factors[0].layout);
    spread(&b->layout, true, &factors[1].layout);
    const vcl_layout *left = &factors[0].layout, *right = &factors[1].layout;
    if (left->shape[left->ndim - 1] != right->shape[right->ndim - 1])
        return refuse(a, b, "their inner dimensions differ");

    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_matmul_kind, 0, vcl_dtype_promote(a->dtype, b->dtype));
    vcl_layout *domain = &sketch.domain, shape;
    vcl_layout_copy(domain, left);
    if (!vcl_layout_broadcast_shape(domain, right))
        return refuse(a, b, "their batch dimensions do not broadcast");
    int k = domain->ndim - 1;
    int64_t length = domain->shape[k];
    domain->ndim--;
    VCL_TRY(vcl_layout_check_size(domain, vcl_dtype_size(sketch.dtype)));
    vcl_layout_pack(domain);
    vcl_layout_copy(&shape, domain);
    vcl_layout_append(domain, length, 0);
    sketch.reduced = 1U << k;

    if (length == 0 || vcl_layout_size(&shape) == 0) {
        vcl_work work;
        vcl_array zero;
        vcl_weak_integer(0, &zero);
        VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){a, b}, 2));
        VCL_TRY(vcl_create_full(&shape, &zero, sketch.dtype, work.pin, result));
    } else if (shape.shape[k - 2] == 1 && shape.shape[k - 1] == 1) {
        if (a->layout.ndim == 1 && b->layout.ndim == 1) {
            vcl_layout_copy(&factors[0].layout, &a->layout);
            vcl_layout_copy(&factors[1].layout, &b->layout);
            return sum_of_products(factors, sketch.dtype, result);
        }
        VCL_TRY(sum_of_products(factors, sketch.dtype, result));
    } else if (is_better_fused(shape.shape[k - 1] == 1 ? a : b, &sketch, &shape)) {
        VCL_TRY(sum_of_products(factors, sketch.dtype, result));
    } else {
        VCL_TRY(record_product(&sketch, a, b, result));
        vcl_layout_copy(&result->layout, &shape);
    }
    VCL_TRY(arrange_batch(left, right, domain, result));
    vcl_layout_remove_axes(&result->layout, (vcl_axes)(a->layout.ndim == 1) << (k - 2) |
                                                (vcl_axes)(b->layout.ndim == 1) << (k - 1));
    result->is_scalar = result->layout.ndim == 0;
    return VCL_OK;
}

vcl_status vcl_matmul_into(const vcl_array *a, const vcl_array *b, const vcl_array *out,
                           bool *fits) {
    vcl_array product;
    VCL_TRY(vcl_check_writable(out));
    VCL_TRY(vcl_matmul(a, b, &product));
    vcl_array_mark_passing(&product);
    vcl_status status;
    *fits = vcl_layout_same_shape(&product.layout, &out->layout);
    if (!*fits)
        status = VCL_OK;
    else if (!vcl_dtype_same_kind(product.dtype, out->dtype))
        status = vcl_fail(VCL_TYPE_ERROR,
                          "cannot cast the output of matmul from %s to %s with "
                          "casting rule 'same_kind'",
                          vcl_dtypes[product.dtype].name, vcl_dtypes[out->dtype].name);
    else
        status = vcl_assign(out, &product);
    vcl_array_release(&product);
    return status;
}
