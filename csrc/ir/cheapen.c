#include "ir/cheapen.h"

#include <math.h>
#include <string.h>

/* Well inside float32's range, so that the reciprocal is normal. */
enum { LARGEST_EXPONENT = 120 };

vcl_op vcl_cheaper_op(const vcl_task *task, const vcl_step *step) {
    if (step->kind != VCL_STEP_APPLY || task->steps[step->args[1]].kind != VCL_STEP_SCALAR)
        return step->op;
    if (vcl_dtype_is(step->dtype, VCL_KIND_REAL) && step->op == VCL_OP_DIVIDE)
        return VCL_OP_MULTIPLY;
    if (vcl_dtype_is(step->dtype, VCL_KIND_INTEGER) && step->op == VCL_OP_FLOOR_DIVIDE)
        return VCL_OP_RIGHT_SHIFT;
    if (vcl_dtype_is(step->dtype, VCL_KIND_INTEGER) && step->op == VCL_OP_REMAINDER)
        return VCL_OP_BITWISE_AND;
    return step->op;
}

static bool invert(vcl_dtype dtype, const vcl_scalar *divisor, vcl_scalar *reciprocal) {
    int exponent;
    double value = dtype == VCL_FLOAT32 ? divisor->f32 : divisor->f64;
    if (fabs(frexp(value, &exponent)) != 0.5 || exponent < -LARGEST_EXPONENT ||
        exponent > LARGEST_EXPONENT)
        return false;
    if (dtype == VCL_FLOAT32)
        reciprocal->f32 = (float)(1 / value);
    else
        reciprocal->f64 = 1 / value;
    return true;
}

bool vcl_cheapen(const vcl_task *task, const vcl_step *step, vcl_scalar *replacement) {
    if (vcl_cheaper_op(task, step) == step->op)
        return false;
    const vcl_scalar *divisor = &task->scalars[task->steps[step->args[1]].slot];
    if (step->op == VCL_OP_DIVIDE)
        return invert(step->dtype, divisor, replacement);
    /* Narrower integers are the low bytes of a wide one. The top bit may be a sign. */
    int size = vcl_dtype_size(step->dtype);
    uint64_t bits = 0;
    memcpy(&bits, divisor, (size_t)size);
    if (__builtin_popcountll(bits) != 1 || bits >> (8 * size - 1))
        return false;
    replacement->u64 = step->op == VCL_OP_REMAINDER ? bits - 1 : (uint64_t)__builtin_ctzll(bits);
    return true;
}
