/* What every template may use: the words of ops.def in C, and the shape of this level's vectors.
 *
 * The words that depend on the element type are defined by each_dtype.h. */
#pragma once

#include <complex.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "backends/host/loops/table.h"
#include "base/numeric.h"

/* One expression serves signed and unsigned types, so some comparisons are always false. */
#pragma GCC diagnostic ignored "-Wtype-limits"

/* The including file defines IS_BASELINE as 1 or 0. The rest follows the compiler's flags. */
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define VECTOR_ISA 'e'
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define VECTOR_ISA 'd'
#elif defined(__x86_64__)
#define VECTOR_BYTES 16
#define VECTOR_ISA 'b'
#else
#define VECTOR_BYTES 16
#define VECTOR_ISA 'n'
#endif

/* A loop whose iterations are independent. That holds when the output is one of the inputs too,
 * and spares the compiler a second, scalar copy for overlapping arrays. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif
#define FOR_EACH(i, count) INDEPENDENT for (int64_t i = 0; i < (count); i++)
/* The same over a constant count. Unrolling it first would hide the loop from the vectoriser. */
#define FOR_EACH_LANE(i, count) _Pragma("GCC unroll 1") for (int i = 0; i < (count); i++)

#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
/* A name of which there is one for each dtype: TYPED(add) is add_float32, and so on. */
#define TYPED(name) JOIN(name##_, NAME)

typedef struct {
    float x, y;
} complex64;

typedef struct {
    double x, y;
} complex128;

#define HELPER(f) TYPED(helper_##f)
#define U(x) ((UNSIGNED)(x))
#define WRAP(x) ((T)(x))
#define K(n) ((R)(n))
#define PAIR(x, y) ((T){x, y})
#define MATH(f) JOIN(f, PRECISION)
#define RATIO(a, b) ((a) / (b))
#define CMATH(f) TYPED(complex_##f)

/* libm's hypot cannot be inlined, and libmvec's cannot read the parts of a complex number. These
 * are within 2 ULP, and vectorise. An infinity wins over a NaN. */

static inline float inline_hypotf(float x, float y) {
    float length = (float)sqrt((double)x * x + (double)y * y);
    return ((fabsf(x) == INFINITY) | (fabsf(y) == INFINITY)) ? INFINITY : length;
}

/* The same in single precision, whose roots take a quarter of the time. NumPy's absolute value of a
 * complex number is no more exact than this. */
static inline float single_hypotf(float x, float y) {
    x = fabsf(x);
    y = fabsf(y);
    float larger = x > y ? x : y;
    float scale = larger > 0x1p60F ? 0x1p-70F : 1, undo = larger > 0x1p60F ? 0x1p70F : 1;
    scale = larger < 0x1p-50F ? 0x1p90F : scale;
    undo = larger < 0x1p-50F ? 0x1p-90F : undo;
    float length = sqrtf((x * scale) * (x * scale) + (y * scale) * (y * scale)) * undo;
    return ((x == INFINITY) | (y == INFINITY)) ? INFINITY : length;
}

static inline double inline_hypot(double x, double y) {
    x = fabs(x);
    y = fabs(y);
    /* Powers of two scale exactly, and keep the squares from overflowing or vanishing. */
    double larger = x > y ? x : y;
    double scale = larger > 0x1p500 ? 0x1p-600 : 1, undo = larger > 0x1p500 ? 0x1p600 : 1;
    scale = larger < 0x1p-400 ? 0x1p600 : scale;
    undo = larger < 0x1p-400 ? 0x1p-600 : undo;
    double length = sqrt((x * scale) * (x * scale) + (y * scale) * (y * scale)) * undo;
    return ((x == INFINITY) | (y == INFINITY)) ? INFINITY : length;
}

#define hypotf(x, y) (KIND == KIND_COMPLEX ? single_hypotf(x, y) : inline_hypotf(x, y))
#define hypot(x, y) inline_hypot(x, y)

/* Calls TYPED(function)(table) for every dtype. */
#define INSTALL_EACH_DTYPE(function, table)                                                        \
    (function##_boolean(table), function##_int8(table), function##_int16(table),                   \
     function##_int32(table), function##_int64(table), function##_uint8(table),                    \
     function##_uint16(table), function##_uint32(table), function##_uint64(table),                 \
     function##_float32(table), function##_float64(table), function##_complex64(table),            \
     function##_complex128(table))
