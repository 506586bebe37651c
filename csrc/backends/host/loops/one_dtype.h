/* Defines the scalar operations on one dtype, includes TEMPLATE, and forgets the dtype.
 *
 * NAME, DTYPE  the dtype's name, which TYPED appends, and its vcl_dtype
 * KIND         KIND_BOOL, KIND_INTEGER, KIND_REAL or KIND_COMPLEX
 * T, R         the C type of an element, and of its real part
 * UNSIGNED     for integers: a type in which their arithmetic wraps
 * IS_64_BITS   defined for int64 and uint64
 * PRECISION    for floating types: the suffix of libm's functions
 * PART_NAME    for complex types: the NAME of a part
 *
 * Each row of ops.def becomes a function: TYPED(scalar_ADD)(a, b), and so on. */

#if KIND != KIND_COMPLEX
#define R T
#endif

#if KIND == KIND_BOOL
#define COLUMN(boolean, integer, real, pair) boolean
#elif KIND == KIND_INTEGER
#define COLUMN(boolean, integer, real, pair) integer
#include "kernels/scalar_integer.h"
#elif KIND == KIND_REAL
#define COLUMN(boolean, integer, real, pair) real
#include "kernels/scalar_real.h"
#else
#define COLUMN(boolean, integer, real, pair) pair
#define FROM_LIBM(f)                                                                               \
    static inline T TYPED(complex_##f)(T a) {                                                      \
        union {                                                                                    \
            T parts;                                                                               \
            R _Complex number;                                                                     \
        } z = {a};                                                                                 \
        z.number = MATH(c##f)(z.number);                                                           \
        return z.parts;                                                                            \
    }
// clang-format off
FROM_LIBM(sqrt) FROM_LIBM(exp) FROM_LIBM(log)
FROM_LIBM(sin) FROM_LIBM(cos) FROM_LIBM(tan) FROM_LIBM(asin) FROM_LIBM(acos) FROM_LIBM(atan)
FROM_LIBM(sinh) FROM_LIBM(cosh) FROM_LIBM(tanh) FROM_LIBM(asinh) FROM_LIBM(acosh) FROM_LIBM(atanh)
// clang-format on
#undef FROM_LIBM
/* log1p takes the logarithm of a length near one, where the last bit counts for much. */
#pragma push_macro("hypotf")
#undef hypotf
#define hypotf inline_hypotf
#include "kernels/scalar_complex.h"
#pragma pop_macro("hypotf")
#endif

/* The C type of each entry of the `result` column. */
#define RESULT_SAME T
#define RESULT_BOOL uint8_t
#define RESULT_REAL R

#define UNUSED __attribute__((unused))
#define OPERANDS_1 T a UNUSED
#define OPERANDS_2 T a UNUSED, T b UNUSED
#define OPERANDS_3 uint8_t a, T b, T c
/* A column that is never installed still has to compile. */
#define NONE ((result_type){0})
#define VCL_OP(ID, name, numpy, arity, kinds, result, cost, boolean, integer, real, pair)          \
    UNUSED static inline RESULT_##result TYPED(scalar_##ID)(OPERANDS_##arity) {                    \
        typedef RESULT_##result result_type UNUSED;                                                \
        return COLUMN((boolean), (integer), (real), (pair));                                       \
    }
#include "ir/ops.def"
#undef VCL_OP

#include TEMPLATE

#undef COLUMN
#undef NAME
#undef DTYPE
#undef KIND
#undef T
#undef R
#undef UNSIGNED
#undef IS_64_BITS
#undef PRECISION
#undef PART_NAME
