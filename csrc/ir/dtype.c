#include "ir/dtype.h"

const vcl_dtype_info vcl_dtypes[VCL_DTYPE_COUNT] = {
    [VCL_BOOL] = {"bool", 1, VCL_KIND_BOOL},
    [VCL_INT8] = {"int8", 1, VCL_KIND_SIGNED},
    [VCL_INT16] = {"int16", 2, VCL_KIND_SIGNED},
    [VCL_INT32] = {"int32", 4, VCL_KIND_SIGNED},
    [VCL_INT64] = {"int64", 8, VCL_KIND_SIGNED},
    [VCL_UINT8] = {"uint8", 1, VCL_KIND_UNSIGNED},
    [VCL_UINT16] = {"uint16", 2, VCL_KIND_UNSIGNED},
    [VCL_UINT32] = {"uint32", 4, VCL_KIND_UNSIGNED},
    [VCL_UINT64] = {"uint64", 8, VCL_KIND_UNSIGNED},
    [VCL_FLOAT32] = {"float32", 4, VCL_KIND_REAL},
    [VCL_FLOAT64] = {"float64", 8, VCL_KIND_REAL},
    [VCL_COMPLEX64] = {"complex64", 8, VCL_KIND_COMPLEX},
    [VCL_COMPLEX128] = {"complex128", 16, VCL_KIND_COMPLEX},
};

static bool needs_double(vcl_dtype dtype) {
    if (vcl_dtype_is(dtype, VCL_KIND_FLOATING))
        return vcl_dtype_real(dtype) == VCL_FLOAT64;
    return vcl_dtype_size(dtype) > 2;
}

vcl_dtype vcl_dtype_promote(vcl_dtype a, vcl_dtype b) {
    vcl_dtype low = a < b ? a : b, high = a < b ? b : a;
    if (low == VCL_BOOL || vcl_dtypes[low].kind == vcl_dtypes[high].kind)
        return high;
    if (vcl_dtype_is(high, VCL_KIND_COMPLEX))
        return needs_double(low) ? VCL_COMPLEX128 : high;
    if (vcl_dtype_is(high, VCL_KIND_REAL))
        return needs_double(low) ? VCL_FLOAT64 : high;
    /* Signed with unsigned: the narrowest signed type that holds both, if there is one. */
    if (vcl_dtype_size(low) > vcl_dtype_size(high))
        return low;
    return high == VCL_UINT64 ? VCL_FLOAT64 : (vcl_dtype)(VCL_INT16 + (high - VCL_UINT8));
}

vcl_dtype vcl_dtype_promote_weak(vcl_dtype strong, vcl_dtype weak) {
    if (weak == VCL_INT64)
        return strong == VCL_BOOL ? weak : strong;
    if (vcl_dtypes[weak].kind <= vcl_dtypes[strong].kind)
        return strong;
    return strong == VCL_FLOAT32 ? VCL_COMPLEX64 : weak;
}
