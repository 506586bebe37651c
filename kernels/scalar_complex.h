/* The complex helpers of ops.def: the operations where NumPy does not follow C99, or C99 has none.
 *
 * Both C and scalar OpenCL C. Include once for each complex type, having defined:
 *
 * T           the type, whose parts are .x and .y
 * R           the type of a part
 * HELPER(f)   a name for f that is unique to T
 * PAIR(x, y)  the T with those parts
 * MATH(f)     the real function f on R
 * CMATH(f)    C99's complex function f on T; only exp and log are used here
 */

static inline int HELPER(has_nan)(T a) {
    return (a.x != a.x) | (a.y != a.y);
}

/* The order is lexicographic, and a NaN in any part makes every comparison false. */
static inline int HELPER(less)(T a, T b) {
    return ((a.x < b.x) & (a.y == a.y) & (b.y == b.y)) | ((a.x == b.x) & (a.y < b.y));
}

static inline int HELPER(less_equal)(T a, T b) {
    return ((a.x < b.x) & (a.y == a.y) & (b.y == b.y)) | ((a.x == b.x) & (a.y <= b.y));
}

static inline T HELPER(multiply)(T a, T b) {
    return PAIR(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* NumPy's product of arrays, as against scalars, leaves one term of each part unrounded wherever
 * the processor can. An iteration such as z * z + c soon shows the difference. */
static inline T HELPER(fused_multiply)(T a, T b) {
#if defined(__x86_64__) && !defined(__AVX2__) && !defined(__OPENCL_VERSION__)
    return HELPER(multiply)(a, b);
#else
    return PAIR(MATH(fma)(a.x, b.x, -(a.y * b.y)), MATH(fma)(a.x, b.y, a.y * b.x));
#endif
}

/* Smith's method: scaling by the divisor's larger part avoids squaring it, which could overflow. */
static inline T HELPER(divide)(T a, T b) {
    if (b.x == (R)0 && b.y == (R)0)
        return PAIR(a.x / MATH(fabs)(b.x), a.y / MATH(fabs)(b.y));
    if (MATH(fabs)(b.x) >= MATH(fabs)(b.y)) {
        R ratio = b.y / b.x, scale = (R)1 / (b.x + b.y * ratio);
        return PAIR((a.x + a.y * ratio) * scale, (a.y - a.x * ratio) * scale);
    }
    R ratio = b.x / b.y, scale = (R)1 / (b.y + b.x * ratio);
    return PAIR((a.x * ratio + a.y) * scale, (a.y * ratio - a.x) * scale);
}

static inline T HELPER(reciprocal)(T a) {
    if (MATH(fabs)(a.x) >= MATH(fabs)(a.y)) {
        R ratio = a.y / a.x, divisor = a.x + a.y * ratio;
        return PAIR((R)1 / divisor, -ratio / divisor);
    }
    R ratio = a.x / a.y, divisor = a.x * ratio + a.y;
    return PAIR(ratio / divisor, (R)-1 / divisor);
}

static inline int HELPER(is_infinite_part)(R part) {
    return MATH(fabs)(part) == (R)INFINITY;
}

static inline T HELPER(sign)(T a) {
    R length = MATH(hypot)(a.x, a.y);
    if (length == (R)0)
        return PAIR((R)0, (R)0);
    if (!HELPER(is_infinite_part)(length))
        return PAIR(a.x / length, a.y / length);
    if (!HELPER(is_infinite_part)(a.x))
        return PAIR((R)0, a.y > (R)0 ? (R)1 : (R)-1);
    if (!HELPER(is_infinite_part)(a.y))
        return PAIR(a.x > (R)0 ? (R)1 : (R)-1, (R)0);
    return PAIR((R)NAN, (R)NAN);
}

/* Keeps only the direction of an infinite number, and clears the NaNs of any other. */
static inline T HELPER(tamed)(T a) {
    int x = HELPER(is_infinite_part)(a.x), y = HELPER(is_infinite_part)(a.y);
    if (x | y)
        return PAIR(MATH(copysign)((R)x, a.x), MATH(copysign)((R)y, a.y));
    return PAIR(a.x == a.x ? a.x : (R)0, a.y == a.y ? a.y : (R)0);
}

/* C99's product, in which an infinite factor gives an infinite result rather than two NaNs. */
static inline T HELPER(multiply_infinities)(T a, T b) {
    T product = HELPER(multiply)(a, b);
    int infinite = HELPER(is_infinite_part)(a.x) | HELPER(is_infinite_part)(a.y) |
                   HELPER(is_infinite_part)(b.x) | HELPER(is_infinite_part)(b.y);
    if (!infinite || product.x == product.x || product.y == product.y)
        return product;
    product = HELPER(multiply)(HELPER(tamed)(a), HELPER(tamed)(b));
    return PAIR((R)INFINITY * product.x, (R)INFINITY * product.y);
}

static inline T HELPER(whole_power)(T a, int exponent) {
    /* These do not start from 1 + 0i, whose zero would turn an infinite part into NaN. */
    if (exponent == 1)
        return a;
    if (exponent == 2)
        return HELPER(multiply)(a, a);
    if (exponent == 3)
        return HELPER(multiply)(a, HELPER(multiply)(a, a));
    T one = PAIR((R)1, (R)0), power = one;
    for (int bits = exponent < 0 ? -exponent : exponent; bits; bits >>= 1) {
        if (bits & 1)
            power = HELPER(multiply)(power, a);
        a = HELPER(multiply)(a, a);
    }
    return exponent < 0 ? HELPER(divide)(one, power) : power;
}

static inline T HELPER(pow)(T a, T b) {
    if (b.x == (R)0 && b.y == (R)0)
        return PAIR((R)1, (R)0);
    if (a.x == (R)0 && a.y == (R)0)
        return b.x > (R)0 ? PAIR((R)0, (R)0) : PAIR((R)NAN, (R)NAN);
    if (b.y == (R)0 && MATH(fabs)(b.x) < (R)100 && b.x == MATH(floor)(b.x))
        return HELPER(whole_power)(a, (int)b.x);
    return CMATH(exp)(HELPER(multiply_infinities)(b, CMATH(log)(a)));
}

/* cos(y) - 1 is written with the sine of y / 2, so that nothing cancels near zero. */
static inline T HELPER(expm1)(T a) {
    R sine = MATH(sin)(a.y / (R)2);
    return PAIR(MATH(expm1)(a.x) * MATH(cos)(a.y) - (R)2 * sine * sine,
                MATH(exp)(a.x) * MATH(sin)(a.y));
}

static inline T HELPER(log1p)(T a) {
    return PAIR(MATH(log)(MATH(hypot)(a.x + (R)1, a.y)), MATH(atan2)(a.y, a.x + (R)1));
}

static inline T HELPER(log_to_base)(T a, R base) {
    T natural = CMATH(log)(a);
    return PAIR(natural.x / MATH(log)(base), natural.y / MATH(log)(base));
}

static inline T HELPER(exp2)(T a) {
    R scale = MATH(log)((R)2);
    return CMATH(exp)(PAIR(a.x * scale, a.y * scale));
}

static inline T HELPER(log2)(T a) {
    return HELPER(log_to_base)(a, (R)2);
}

static inline T HELPER(log10)(T a) {
    return HELPER(log_to_base)(a, (R)10);
}
