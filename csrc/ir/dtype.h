/* The 13 element types, and NumPy 2's rules for combining them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    VCL_BOOL, /* One byte, 0 or 1. */
    VCL_INT8,
    VCL_INT16,
    VCL_INT32,
    VCL_INT64,
    VCL_UINT8,
    VCL_UINT16,
    VCL_UINT32,
    VCL_UINT64,
    VCL_FLOAT32,
    VCL_FLOAT64,
    VCL_COMPLEX64,
    VCL_COMPLEX128,
    VCL_DTYPE_COUNT,
} vcl_dtype;

/* Bits, so that a set of kinds is a mask; ordered as "same kind" casting allows. */
typedef enum {
    VCL_KIND_BOOL = 1,
    VCL_KIND_UNSIGNED = 2,
    VCL_KIND_SIGNED = 4,
    VCL_KIND_REAL = 8,
    VCL_KIND_COMPLEX = 16,
    VCL_KIND_INTEGER = VCL_KIND_UNSIGNED | VCL_KIND_SIGNED,
    VCL_KIND_FLOATING = VCL_KIND_REAL | VCL_KIND_COMPLEX,
} vcl_dtype_kind;

typedef struct {
    const char *name; /* NumPy's. */
    int size;
    vcl_dtype_kind kind;
} vcl_dtype_info;

extern const vcl_dtype_info vcl_dtypes[VCL_DTYPE_COUNT];

/* One element of any dtype, in the bytes that it would have in an array. */
typedef union {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    float c64[2];
    double c128[2];
} vcl_scalar;

static inline int vcl_dtype_size(vcl_dtype dtype) {
    return vcl_dtypes[dtype].size;
}

static inline bool vcl_dtype_is(vcl_dtype dtype, unsigned kinds) {
    return (vcl_dtypes[dtype].kind & kinds) != 0;
}

/* The type of a complex type's parts; any other type itself. */
static inline vcl_dtype vcl_dtype_real(vcl_dtype dtype) {
    return dtype == VCL_COMPLEX64 ? VCL_FLOAT32 : dtype == VCL_COMPLEX128 ? VCL_FLOAT64 : dtype;
}

/* numpy.promote_types. */
vcl_dtype vcl_dtype_promote(vcl_dtype a, vcl_dtype b);

/* The result of combining an array with a Python scalar, which gives its kind but not its width.
 * `weak` is bool, int64, float64 or complex128. */
vcl_dtype vcl_dtype_promote_weak(vcl_dtype strong, vcl_dtype weak);

/* numpy.can_cast(from, to, "same_kind"): what an in-place operator allows. */
static inline bool vcl_dtype_same_kind(vcl_dtype from, vcl_dtype to) {
    return vcl_dtypes[from].kind <= vcl_dtypes[to].kind;
}
