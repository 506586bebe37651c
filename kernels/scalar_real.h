/* The real helpers of ops.def, and the casts from a real type to the integers.
 *
 * Both C and scalar OpenCL C. Include once for each real type, having defined:
 *
 * T           the type
 * HELPER(f)   a name for f that is unique to T
 * K(n)        the number n as a T
 * MATH(f)     the real function f on T
 * RATIO(a, b) a / b, correctly rounded
 */

/* Whether `rest`, from fmod, belongs to a quotient that was rounded up. */
static inline int HELPER(rounded_up)(T rest, T b) {
    return (rest != K(0)) & ((rest < K(0)) != (b < K(0)));
}

/* Python's %, which has the sign of the divisor. */
static inline T HELPER(remainder_from)(T rest, T b) {
    return MATH(copysign)(HELPER(rounded_up)(rest, b) ? rest + b : rest, b);
}

static inline T HELPER(remainder)(T a, T b) {
    return HELPER(remainder_from)(MATH(fmod)(a, b), b);
}

/* Python's //. floor(a / b) would disagree with the remainder when a / b rounds to an integer. */
static inline T HELPER(floor_divide)(T a, T b) {
    if (b == K(0))
        return a / b;
    T rest = MATH(fmod)(a, b);
    T quotient = RATIO(a - rest, b);
    if (HELPER(rounded_up)(rest, b))
        quotient -= K(1);
    if (quotient == K(0))
        return MATH(copysign)(K(0), a / b);
    T whole = MATH(floor)(quotient);
    return quotient - whole > K(0.5f) ? whole + K(1) : whole;
}

static inline T HELPER(logaddexp)(T a, T b) {
    /* Subtracting equal infinities would give NaN. */
    T gap = a == b ? K(0) : MATH(fabs)(a - b);
    if (gap != gap)
        return gap;
    return (a > b ? a : b) + MATH(log1p)(MATH(exp)(-gap));
}

static inline T HELPER(logaddexp2)(T a, T b) {
    T gap = a == b ? K(0) : MATH(fabs)(a - b);
    if (gap != gap)
        return gap;
    /* log2(e), as three float32s, since a device may have no wider constants. */
    T factor = K(0x1.715476p0f) + (K(0x1.4ae0cp-26f) + K(-0x1.e88830p-52f));
    return (a > b ? a : b) + (a == b ? K(1) : factor * MATH(log1p)(MATH(exp2)(-gap)));
}

/* `a` times two to the whole number `b`. */
static inline T HELPER(scale)(T a, T b) {
    return MATH(ldexp)(a, (int)MATH(fmin)(MATH(fmax)(b, K(-4096)), K(4096)));
}

/* frexp's, which is zero for a number that has none. */
static inline T HELPER(exponent)(T a) {
    return a != K(0) && MATH(fabs)(a) < K(INFINITY) ? MATH(logb)(a) + K(1) : K(0);
}

/* C leaves an out-of-range cast undefined. These give what NumPy gives on x86-64, whose
 * instructions answer with the lowest signed value. A cast to a type of one or two bytes keeps the
 * low bits of to_int32, and a cast to uint32 those of to_int64. */

static inline int HELPER(to_int32)(T a) {
    return (int)(MATH(fabs)(a) < K(0x1p31f) ? a : K(-0x1p31f));
}

static inline long HELPER(to_int64)(T a) {
    return (long)(MATH(fabs)(a) < K(0x1p63f) ? a : K(-0x1p63f));
}

static inline unsigned long HELPER(to_uint64)(T a) {
    if (a >= K(0x1p63f))
        return (unsigned long)HELPER(to_int64)(a - K(0x1p63f)) ^ (1UL << 63);
    return (unsigned long)HELPER(to_int64)(a);
}
