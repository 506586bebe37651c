/* C99's complex functions, with the special values of its annex G, which OpenCL C lacks.
 *
 * Include once for each complex type, having defined T, R, PAIR and CMATH as for
 * scalar_complex.h, and LIMIT(name) as FLT_name or DBL_name. */

static inline T CMATH(swap)(T z) {
    return PAIR(z.y, z.x);
}

/* exp(x) * direction, finite wherever the product is. */
static inline T CMATH(grow)(R x, T direction) {
    if (x < (R)0.69f * LIMIT(MAX_EXP))
        return exp(x) * direction;
    R root = exp(x / 2);
    return root * direction * root;
}

static inline T CMATH(exp)(T z) {
    if (z.y == 0)
        return PAIR(exp(z.x), z.y);
    if (isinf(z.x) && !isfinite(z.y))
        return z.x < 0 ? PAIR((R)0, copysign((R)0, z.y)) : PAIR(z.x, (R)NAN);
    return CMATH(grow)(z.x, PAIR(cos(z.y), sin(z.y)));
}

/* A power of four that keeps |z| clear of overflow and of subnormal numbers. */
static inline R CMATH(safe_scale)(T z) {
    R larger = fmax(fabs(z.x), fabs(z.y));
    return larger > LIMIT(MAX) / 4 ? (R)0.25f : larger < LIMIT(MIN) * 4 ? (R)0x1p54f : (R)1;
}

static inline R CMATH(log_length)(T z) {
    R larger = fmax(fabs(z.x), fabs(z.y)), smaller = fmin(fabs(z.x), fabs(z.y));
    if (larger > (R)0.5f && larger < 2 && !isnan(z.x + z.y)) /* The result may be near zero. */
        return log1p(fma(smaller, smaller, (larger - 1) * (larger + 1))) / 2;
    R scale = CMATH(safe_scale)(z);
    return log(hypot(z.x * scale, z.y * scale)) - log(scale);
}

static inline T CMATH(log)(T z) {
    return PAIR(CMATH(log_length)(z), atan2(z.y, z.x));
}

static inline T CMATH(sqrt)(T z) {
    if (isinf(z.y))
        return PAIR((R)INFINITY, z.y);
    if (z.x == 0 && z.y == 0)
        return PAIR((R)0, z.y);
    R scale = CMATH(safe_scale)(z), x = z.x * scale, y = z.y * scale;
    R larger = sqrt((fabs(x) + hypot(x, y)) / 2) / sqrt(scale);
    R smaller = fabs(z.y) / (2 * larger);
    return z.x >= 0 ? PAIR(larger, copysign(smaller, z.y)) : PAIR(smaller, copysign(larger, z.y));
}

/* Beyond 22, sinh and cosh are both half of exp to the last bit. */

static inline T CMATH(sinh)(T z) {
    if (z.y == 0)
        return PAIR(sinh(z.x), z.y);
    if (!isfinite(z.y))
        return PAIR(z.x == 0 || isinf(z.x) ? z.x : (R)NAN, (R)NAN);
    R cosine = cos(z.y), sine = sin(z.y);
    if (fabs(z.x) > 22)
        return CMATH(grow)(fabs(z.x), PAIR(copysign((R)0.5f, z.x) * cosine, sine / 2));
    return PAIR(sinh(z.x) * cosine, cosh(z.x) * sine);
}

static inline T CMATH(cosh)(T z) {
    if (z.y == 0)
        return PAIR(cosh(z.x), copysign((R)0, z.x) * z.y);
    if (!isfinite(z.y))
        return PAIR(isinf(z.x) ? (R)INFINITY : (R)NAN, z.x == 0 ? (R)0 : (R)NAN);
    R cosine = cos(z.y), sine = sin(z.y);
    if (fabs(z.x) > 22)
        return CMATH(grow)(fabs(z.x), PAIR(cosine / 2, copysign((R)0.5f, z.x) * sine));
    return PAIR(cosh(z.x) * cosine, sinh(z.x) * sine);
}

static inline T CMATH(tanh)(T z) {
    if (!isfinite(z.y))
        return isinf(z.x) ? PAIR(copysign((R)1, z.x), copysign((R)0, z.y))
                          : PAIR(z.x == 0 ? z.x : (R)NAN, (R)NAN);
    if (z.y == 0)
        return PAIR(tanh(z.x), z.y);
    R cosine = cos(z.y), sine = sin(z.y);
    if (fabs(z.x) > 22)
        return PAIR(copysign((R)1, z.x), 4 * sine * cosine * exp(-2 * fabs(z.x)));
    R rise = sinh(z.x), divisor = rise * rise + cosine * cosine;
    return PAIR(rise * cosh(z.x) / divisor, sine * cosine / divisor);
}

/* Swapping the parts turns an odd hyperbolic function into its circular twin, signs of zero and
 * all. */

static inline T CMATH(sin)(T z) {
    return CMATH(swap)(CMATH(sinh)(CMATH(swap)(z)));
}

static inline T CMATH(cos)(T z) {
    return CMATH(cosh)(PAIR(-z.y, z.x));
}

static inline T CMATH(tan)(T z) {
    return CMATH(swap)(CMATH(tanh)(CMATH(swap)(z)));
}

/* Whether 1 is lost beside z. */
static inline int CMATH(is_huge)(T z) {
    return fmax(fabs(z.x), fabs(z.y)) > 1 / LIMIT(EPSILON);
}

/* The inverse sine and cosine are products of sqrt(1 - z) and sqrt(1 + z), in which nothing
 * cancels and each branch cut keeps its side. */

static inline T CMATH(asin)(T z) {
    if (CMATH(is_huge)(z))
        return PAIR(atan2(z.x, fabs(z.y)), copysign(CMATH(log_length)(z) + log((R)2), z.y));
    if (z.x == 0)
        return PAIR(z.x, asinh(z.y));
    T below = CMATH(sqrt)(PAIR(1 - z.x, -z.y)), above = CMATH(sqrt)(PAIR(1 + z.x, z.y));
    return PAIR(atan2(z.x, below.x * above.x - below.y * above.y),
                asinh(below.x * above.y - below.y * above.x));
}

static inline T CMATH(acos)(T z) {
    if (CMATH(is_huge)(z))
        return PAIR(atan2(fabs(z.y), z.x), -copysign(CMATH(log_length)(z) + log((R)2), z.y));
    if (z.x == 0)
        return PAIR(acos((R)0), -asinh(z.y));
    T below = CMATH(sqrt)(PAIR(1 - z.x, -z.y)), above = CMATH(sqrt)(PAIR(1 + z.x, z.y));
    return PAIR(2 * atan2(below.x, above.x), asinh(above.x * below.y - above.y * below.x));
}

static inline T CMATH(asinh)(T z) {
    return CMATH(swap)(CMATH(asin)(CMATH(swap)(z)));
}

static inline T CMATH(acosh)(T z) {
    T angle = CMATH(acos)(z);
    return PAIR(fabs(angle.y), copysign(angle.x, z.y));
}

static inline T CMATH(atanh)(T z) {
    if (CMATH(is_huge)(z)) {
        R half_length = hypot(z.x / 2, z.y / 2);
        return PAIR(isinf(half_length) ? copysign((R)0, z.x) : z.x / 4 / half_length / half_length,
                    isnan(z.y) ? z.y : copysign(acos((R)0), z.y));
    }
    if (z.x == 0)
        return PAIR(z.x, atan(z.y));
    R x = fabs(z.x), gap = 1 - x;
    /* At the pole, the square of a small y would vanish. */
    R real = gap == 0 && fabs(z.y) < 1 ? (log(hypot((R)2, z.y)) - log(fabs(z.y))) / 2
                                       : log1p(4 * x / (gap * gap + z.y * z.y)) / 4;
    return PAIR(copysign(real, z.x), atan2(2 * z.y, gap * (1 + x) - z.y * z.y) / 2);
}

static inline T CMATH(atan)(T z) {
    return CMATH(swap)(CMATH(atanh)(CMATH(swap)(z)));
}
