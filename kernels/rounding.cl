/* Correctly rounded float32 division and square root, for a device whose own may be 3 ULP out.
 *
 * Each takes the device's answer for the significands as a guess at 25 bits of the result. The
 * guess leaves so small a remainder that its low 32 bits are all of it, and that corrects it. */

/* The significand of a finite number other than zero, from 2^23 up, and its biased exponent. */
static inline uint significand_of(float x, int *exponent) {
    uint bits = as_uint(x) & 0x7fffffffU;
    int shift = bits < 0x800000U ? (int)clz(bits) - 8 : 0;
    *exponent = max((int)(bits >> 23), 1) - shift;
    return ((bits << shift) & 0x7fffffU) | 0x800000U;
}

static inline bool is_ordinary(float x) {
    return (as_uint(x) & 0x7fffffffU) - 1U < 0x7f7fffffU;
}

/* To nearest, and ties to even. A carry out of the significand goes into the exponent. */
static inline uint round_bits(uint bits25, bool is_inexact, int exponent) {
    int dropped = clamp(2 - exponent, 1, 26);
    uint kept = bits25 >> dropped, rest = bits25 - (kept << dropped), tie = 1U << (dropped - 1);
    kept += rest > tie || (rest == tie && (is_inexact || (kept & 1U)));
    return exponent > 254 ? 0x7f800000U : ((uint)max(exponent - 1, 0) << 23) + kept;
}

static inline float divide1(float a, float b) {
    /* Beside a zero, an infinity or a NaN, only the sign of an ordinary number counts. */
    if (!is_ordinary(a) || !is_ordinary(b))
        return (is_ordinary(a) ? copysign(1.0f, a) : a) / (is_ordinary(b) ? copysign(1.0f, b) : b);
    int exponent, lower;
    uint top = significand_of(a, &exponent), bottom = significand_of(b, &lower);
    exponent += 127 - lower - (top < bottom);
    top <<= top < bottom;
    uint quotient = (uint)((float)top / (float)bottom * 0x1p24f);
    int rest = as_int((top << 24) - quotient * bottom);
    for (; rest < 0; quotient--)
        rest += (int)bottom;
    for (; rest >= (int)bottom; quotient++)
        rest -= (int)bottom;
    uint sign = (as_uint(a) ^ as_uint(b)) & 0x80000000U;
    return as_float(sign | round_bits(quotient, rest != 0, exponent));
}

static inline float root1(float a) {
    if (!is_ordinary(a))
        return a < 0 ? NAN : a;
    if (as_int(a) < 0)
        return NAN;
    int exponent;
    uint square = significand_of(a, &exponent);
    square <<= ~exponent & 1;
    uint root = (uint)sqrt((float)square * 0x1p25f);
    int rest = as_int((square << 25) - root * root);
    while (rest < 0)
        rest += (int)(2 * --root + 1);
    while (rest > (int)(2 * root))
        rest -= (int)(2 * root++ + 1);
    return as_float(round_bits(root, rest != 0, (exponent + 127) / 2));
}

#define BY_HALVES(lanes, narrower)                                                                 \
    static inline float##lanes divide##lanes(float##lanes a, float##lanes b) {                     \
        return (float##lanes)(divide##narrower(a.lo, b.lo), divide##narrower(a.hi, b.hi));         \
    }                                                                                              \
    static inline float##lanes root##lanes(float##lanes a) {                                       \
        return (float##lanes)(root##narrower(a.lo), root##narrower(a.hi));                         \
    }
BY_HALVES(2, 1)
BY_HALVES(4, 2)
BY_HALVES(8, 4)
BY_HALVES(16, 8)

#define DIVIDE(lanes, a, b) divide##lanes(a, b)
#define ROOT(lanes, a) root##lanes(a)
