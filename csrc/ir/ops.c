#include "ir/ops.h"

const vcl_op_info vcl_ops[VCL_OP_COUNT] = {
#define VCL_OP(ID, name, numpy, arity, kinds, result, cost, ...)                                   \
    {#name, #numpy, arity, VCL_KINDS_##kinds, VCL_RESULT_##result, cost},
#include "ir/ops.def"
#undef VCL_OP
};

const vcl_reduction_info vcl_reductions[VCL_REDUCTION_COUNT] = {
    [VCL_REDUCE_SUM] = {"sum", VCL_OP_ADD},
    [VCL_REDUCE_PROD] = {"prod", VCL_OP_MULTIPLY},
    [VCL_REDUCE_MIN] = {"min", VCL_OP_MINIMUM},
    [VCL_REDUCE_MAX] = {"max", VCL_OP_MAXIMUM},
    [VCL_REDUCE_ARGMIN] = {"argmin", VCL_OP_MINIMUM},
    [VCL_REDUCE_ARGMAX] = {"argmax", VCL_OP_MAXIMUM},
};

int vcl_numpy_release;

/* NumPy refuses these on bool, where it would otherwise compute in int8. */
static bool refuses_bool(vcl_op op) {
    return op == VCL_OP_SUBTRACT || op == VCL_OP_NEGATIVE || op == VCL_OP_POSITIVE ||
           op == VCL_OP_SIGN || op == VCL_OP_GCD || op == VCL_OP_LCM;
}

vcl_status vcl_op_resolve(vcl_op op, vcl_dtype common, vcl_dtype *computed) {
    unsigned kinds = vcl_ops[op].kinds;
    if (vcl_dtype_is(common, kinds))
        *computed = common;
    else if (kinds == VCL_KINDS_B ||
             (op == VCL_OP_POSITIVE && common == VCL_BOOL && vcl_numpy_release >= 6))
        *computed = VCL_BOOL;
    else if (common == VCL_BOOL && (kinds & VCL_KINDS_I) && !refuses_bool(op))
        *computed = VCL_INT8;
    else if (vcl_dtype_is(common, VCL_KINDS_BI) && !(kinds & VCL_KINDS_I))
        /* For one-byte types NumPy picks float16, which we do not have. */
        *computed = op == VCL_OP_DIVIDE ? VCL_FLOAT64 : vcl_dtype_promote(common, VCL_FLOAT32);
    else
        return vcl_fail(VCL_TYPE_ERROR, "%s is not supported for operands that promote to %s",
                        vcl_ops[op].name, vcl_dtypes[common].name);
    return VCL_OK;
}

bool vcl_cast_can_fault(vcl_dtype from, vcl_dtype to) {
    return vcl_dtype_is(from, VCL_KIND_FLOATING) && to != VCL_BOOL &&
           vcl_dtype_promote(from, to) != to;
}

bool vcl_op_can_fault(vcl_op op, vcl_dtype computed) {
    bool is_floating = vcl_dtype_is(computed, VCL_KIND_FLOATING);
    switch (op) {
    case VCL_OP_FLOOR_DIVIDE:
    case VCL_OP_REMAINDER:
    case VCL_OP_FMOD: return true;
    case VCL_OP_ADD:
    case VCL_OP_SUBTRACT:
    case VCL_OP_MULTIPLY:
    case VCL_OP_SQUARE: return is_floating;
    /* The other cheap ones only move, compare or round their operands. */
    default: return is_floating && vcl_ops[op].cost > 2 && vcl_op_is_a_ufunc(op);
    }
}

const char *vcl_op_expression(vcl_op op, vcl_dtype computed) {
    static const struct {
        const char *boolean, *integer, *real, *complex;
    } expressions[VCL_OP_COUNT] = {
#define VCL_OP(ID, name, numpy, arity, kinds, result, cost, boolean, integer, real, complex)       \
    {#boolean, #integer, #real, #complex},
#include "ir/ops.def"
#undef VCL_OP
    };
    switch (vcl_dtypes[computed].kind) {
    case VCL_KIND_BOOL: return expressions[op].boolean;
    case VCL_KIND_REAL: return expressions[op].real;
    case VCL_KIND_COMPLEX: return expressions[op].complex;
    default: return expressions[op].integer;
    }
}
