/* The scalar operations of ops.def, the reductions, and the types that each computes in. */
#pragma once

#include "base/status.h"
#include "ir/dtype.h"

typedef enum {
#define VCL_OP(ID, ...) VCL_OP_##ID,
#include "ir/ops.def"
#undef VCL_OP
    VCL_OP_COUNT,
} vcl_op;

/* The `kinds` column. */
enum {
    VCL_KINDS_B = VCL_KIND_BOOL,
    VCL_KINDS_I = VCL_KIND_INTEGER,
    VCL_KINDS_R = VCL_KIND_REAL,
    VCL_KINDS_BI = VCL_KINDS_B | VCL_KINDS_I,
    VCL_KINDS_IR = VCL_KINDS_I | VCL_KINDS_R,
    VCL_KINDS_RC = VCL_KIND_FLOATING,
    VCL_KINDS_BIR = VCL_KINDS_BI | VCL_KINDS_R,
    VCL_KINDS_IRC = VCL_KINDS_I | VCL_KINDS_RC,
    VCL_KINDS_BIRC = VCL_KINDS_BI | VCL_KINDS_RC,
};

/* The `result` column. */
typedef enum { VCL_RESULT_SAME, VCL_RESULT_BOOL, VCL_RESULT_REAL } vcl_result_rule;

typedef struct {
    const char *name, *numpy_name;
    int arity;
    unsigned kinds;
    vcl_result_rule result;
    int cost;
} vcl_op_info;

extern const vcl_op_info vcl_ops[VCL_OP_COUNT];

/* The x of the NumPy 2.x whose rules apply, where its releases differ. */
extern int vcl_numpy_release;

/* The type that `op` computes in when its operands promote to `common`. */
vcl_status vcl_op_resolve(vcl_op op, vcl_dtype common, vcl_dtype *computed);

static inline vcl_dtype vcl_op_result(vcl_op op, vcl_dtype computed) {
    switch (vcl_ops[op].result) {
    case VCL_RESULT_BOOL: return VCL_BOOL;
    case VCL_RESULT_REAL: return vcl_dtype_real(computed);
    default: return computed;
    }
}

/* The type in which `op` takes operand number `position`. */
static inline vcl_dtype vcl_op_operand(vcl_op op, vcl_dtype computed, int position) {
    return op == VCL_OP_WHERE && position == 0 ? VCL_BOOL : computed;
}

/* Rough time per element, in additions. */
static inline int vcl_op_cost(vcl_op op, vcl_dtype computed) {
    return vcl_ops[op].cost * (vcl_dtype_is(computed, VCL_KIND_COMPLEX) ? 6 : 1);
}

/* Its column of ops.def, as text. */
const char *vcl_op_expression(vcl_op op, vcl_dtype computed);

/* Whether it can divide by zero, overflow or make a NaN, in a way that NumPy warns of. */
bool vcl_op_can_fault(vcl_op op, vcl_dtype computed);
bool vcl_cast_can_fault(vcl_dtype from, vcl_dtype to);

static inline bool vcl_op_is_a_ufunc(vcl_op op) {
    return op < VCL_OP_ERF;
}

static inline bool vcl_op_is_comparison(vcl_op op) {
    return op >= VCL_OP_EQUAL && op <= VCL_OP_GREATER_EQUAL;
}

/* Each reduction takes all 13 dtypes and keeps its operand's, but for the last two, which give the
 * int64 position of the first extreme. NaN is the extreme of both. On bool, `any` is the maximum
 * and `all` the minimum. The first four can also be scanned. */
typedef enum {
    VCL_REDUCE_SUM,
    VCL_REDUCE_PROD,
    VCL_REDUCE_MIN,
    VCL_REDUCE_MAX,
    VCL_REDUCE_ARGMIN,
    VCL_REDUCE_ARGMAX,
    VCL_REDUCTION_COUNT,
} vcl_reduction;

typedef struct {
    const char *name;
    vcl_op combine; /* Joins two values. */
} vcl_reduction_info;

extern const vcl_reduction_info vcl_reductions[VCL_REDUCTION_COUNT];

static inline bool vcl_reduction_gives_position(vcl_reduction reduction) {
    return reduction >= VCL_REDUCE_ARGMIN;
}

/* Whether regrouping a reduction could change more than its rounding: a part of a floating product
 * can overflow where the whole, taken in order, does not. */
static inline bool vcl_reduction_needs_order(vcl_reduction reduction, vcl_dtype dtype) {
    return reduction == VCL_REDUCE_PROD && vcl_dtype_is(dtype, VCL_KIND_FLOATING);
}
