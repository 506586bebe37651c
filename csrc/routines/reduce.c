#include "routines/reduce.h"

#include "backends/host/host.h"
#include "base/numeric.h"
#include "engine/evaluate.h"
#include "routines/create.h"
#include "routines/order.h"
#include "routines/small.h"
#include "routines/truth.h"

const char *vcl_statistic_name(int statistic) {
    static const char *const names[] = {"any", "all", "mean"};
    return statistic < VCL_REDUCTION_COUNT ? vcl_reductions[statistic].name
                                           : names[statistic - VCL_REDUCTION_COUNT];
}

/* The type that elements are cast to before they are folded. */
static vcl_dtype accumulator(int statistic, vcl_dtype dtype, const vcl_dtype *asked) {
    switch (statistic) {
    case VCL_STATISTIC_ANY:
    case VCL_STATISTIC_ALL: return VCL_BOOL;
    case VCL_STATISTIC_MEAN:
    case VCL_REDUCE_SUM:
    case VCL_REDUCE_PROD:
        if (asked || vcl_dtype_is(dtype, VCL_KIND_FLOATING))
            return asked ? *asked : dtype;
        if (statistic == VCL_STATISTIC_MEAN)
            return VCL_FLOAT64;
        return vcl_dtype_is(dtype, VCL_KIND_UNSIGNED) ? VCL_UINT64 : VCL_INT64;
    default: return dtype;
    }
}

static vcl_reduction reduction_of(int statistic) {
    switch (statistic) {
    case VCL_STATISTIC_ANY: return VCL_REDUCE_MAX;
    case VCL_STATISTIC_ALL: return VCL_REDUCE_MIN;
    case VCL_STATISTIC_MEAN: return VCL_REDUCE_SUM;
    default: return (vcl_reduction)statistic;
    }
}

/* Folds the whole of a small array on the spot. */
static bool fold_small(const vcl_sketch *sketch, vcl_array *result) {
    const vcl_array *array = sketch->inputs[0].array;
    int64_t size = vcl_array_size(array);
    if (size == 0 || size > VCL_HOST_MAX_FOLD || !vcl_array_readable(array))
        return false;
    vcl_layout packed;
    vcl_layout_copy(&packed, &array->layout);
    vcl_layout_pack(&packed);
    vcl_scalar value = {0};
    vcl_host_fold(sketch->op, sketch->computed,
                  vcl_small_dense(array, &array->layout, &packed, sketch->computed, 0), size,
                  &value);
    vcl_array_of_value(result, sketch->dtype, value);
    return true;
}

/* The extreme of booleans is the first true one, or false one, which is often near the start. Only
 * so many are searched as take less time than starting threads would. */
static bool search_booleans(const vcl_sketch *sketch, vcl_array *result) {
    enum { MOST_SEARCHED = 1 << 20 };
    const vcl_array *array = sketch->inputs[0].array;
    const char *bytes = vcl_array_readable(array);
    int64_t size = vcl_array_size(array);
    if (array->dtype != VCL_BOOL || sketch->op < VCL_REDUCE_MIN || size == 0 || !bytes ||
        !vcl_layout_is_contiguous(&array->layout) || vcl_truth_is_doubtful(array))
        return false;
    bool sought = sketch->op == VCL_REDUCE_MAX || sketch->op == VCL_REDUCE_ARGMAX;
    const char *found = memchr(bytes, sought, (size_t)vcl_min(size, MOST_SEARCHED));
    vcl_array_of_value(result, sketch->dtype,
                       vcl_reduction_gives_position(sketch->op)
                           ? (vcl_scalar){.i64 = found ? found - bytes : 0}
                           : (vcl_scalar){.u64 = (found != NULL) == sought});
    return found || size <= MOST_SEARCHED;
}

/* NumPy starts a sum from +0, which shows only where the one term is -0. */
static bool adds_to_zero(const vcl_sketch *sketch, int64_t length) {
    return length == 1 && sketch->op == VCL_REDUCE_SUM &&
           vcl_dtype_is(sketch->dtype, VCL_KIND_FLOATING);
}

/* Rows of no elements, or of one, need no folding. `kept` has the array's axes. */
static vcl_status fold_trivially(int statistic, const vcl_sketch *sketch, const vcl_layout *kept,
                                 int64_t length, vcl_array *result) {
    const vcl_array *array = sketch->inputs[0].array;
    bool gives_position = vcl_reduction_gives_position(sketch->op);
    vcl_array identity;
    vcl_weak_integer(statistic == VCL_REDUCE_PROD || statistic == VCL_STATISTIC_ALL, &identity);
    if (length == 1 && !gives_position) {
        VCL_TRY(vcl_copy_array(array, sketch->dtype, VCL_ORDER_UFUNC, result));
        return adds_to_zero(sketch, length) ? vcl_map_update(VCL_OP_ADD, result, &identity)
                                            : VCL_OK;
    }
    if (length == 0 && statistic >= VCL_REDUCE_MIN && statistic < VCL_REDUCTION_COUNT)
        return vcl_fail(VCL_VALUE_ERROR,
                        "%s has no identity, so it cannot reduce a zero-size axis of shape %s",
                        vcl_statistic_name(statistic), vcl_layout_describe(&array->layout).text);
    VCL_TRY(vcl_create_full(kept, &identity, sketch->dtype, array->pin, result));
    vcl_layout_copy(&result->layout, kept); /* Its elements are all alike. */
    return VCL_OK;
}

static vcl_status fold(int statistic, vcl_sketch *sketch, int64_t length, bool keepdims,
                       vcl_array *result) {
    const vcl_array *array = sketch->inputs[0].array;
    vcl_axes axes = sketch->reduced;
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &array, 1));
    if (work.allows_shortcut && axes == vcl_axes_all(array->layout.ndim) && (!keepdims || !axes) &&
        !adds_to_zero(sketch, length) &&
        (search_booleans(sketch, result) || fold_small(sketch, result))) {
        result->pin = work.pin;
        return VCL_OK;
    }
    vcl_layout kept;
    vcl_layout_copy(&kept, &array->layout);
    for (int axis = 0; axis < kept.ndim; axis++)
        kept.shape[axis] = vcl_axes_has(axes, axis) ? 1 : kept.shape[axis];
    VCL_TRY(vcl_layout_check_size(&kept, vcl_dtype_size(sketch->dtype)));
    vcl_order_pack_as_ufunc(&kept, &array->layout);
    if (length <= 1) {
        VCL_TRY(fold_trivially(statistic, sketch, &kept, length, result));
    } else if (vcl_layout_size(&kept) == 0) {
        VCL_TRY(vcl_create_empty(&kept, sketch->dtype, work.pin, result));
    } else {
        vcl_layout_copy(&sketch->domain, &array->layout);
        sketch->domain.offset = 0;
        for (int axis = 0; axis < kept.ndim; axis++)
            sketch->domain.strides[axis] = vcl_axes_has(axes, axis) ? 0 : kept.strides[axis];
        VCL_TRY(vcl_record(&work, sketch, result));
        vcl_layout_copy(&result->layout, &kept);
    }
    if (!keepdims)
        vcl_layout_remove_axes(&result->layout, axes);
    result->is_scalar = result->layout.ndim == 0;
    if (!vcl_reduction_gives_position(sketch->op))
        return VCL_OK;
    vcl_axis_order c_order;
    vcl_order_of_ufunc(NULL, 0, result->layout.ndim, &c_order);
    return vcl_order_arrange(result, &c_order);
}

static vcl_status divide_by_count(vcl_array *total, int64_t count) {
    vcl_dtype dtype = total->dtype;
    vcl_array divisor, quotient;
    vcl_weak_integer(count, &divisor);
    VCL_TRY(vcl_map_update(VCL_OP_DIVIDE, total, &divisor));
    if (total->dtype == dtype)
        return VCL_OK;
    vcl_array_move(&quotient, total);
    vcl_status status = vcl_copy_array(&quotient, dtype, VCL_ORDER_KEEP, total);
    vcl_array_release(&quotient);
    return status;
}

vcl_status vcl_reduce(int statistic, const vcl_array *array, vcl_axes axes, const vcl_dtype *dtype,
                      bool keepdims, vcl_array *result) {
    vcl_reduction reduction = reduction_of(statistic);
    vcl_dtype computed = accumulator(statistic, array->dtype, dtype);
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_REDUCE, reduction,
                     vcl_reduction_gives_position(reduction) ? VCL_INT64 : computed);
    sketch.computed = computed;
    sketch.reduced = axes;
    vcl_sketch_add(&sketch, array, computed);
    int64_t length = 1;
    for (int axis = 0; axis < array->layout.ndim; axis++)
        length *= vcl_axes_has(axes, axis) ? array->layout.shape[axis] : 1;
    VCL_TRY(fold(statistic, &sketch, length, keepdims, result));
    return statistic == VCL_STATISTIC_MEAN ? divide_by_count(result, length) : VCL_OK;
}

static vcl_status read_integer(const vcl_array *array, int64_t *integer) {
    vcl_scalar value;
    VCL_TRY(vcl_evaluate_element(array, &value));
    vcl_host_cast_loop(array->dtype, VCL_INT64)(integer, &(const void *){&value}, 0, 1);
    return VCL_OK;
}

vcl_status vcl_reduce_range(const vcl_array *array, int64_t *least, int64_t *most) {
    if (array->layout.ndim == 0) {
        VCL_TRY(read_integer(array, least));
        *most = *least;
        return VCL_OK;
    }
    vcl_axes axes = vcl_axes_all(array->layout.ndim);
    vcl_array low, high;
    VCL_TRY(vcl_reduce(VCL_REDUCE_MIN, array, axes, NULL, false, &low));
    high.base = NULL;
    vcl_status status = vcl_reduce(VCL_REDUCE_MAX, array, axes, NULL, false, &high);
    if (status == VCL_OK && low.base && high.base)
        status = vcl_evaluate((vcl_node *[]){low.base->node, high.base->node}, 2);
    if (status == VCL_OK)
        status = read_integer(&low, least);
    if (status == VCL_OK)
        status = read_integer(&high, most);
    vcl_array_release(&low);
    vcl_array_release(&high);
    return status;
}

vcl_status vcl_scan(vcl_reduction reduction, const vcl_array *array, int axis, vcl_dtype dtype,
                    vcl_array *result) {
    if (array->layout.shape[axis] == 1 || vcl_array_size(array) == 0)
        return vcl_copy_array(array, dtype, VCL_ORDER_UFUNC, result);
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &array, 1));
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_SCAN, reduction, dtype);
    sketch.axis = axis;
    vcl_sketch_add(&sketch, array, dtype);
    vcl_layout_copy(&sketch.domain, &array->layout);
    VCL_TRY(vcl_layout_check_size(&sketch.domain, vcl_dtype_size(dtype)));
    vcl_order_pack_as_ufunc(&sketch.domain, &array->layout);
    return vcl_record(&work, &sketch, result);
}
