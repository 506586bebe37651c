/* One level's elementwise loops: operations, casts and vector maths. Defines install_maps. */
#pragma once

#include "backends/host/loops/vocabulary.h"

/* An operation that costs this much calls libm, or branches. It is compiled once, for the baseline,
 * and as one loop that steps over uniform operands by zero. */
enum { SLOW_COST = 13 };
#define IS_SLOW(ID, cost)                                                                          \
    ((cost) >= SLOW_COST || VCL_OP_##ID == VCL_OP_EXP || VCL_OP_##ID == VCL_OP_EXP2 ||             \
     (KIND == KIND_COMPLEX && (VCL_OP_##ID == VCL_OP_SQRT || VCL_OP_##ID == VCL_OP_SIGN)))

/* Repeats the first element of `out`, for a loop whose operands are all uniform. */
__attribute__((noinline)) static void repeat_first(void *out, int size, int64_t count) {
    vcl_plane first = {out, 0, 0}, rest = {(char *)out + size, 0, size};
    if (count > 1)
        vcl_loops->copy[vcl_width_index(size)](&rest, &first, 1, count - 1);
}

#define LOOP_HEAD(name)                                                                            \
    static void name(void *out, const void *const *inputs, unsigned uniform, int64_t count)

/* The elements to compute, and what to do about the others, given the bits of all the operands. */
#define DISTINCT(all) (uniform == (all) ? vcl_min(count, 1) : count)
#define REPEAT_IF_UNIFORM(all)                                                                     \
    if (uniform == (all))                                                                          \
    repeat_first(to, sizeof *to, count)

#define DEFINE_LOOP_1(name, OUT, scalar, is_slow)                                                  \
    LOOP_HEAD(name) {                                                                              \
        OUT *to = out;                                                                             \
        const T *a = inputs[0];                                                                    \
        int64_t distinct = DISTINCT(1);                                                            \
        FOR_EACH (i, distinct)                                                                     \
            to[i] = scalar(a[i]);                                                                  \
        REPEAT_IF_UNIFORM(1);                                                                      \
    }

#define DEFINE_LOOP_2(name, OUT, scalar, is_slow)                                                  \
    LOOP_HEAD(name) {                                                                              \
        OUT *to = out;                                                                             \
        const T *a = inputs[0], *b = inputs[1];                                                    \
        if (is_slow) {                                                                             \
            for (int64_t i = 0; i < count; i++)                                                    \
                to[i] = scalar(a[uniform & 1 ? 0 : i], b[uniform & 2 ? 0 : i]);                    \
        } else if (uniform == 1) {                                                                 \
            const T same = *a;                                                                     \
            FOR_EACH (i, count)                                                                    \
                to[i] = scalar(same, b[i]);                                                        \
        } else if (uniform == 2) {                                                                 \
            const T same = *b;                                                                     \
            FOR_EACH (i, count)                                                                    \
                to[i] = scalar(a[i], same);                                                        \
        } else {                                                                                   \
            int64_t distinct = DISTINCT(3);                                                        \
            FOR_EACH (i, distinct)                                                                 \
                to[i] = scalar(a[i], b[i]);                                                        \
            REPEAT_IF_UNIFORM(3);                                                                  \
        }                                                                                          \
    }

/* The one operation of three operands is `where`, so a uniform first operand picks a whole input.
 */
#define DEFINE_LOOP_3(name, OUT, scalar, is_slow)                                                  \
    LOOP_HEAD(name) {                                                                              \
        OUT *to = out;                                                                             \
        const uint8_t *a = inputs[0];                                                              \
        const T *b = inputs[1], *c = inputs[2];                                                    \
        if (count == 0)                                                                            \
            return;                                                                                \
        const T same_b = *b, same_c = *c;                                                          \
        if (uniform & 1) {                                                                         \
            int picked = *a ? 1 : 2;                                                               \
            vcl_loops->cast[DTYPE][DTYPE](out, &inputs[picked], uniform >> picked & 1, count);     \
        } else if (uniform == 2) {                                                                 \
            FOR_EACH (i, count)                                                                    \
                to[i] = scalar(a[i], same_b, c[i]);                                                \
        } else if (uniform == 4) {                                                                 \
            FOR_EACH (i, count)                                                                    \
                to[i] = scalar(a[i], b[i], same_c);                                                \
        } else if (uniform == 6) {                                                                 \
            FOR_EACH (i, count)                                                                    \
                to[i] = scalar(a[i], same_b, same_c);                                              \
        } else {                                                                                   \
            FOR_EACH (i, count)                                                                    \
                to[i] = scalar(a[i], b[i], c[i]);                                                  \
        }                                                                                          \
    }

/* Between integers below 2^51 and doubles, by way of a double whose last place is worth one.
 * Only AVX-512 and NEON have vector instructions for the conversions themselves. */
typedef union {
    double real;
    int64_t bits;
} double_bits;

static const double_bits UNIT_PLACE = {0x1.8p52};

static inline double small_to_double(int64_t a) {
    return (double_bits){.bits = a + UNIT_PLACE.bits}.real - UNIT_PLACE.real;
}

static inline int64_t small_from_double(double a) {
    return (double_bits){a + UNIT_PLACE.real}.bits - UNIT_PLACE.bits;
}

/* Any 64-bit integer, as its two halves: each is converted exactly, and their sum rounds once. */
static inline double wide_to_double(uint64_t a, bool is_signed) {
    double_bits low = {0x1p52}, high = {0x1p84};
    low.bits |= (int64_t)(a & UINT32_MAX);
    high.bits |= (int64_t)((a >> 32) ^ (is_signed ? UINT64_C(1) << 31 : 0));
    return (high.real - (0x1p84 + 0x1p52 + (is_signed ? 0x1p63 : 0))) + low.real;
}

/* The quotient, rounded towards zero, and the exact rest, of |a| and |b|, for a quotient below
 * 2^25. Each half of the divisor times such a quotient is exact, and so is each difference. */
static inline double divide_magnitudes(double a, double b, double *quotient) {
    a = fabs(a);
    b = fabs(b);
    double high = (double_bits){.bits = (double_bits){b}.bits & -(INT64_C(1) << 27)}.real;
    double whole = floor(a / b), rest = (a - whole * high) - whole * (b - high);
    *quotient = whole - (rest < 0 ? 1 : 0);
    return rest + (rest < 0 ? b : 0);
}

#define TEMPLATE "map_template.h"
#include "each_dtype.h"

static void install_maps(vcl_loop_table *table) {
    INSTALL_EACH_DTYPE(install_ops, table);
    INSTALL_EACH_DTYPE(install_casts, table);
    INSTALL_EACH_DTYPE(install_shortcuts, table);
}
