/* The integer helpers of ops.def, with NumPy's value wherever C would trap or be undefined.
 *
 * Both C and scalar OpenCL C. Include once for each integer type, having defined:
 *
 * T           the type
 * HELPER(f)   a name for f that is unique to T
 * K(n)        the number n as a T
 * U(x)        x in an unsigned type at least as wide as T; in C, also as wide as int
 * WRAP(x)     the low bits of x as a T
 */

static inline int HELPER(is_minus_one)(T a) {
    return K(-1) < K(1) && a == K(-1);
}

/* Dividing the lowest value by -1 traps just as dividing by zero does, so neither reaches the
 * hardware, even on a path whose result is then discarded. */
static inline T HELPER(safe_divisor)(T b) {
    return b == K(0) || HELPER(is_minus_one)(b) ? K(1) : b;
}

static inline T HELPER(fmod)(T a, T b) {
    return (T)(a % HELPER(safe_divisor)(b));
}

/* Whether C's division, which rounds towards zero, rounded up. */
static inline int HELPER(rounded_up)(T rest, T b) {
    return rest != K(0) && (rest > K(0)) != (b > K(0));
}

static inline T HELPER(remainder)(T a, T b) {
    T rest = HELPER(fmod)(a, b);
    return HELPER(rounded_up)(rest, b) ? (T)(rest + b) : rest;
}

static inline T HELPER(floor_divide)(T a, T b) {
    T quotient = (T)(a / HELPER(safe_divisor)(b) - HELPER(rounded_up)(HELPER(fmod)(a, b), b));
    return b == K(0) ? K(0) : HELPER(is_minus_one)(b) ? WRAP(U(K(0)) - U(a)) : quotient;
}

/* Callers reject a negative exponent; here it gives 1. */
static inline T HELPER(pow)(T a, T b) {
    T power = K(1);
    for (; b > K(0); b = (T)(b >> 1)) {
        if (b & K(1))
            power = WRAP(U(power) * U(a));
        a = WRAP(U(a) * U(a));
    }
    return power;
}

/* NumPy divides in floating point and casts, so zero gives what infinity casts to. */
static inline T HELPER(reciprocal)(T a) {
    if (a == K(0) && K(-1) < K(1) && sizeof(T) >= 4)
        return WRAP(U(K(1)) << (8 * sizeof(T) - 1));
    return a == K(1) || HELPER(is_minus_one)(a) ? a : K(0);
}

/* A negative count is a huge one, and a count past the width shifts every bit out. */
static inline T HELPER(left_shift)(T a, T b) {
    return U(b) < U(K(8 * sizeof(T))) ? WRAP(U(a) << U(b)) : K(0);
}

static inline T HELPER(right_shift)(T a, T b) {
    return U(b) < U(K(8 * sizeof(T))) ? (T)(a >> b) : a < K(0) ? K(-1) : K(0);
}

static inline unsigned long HELPER(magnitude)(T a) {
    return a < K(0) ? 0UL - (unsigned long)a : (unsigned long)a;
}

static inline unsigned long HELPER(common_divisor)(T a, T b) {
    unsigned long divisor = HELPER(magnitude)(a), rest = HELPER(magnitude)(b);
    while (rest) {
        unsigned long next = U(divisor) % U(rest);
        divisor = rest;
        rest = next;
    }
    return divisor;
}

static inline T HELPER(gcd)(T a, T b) {
    return WRAP(HELPER(common_divisor)(a, b));
}

static inline T HELPER(lcm)(T a, T b) {
    unsigned long divisor = HELPER(common_divisor)(a, b);
    return divisor ? WRAP(U(HELPER(magnitude)(a)) / U(divisor) * HELPER(magnitude)(b)) : K(0);
}
