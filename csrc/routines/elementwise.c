#include "routines/elementwise.h"

#include <inttypes.h>
#include <math.h>

#include "backends/host/host.h"
#include "base/numeric.h"
#include "device/hooks.h"
#include "engine/evaluate.h"
#include "routines/apply.h"
#include "routines/reduce.h"
#include "routines/truth.h"

void vcl_weak_integer(int64_t value, vcl_array *result) {
    vcl_array_of_value(result, VCL_INT64, (vcl_scalar){.i64 = value});
    result->is_weak = true;
}

vcl_dtype vcl_common_dtype(const vcl_array *const *operands, int count) {
    vcl_dtype common = VCL_BOOL;
    /* Floats go first: float32 holds int16 and uint16, but not the type that they have in common.
     */
    for (int i = 0; count > 2 && i < count; i++)
        if (!operands[i]->is_weak && vcl_dtype_is(operands[i]->dtype, VCL_KIND_FLOATING))
            common = vcl_dtype_promote(common, operands[i]->dtype);
    for (int i = 0; i < count; i++)
        if (!operands[i]->is_weak && operands[i]->dtype != common)
            common = vcl_dtype_promote(common, operands[i]->dtype);
    for (int i = 0; i < count; i++)
        if (operands[i]->is_weak)
            common = vcl_dtype_promote_weak(common, operands[i]->weak_dtype);
    return common;
}

/* For a function of floats alone, NumPy takes the first precision that holds each integer operand,
 * though their common integer type may need a wider one. Gives the widest's size, or 0 if this is
 * no such case. */
static int widest_integer(vcl_op op, const vcl_array *const *operands) {
    if (op == VCL_OP_DIVIDE || (vcl_ops[op].kinds & VCL_KINDS_BI))
        return 0;
    vcl_dtype common = vcl_common_dtype(operands, vcl_ops[op].arity);
    if (!vcl_dtype_is(common, VCL_KINDS_BI))
        return 0;
    int widest = 0;
    for (int i = 0; i < vcl_ops[op].arity; i++)
        widest =
            vcl_max(widest, vcl_dtype_size(operands[i]->is_weak ? common : operands[i]->dtype));
    return widest;
}

bool vcl_map_lacks_half(vcl_op op, const vcl_array *const *operands) {
    return op != VCL_OP_SIGNBIT && widest_integer(op, operands) == 1;
}

static bool weak_fits(const vcl_array *operand, vcl_dtype dtype) {
    if (!operand->is_weak || operand->weak_dtype != VCL_INT64 ||
        !vcl_dtype_is(dtype, VCL_KIND_INTEGER))
        return true;
    if (operand->dtype != VCL_INT64)
        return operand->dtype == dtype;
    int64_t value = operand->value.i64;
    int bits = 8 * vcl_dtype_size(dtype);
    if (vcl_dtype_is(dtype, VCL_KIND_UNSIGNED))
        return value >= 0 && (bits == 64 || value >> bits == 0);
    return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

vcl_status vcl_check_weak_fits(const vcl_array *operand, vcl_dtype dtype) {
    if (weak_fits(operand, dtype))
        return VCL_OK;
    if (operand->dtype == VCL_INT64)
        return vcl_fail(VCL_OVERFLOW_ERROR, "Python integer %" PRId64 " out of bounds for %s",
                        operand->value.i64, vcl_dtypes[dtype].name);
    return vcl_fail(VCL_OVERFLOW_ERROR, "Python integer too large for %s", vcl_dtypes[dtype].name);
}

vcl_status vcl_check_writable(const vcl_array *to) {
    if (to->is_readonly || (to->base && to->base->is_guarded))
        return vcl_fail(VCL_VALUE_ERROR, "assignment destination is read-only");
    if (!to->base)
        return vcl_fail(VCL_TYPE_ERROR, "a scalar cannot be an output; use a 0-d array");
    return VCL_OK;
}

/* A step, with room for the operands that had to be made for it. */
typedef struct {
    vcl_application step;
    vcl_array made[7];
    int made_count;
} rewritten;

static vcl_status make(rewritten *form, vcl_op op, vcl_dtype computed, const vcl_array *a,
                       const vcl_array *b) {
    vcl_application step = {VCL_RECIPE_MAP, op, computed, vcl_ops[op].arity, {a, b}};
    VCL_TRY(vcl_apply(&step, VCL_ORDER_UFUNC, &form->made[form->made_count]));
    form->made_count++;
    return VCL_OK;
}

static void become(rewritten *form, vcl_op op, const vcl_array *a, const vcl_array *b) {
    form->step =
        (vcl_application){VCL_RECIPE_MAP, op, form->step.computed, vcl_ops[op].arity, {a, b}};
}

static vcl_status check_exponents(const vcl_array *exponents) {
    if (!vcl_dtype_is(exponents->dtype, VCL_KIND_SIGNED) || vcl_array_size(exponents) == 0)
        return VCL_OK;
    int64_t least, most;
    VCL_TRY(vcl_reduce_range(exponents, &least, &most));
    if (least < 0)
        return vcl_fail(VCL_VALUE_ERROR,
                        "pow: integers to negative integer powers are not allowed");
    return VCL_OK;
}

/* x ** (halves / 2), for an odd number from -5 to 5, in at most four roundings. No step overflows
 * or underflows unless the result does. As in `pow`, -0 and minus infinity count as positive. */
static vcl_status rewrite_as_root(rewritten *form, int halves) {
    const vcl_array *x = form->step.operands[0];
    vcl_dtype computed = form->step.computed;
    vcl_array *made = form->made, number;
    vcl_array_of_value(&number, computed, (vcl_scalar){0});
    VCL_TRY(make(form, VCL_OP_ADD, computed, x, &number));
    vcl_array_of_value(&number, VCL_FLOAT32, (vcl_scalar){.f32 = -__builtin_inff()});
    VCL_TRY(make(form, VCL_OP_EQUAL, computed, &made[0], &number));
    number.value.f32 = __builtin_inff();
    vcl_application choice = {VCL_RECIPE_MAP, VCL_OP_WHERE, computed, 3, {&made[1], &number, made}};
    VCL_TRY(vcl_apply(&choice, VCL_ORDER_UFUNC, &made[2]));
    form->made_count++;
    become(form, VCL_OP_SQRT, &made[2], NULL);
    for (int done = 1; done != halves; done += halves > 0 ? 2 : -2) {
        VCL_TRY(make(form, form->step.op, computed, form->step.operands[0], &made[2]));
        become(form,
               halves > 0  ? VCL_OP_MULTIPLY
               : done == 1 ? VCL_OP_RECIPROCAL
                           : VCL_OP_DIVIDE,
               &made[form->made_count - 1], &made[2]);
    }
    return VCL_OK;
}

/* Small constant powers are far cheaper as products, and within the same bound on error. */
static vcl_status rewrite_power(rewritten *form) {
    const vcl_array *x = form->step.operands[0], *exponent = form->step.operands[1];
    vcl_dtype computed = form->step.computed;
    if (vcl_dtype_is(computed, VCL_KIND_SIGNED) && vcl_array_size(x) > 0)
        VCL_TRY(check_exponents(exponent));
    const void *given =
        !exponent->base || exponent->layout.ndim == 0 ? vcl_array_readable(exponent) : NULL;
    if (!given || vcl_dtype_is(computed, VCL_KIND_COMPLEX) ||
        (exponent->pin && exponent->pin != x->pin))
        return VCL_OK;
    double power;
    vcl_host_cast_loop(exponent->dtype, VCL_FLOAT64)(&power, &given, 0, 1);
    if (power == 2) {
        become(form, VCL_OP_SQUARE, x, NULL);
    } else if (power == -1 && vcl_dtype_is(computed, VCL_KIND_REAL)) {
        become(form, VCL_OP_RECIPROCAL, x, NULL);
    } else if (power == 0.5 && !x->is_scalar && vcl_numpy_release >= 3) {
        /* The root differs at -0 and at minus infinity, and is what NumPy's loop takes. */
        become(form, VCL_OP_SQRT, x, NULL);
    } else if ((power == 3 || power == 4) && x->layout.ndim > 0) {
        VCL_TRY(make(form, VCL_OP_SQUARE, computed, x, NULL));
        become(form, VCL_OP_MULTIPLY, &form->made[0], power == 3 ? x : &form->made[0]);
    } else if (fabs(power) < 3 && fabs(fmod(power, 1)) == 0.5 && vcl_array_size(x) > VCL_SMALL) {
        return rewrite_as_root(form, (int)(2 * power));
    }
    return VCL_OK;
}

/* From 2.6 on, NumPy gives inf + NaN j for a complex zero, and before that two NaNs. */
static vcl_status rewrite_reciprocal(rewritten *form) {
    const vcl_array *z = form->step.operands[0];
    vcl_dtype computed = form->step.computed;
    VCL_TRY(make(form, VCL_OP_LOGICAL_NOT, VCL_BOOL, z, NULL));
    VCL_TRY(make(form, VCL_OP_RECIPROCAL, computed, z, NULL));
    vcl_array_of_value(&form->made[form->made_count++], VCL_COMPLEX128,
                       (vcl_scalar){.c128 = {__builtin_inf(), __builtin_nan("")}});
    become(form, VCL_OP_WHERE, &form->made[0], &form->made[2]);
    form->step.operands[2] = &form->made[1];
    return VCL_OK;
}

/* No type holds both int64 and uint64, but a negative number is below every unsigned one. */
static vcl_status rewrite_mixed_comparison(rewritten *form, int signed_position) {
    vcl_op op = form->step.op;
    const vcl_array *const *operands = form->step.operands;
    vcl_array zero;
    vcl_weak_integer(0, &zero);
    bool holds_if_negative =
        op == VCL_OP_NOT_EQUAL ||
        (signed_position == 0 ? op == VCL_OP_LESS || op == VCL_OP_LESS_EQUAL
                              : op == VCL_OP_GREATER || op == VCL_OP_GREATER_EQUAL);
    VCL_TRY(make(form, op, VCL_UINT64, operands[0], operands[1]));
    VCL_TRY(make(form, holds_if_negative ? VCL_OP_LESS : VCL_OP_GREATER_EQUAL, VCL_INT64,
                 operands[signed_position], &zero));
    form->step.computed = VCL_BOOL;
    become(form, holds_if_negative ? VCL_OP_LOGICAL_OR : VCL_OP_LOGICAL_AND, &form->made[0],
           &form->made[1]);
    return VCL_OK;
}

static vcl_status rewrite_comparison(rewritten *form) {
    vcl_application *step = &form->step;
    for (int i = 0; i < 2; i++) {
        const vcl_array *one = step->operands[i], *other = step->operands[1 - i];
        if (!one->is_weak && !other->is_weak && one->dtype == VCL_INT64 &&
            other->dtype == VCL_UINT64)
            return rewrite_mixed_comparison(form, i);
        if (weak_fits(one, step->computed))
            continue;
        if (other->dtype == VCL_BOOL)
            return vcl_check_weak_fits(one, step->computed);
        /* A Python integer out of range lies beyond every element, as an infinity does. */
        bool is_negative = one->dtype == VCL_INT64
                               ? one->value.i64 < 0
                               : one->dtype == VCL_FLOAT64 && one->value.f64 < 0;
        vcl_array *beyond = &form->made[form->made_count++];
        vcl_array_of_value(beyond, VCL_FLOAT32,
                           (vcl_scalar){.f32 = is_negative ? -__builtin_inff() : __builtin_inff()});
        step->operands[i] = beyond;
        step->computed = VCL_FLOAT32;
    }
    return VCL_OK;
}

static vcl_status check_casts(const vcl_application *step, int first, vcl_dtype dtype) {
    for (int i = first; i < step->count; i++) {
        const vcl_array *operand = step->operands[i];
        if (operand->is_weak ? vcl_dtype_promote_weak(dtype, operand->weak_dtype) != dtype
                             : !vcl_dtype_same_kind(operand->dtype, dtype))
            return vcl_fail(VCL_TYPE_ERROR, "%s cannot cast an operand from %s to %s",
                            vcl_ops[step->op].name, vcl_dtypes[operand->dtype].name,
                            vcl_dtypes[dtype].name);
    }
    return VCL_OK;
}

/* Settles the types of an operation, and restates it where that is needed or much faster. */
static vcl_status resolve(rewritten *form, vcl_op op, const vcl_array *const *operands,
                          const vcl_dtype *dtype) {
    vcl_application *step = &form->step;
    form->made_count = 0;
    step->kind = VCL_RECIPE_MAP;
    step->op = op;
    step->count = vcl_ops[op].arity;
    for (int i = 0; i < step->count; i++)
        step->operands[i] = operands[i];
    int first = op == VCL_OP_WHERE; /* Its condition takes no part in promotion. */
    vcl_dtype common = vcl_common_dtype(operands + first, step->count - first);
    if (dtype && vcl_ops[op].kinds != VCL_KINDS_B && vcl_op_result(op, common) == common &&
        vcl_ops[op].result != VCL_RESULT_BOOL) {
        VCL_TRY(check_casts(step, first, *dtype));
        common = *dtype;
    }
    VCL_TRY(vcl_op_resolve(op, common, &step->computed));
    if (!dtype && common == VCL_INT32 && widest_integer(op, operands) == 2)
        step->computed = VCL_FLOAT32;
    if (dtype && vcl_op_result(op, step->computed) != *dtype)
        return vcl_fail(VCL_TYPE_ERROR, "%s cannot give %s", vcl_ops[op].name,
                        vcl_dtypes[*dtype].name);
    if (vcl_op_is_comparison(op))
        return rewrite_comparison(form);
    /* Before NumPy 2.5, `where` casts its branches, so a Python integer wraps there. */
    for (int i = first; i < step->count; i++)
        if (op != VCL_OP_WHERE || operands[i]->dtype == VCL_FLOAT64 || vcl_numpy_release >= 5)
            VCL_TRY(vcl_check_weak_fits(operands[i], step->computed));
    if (op == VCL_OP_POSITIVE && common == VCL_BOOL) /* The same, and it has a loop for bool. */
        step->op = VCL_OP_REAL;
    if (op == VCL_OP_RECIPROCAL && vcl_dtype_is(common, VCL_KIND_COMPLEX) && vcl_numpy_release >= 6)
        return rewrite_reciprocal(form);
    return op == VCL_OP_POW ? rewrite_power(form) : VCL_OK;
}

static vcl_status forget(rewritten *form, vcl_status status) {
    while (form->made_count > 0)
        vcl_array_release(&form->made[--form->made_count]);
    return status;
}

vcl_status vcl_map(vcl_op op, const vcl_array *const *operands, const vcl_dtype *dtype,
                   vcl_array *result) {
    rewritten form;
    vcl_status status = resolve(&form, op, operands, dtype);
    return forget(&form,
                  status == VCL_OK ? vcl_apply(&form.step, VCL_ORDER_UFUNC, result) : status);
}

bool vcl_map_lone_elements(vcl_op op, const vcl_array *a, const vcl_array *b, vcl_array *result) {
    const vcl_array *strong = a->is_weak ? b : a, *other = a->is_weak ? a : b;
    vcl_dtype dtype = strong->dtype;
    if (a->base || b->base || a->pin || b->pin || strong->is_weak ||
        !vcl_dtype_is(dtype, vcl_ops[op].kinds) || (op == VCL_OP_POW && dtype != VCL_FLOAT64))
        return false;
    const void *inputs[] = {&a->value, &b->value};
    double widened;
    if (other->is_weak && other->dtype == VCL_INT64 && dtype == VCL_FLOAT64) {
        widened = (double)other->value.i64;
        inputs[other == b] = &widened;
    } else if (other->dtype != dtype) {
        return false;
    }
    vcl_settings settings;
    if (vcl_hooks.settings(&settings) != VCL_OK || !vcl_settings_allow_shortcut(&settings))
        return false;
    vcl_array_of_value(result, vcl_op_result(op, dtype), (vcl_scalar){0});
    vcl_host_op_loop(op, dtype)(&result->value, inputs, 0, 1);
    return true;
}

vcl_status vcl_map_into(vcl_op op, const vcl_array *const *operands, const vcl_dtype *dtype,
                        const vcl_array *out) {
    VCL_TRY(vcl_check_writable(out));
    rewritten form;
    vcl_status status = resolve(&form, op, operands, dtype);
    if (status == VCL_OK && !vcl_dtype_same_kind(vcl_application_result(&form.step), out->dtype))
        status =
            vcl_fail(VCL_TYPE_ERROR,
                     "cannot cast the output of %s from %s to %s with casting rule 'same_kind'",
                     vcl_ops[op].name, vcl_dtypes[vcl_application_result(&form.step)].name,
                     vcl_dtypes[out->dtype].name);
    return forget(&form, status == VCL_OK ? vcl_apply_into(&form.step, out) : status);
}

vcl_status vcl_map_update(vcl_op op, vcl_array *array, const vcl_array *other) {
    vcl_array result;
    vcl_status status = vcl_map(op, (const vcl_array *[]){array, other}, NULL, &result);
    vcl_array_release(array);
    if (status == VCL_OK)
        vcl_array_move(array, &result);
    return status;
}

bool vcl_is_in_order(const vcl_array *array, vcl_order order) {
    vcl_layout layout;
    vcl_layout_copy(&layout, &array->layout);
    if (order == VCL_ORDER_F)
        vcl_layout_reverse_axes(&layout);
    return order >= VCL_ORDER_KEEP || vcl_layout_is_contiguous(&layout) ||
           vcl_layout_size(&layout) == 0;
}

static vcl_application copying(const vcl_array *from, vcl_dtype dtype) {
    return (vcl_application){VCL_RECIPE_COPY, .computed = dtype, .count = 1, .operands = {from}};
}

vcl_status vcl_copy_array(const vcl_array *from, vcl_dtype dtype, vcl_order order,
                          vcl_array *result) {
    bool is_doubtful = vcl_truth_is_doubtful(from);
    vcl_array sound;
    if (is_doubtful)
        VCL_TRY(vcl_truth_copy(from, &sound));
    vcl_application step = copying(is_doubtful ? &sound : from, dtype);
    vcl_status status = vcl_apply(&step, order, result);
    if (is_doubtful)
        vcl_array_release(&sound);
    return status;
}

vcl_status vcl_as_contiguous(const vcl_array *from, vcl_dtype dtype, vcl_array *result) {
    if (from->base && from->dtype == dtype && vcl_layout_is_contiguous(&from->layout) &&
        !vcl_truth_is_doubtful(from)) {
        vcl_array_alias(result, from);
        return VCL_OK;
    }
    vcl_array plain;
    vcl_array_move(&plain, from);
    plain.is_scalar = false;
    return vcl_copy_array(&plain, dtype, VCL_ORDER_C, result);
}

vcl_status vcl_assign(const vcl_array *to, const vcl_array *value) {
    /* `x[i] += y` ends by assigning a view to itself. */
    if (to->base && to->base == value->base && to->dtype == value->dtype &&
        vcl_layout_same_shape(&to->layout, &value->layout) &&
        vcl_layout_same_elements(&to->layout, &value->layout))
        return vcl_check_writable(to);
    VCL_TRY(vcl_check_weak_fits(value, to->dtype));
    vcl_application step = copying(value, to->dtype);
    return vcl_apply_into(&step, to);
}
