/* Division by a power of two is exactly a multiplication, a shift or a mask. */
#include <math.h>

#include "backends/host/program.h"

/* Well inside float32's range, so that the reciprocal is normal. */
enum { LARGEST_EXPONENT = 120 };

static void convert(vcl_scalar *out, vcl_dtype to, const void *value, vcl_dtype from) {
    vcl_loops->cast[from][to](out, &value, 0, 1);
}

vcl_op vcl_host_cheapen(vcl_op op, vcl_dtype dtype, const vcl_scalar *divisor,
                        vcl_scalar *replacement) {
    vcl_scalar wide;
    if (op == VCL_OP_DIVIDE && vcl_dtype_is(dtype, VCL_KIND_REAL)) {
        int exponent;
        convert(&wide, VCL_FLOAT64, divisor, dtype);
        if (fabs(frexp(wide.f64, &exponent)) != 0.5 || exponent < -LARGEST_EXPONENT ||
            exponent > LARGEST_EXPONENT)
            return op;
        convert(replacement, dtype, &(double){1 / wide.f64}, VCL_FLOAT64);
        return VCL_OP_MULTIPLY;
    }
    if ((op != VCL_OP_FLOOR_DIVIDE && op != VCL_OP_REMAINDER) ||
        !vcl_dtype_is(dtype, VCL_KIND_INTEGER))
        return op;
    convert(&wide, VCL_INT64, divisor, dtype);
    if (wide.i64 <= 0 || (wide.i64 & (wide.i64 - 1)))
        return op;
    int64_t operand = op == VCL_OP_REMAINDER ? wide.i64 - 1 : __builtin_ctzll(wide.u64);
    convert(replacement, dtype, &operand, VCL_INT64);
    return op == VCL_OP_REMAINDER ? VCL_OP_BITWISE_AND : VCL_OP_RIGHT_SHIFT;
}
