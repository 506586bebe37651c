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

/* The logarithms of positive normal numbers, within 1 ULP. With x = 2^k m and m near 1, that of m
 * is 2 atanh(s) for s = (m - 1) / (m + 1), and s^2 is under 0.03. Short loops overlap best. */
static inline void logs_of_normals(double *to, const double *x, int64_t count) {
    const int64_t one = (double_bits){1}.bits, least = (double_bits){M_SQRT1_2}.bits;
    const double ln2_high = 0x1.62e42fefa38p-1, ln2_low = 0x1.ef35793c7673p-45;
    double f[count], s[count], series[count];
    FOR_EACH (i, count) {
        uint64_t shifted = (uint64_t)((double_bits){x[i]}.bits + (one - least));
        f[i] = (double_bits){.bits = (int64_t)(shifted & (UINT64_MAX >> 12)) + least}.real - 1;
        s[i] = f[i] / (f[i] + 2);
        to[i] = small_to_double((int64_t)(shifted >> 52) - 1023);
    }
    FOR_EACH (i, count) {
        double z = s[i] * s[i], w = z * z, v = w * w;
        double low = (2.0 / 3 + z * (2.0 / 5)) + w * (2.0 / 7 + z * (2.0 / 9));
        double high = (2.0 / 11 + z * (2.0 / 13)) + w * (2.0 / 15 + z * (2.0 / 17));
        series[i] = z * (low + v * (high + v * (2.0 / 19)));
    }
    FOR_EACH (i, count)
        to[i] = to[i] * ln2_high + (f[i] - (s[i] * (f[i] - series[i]) - to[i] * ln2_low));
}

/* sin(x + turn * pi), to a float32's precision, for a float32 up to 2^26. */
static inline double sine_of_float(double x, double turn) {
    const double pi_high = 0x1.921fb5p1, pi_low = 0x1.110b4611a6263p-25;
    double_bits whole = {x * M_1_PI + turn + UNIT_PLACE.real};
    double k = whole.real - UNIT_PLACE.real - turn, r = (x - k * pi_high) - k * pi_low, z = r * r;
    double sine =
        r + r * z *
                (-1.0 / 6 +
                 z * (1.0 / 120 +
                      z * (-1.0 / 5040 +
                           z * (1.0 / 362880 + z * (-1.0 / 39916800 + z * (1.0 / 6227020800))))));
    return (double_bits){.bits = (double_bits){sine}.bits ^ (int64_t)((uint64_t)whole.bits << 63)}
        .real;
}

#define TEMPLATE "map_template.h"
#include "each_dtype.h"

static void install_maps(vcl_loop_table *table) {
    INSTALL_EACH_DTYPE(install_ops, table);
    INSTALL_EACH_DTYPE(install_casts, table);
    INSTALL_EACH_DTYPE(install_shortcuts, table);
}
