/* Loops over libmvec's functions on one real dtype. Where it has none, or one that misses an
 * exact case, the loop that was there stays.
 *
 * libmvec goes scalar, and 10 to 50 times slower, for any lane outside a function's ordinary range.
 * Masked, missing and underflowing data is common, so such arguments are kept from it. */

#define BY_SIZE(narrow, wide) K(sizeof(T) == 4 ? (narrow) : (wide))
#define LARGEST BY_SIZE(FLT_MAX, DBL_MAX)
#define SMALLEST BY_SIZE(FLT_MIN, DBL_MIN)
#define WITHIN(limit, saturation) -(limit), limit, -(saturation), saturation
#define ABOVE_ZERO SMALLEST, LARGEST, 0, LARGEST

/* The way that each is applied, below; and its ranges, as in `function`. */
#define EACH_FUNCTION(X)                                                                           \
    X(CBRT, cbrt, checked, WITHIN(LARGEST, LARGEST))                                               \
    X(EXP, exp, plain, BY_SIZE(-87, -708), BY_SIZE(87, 708), BY_SIZE(-104, -746),                  \
      BY_SIZE(89, 710))                                                                            \
    X(EXP2, exp2, plain, WITHIN(BY_SIZE(126, 1022), BY_SIZE(151, 1076)))                           \
    X(EXPM1, expm1, plain, -40, BY_SIZE(87, 707), -40, BY_SIZE(89, 710))                           \
    X(LOG, log, logarithm, ABOVE_ZERO)                                                             \
    X(LOG1P, log1p, plain, -1, LARGEST, -1, LARGEST)                                               \
    X(LOG2, log2, plain, ABOVE_ZERO)                                                               \
    X(LOG10, log10, checked, ABOVE_ZERO)                                                           \
    X(SIN, sin, periodic, WITHIN(BY_SIZE(0x1p26, DBL_MAX), LARGEST))                               \
    X(COS, cos, periodic, WITHIN(BY_SIZE(0x1p26, DBL_MAX), LARGEST))                               \
    X(TAN, tan, plain, WITHIN(LARGEST, LARGEST))                                                   \
    X(ASIN, asin, plain, WITHIN(1, 1))                                                             \
    X(ACOS, acos, plain, WITHIN(1, 1))                                                             \
    X(ATAN, atan, plain, WITHIN(LARGEST, LARGEST))                                                 \
    X(SINH, sinh, plain, WITHIN(BY_SIZE(87, 707), BY_SIZE(90, 711)))                               \
    X(COSH, cosh, plain, WITHIN(BY_SIZE(87, 707), BY_SIZE(90, 711)))                               \
    X(TANH, tanh, plain, WITHIN(20, 20))                                                           \
    X(ASINH, asinh, plain, WITHIN(LARGEST, LARGEST))                                               \
    X(ACOSH, acosh, plain, 1, LARGEST, 1, LARGEST)                                                 \
    X(ATANH, atanh, plain, WITHIN(1, 1))                                                           \
    X(ERF, erf, plain, WITHIN(LARGEST, LARGEST))                                                   \
    X(ERFC, erfc, plain, -LARGEST, BY_SIZE(9, 26.5), -LARGEST, BY_SIZE(10.1, 27.3))

#define VECTOR TYPED(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(T)))
#define BLOCK 256
typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));
/* As wide as a lane, so that comparisons need no packing. */
typedef __typeof__(_Generic((T)0, float : INT32_C(0), double : INT64_C(0))) TYPED(flag);

typedef struct TYPED(function) TYPED(function);
struct TYPED(function) {
    vcl_op op;
    T (*scalar)(T); /* libm's. */
    /* Takes up to a block of ordinary arguments. */
    void (*apply)(const TYPED(function) * f, T *to, const T *a, int64_t count);
    T low, high;    /* The ordinary arguments. */
    T below, above; /* All those past one of these give what an infinity does. */
    void *symbol;
};

/* Up to a vector of elements. Spare lanes repeat the last, so they take no slower path than it. */
static inline VECTOR TYPED(load_padded)(const T *from, int64_t count) {
    VECTOR padded;
    for (int lane = 0; lane < LANES; lane++)
        padded[lane] = from[vcl_min(lane, count - 1)];
    return padded;
}

#define APPLY_HEAD(name)                                                                           \
    UNUSED static void TYPED(name)(const TYPED(function) * f, T * to, const T *a, int64_t count)

/* The tail goes through the vector function too: a value must not depend on where it lies. */
APPLY_HEAD(plain) {
    VECTOR (*function)(VECTOR) = (VECTOR(*)(VECTOR))f->symbol;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *(VECTOR *)(to + i) = function(*(const VECTOR *)(a + i));
    if (i < count) {
        VECTOR tail = function(TYPED(load_padded)(a + i, count - i));
        memcpy(to + i, &tail, (size_t)(count - i) * sizeof(T));
    }
}

/* libmvec's sine can exceed one by a unit, and the arcsine of that is NaN. */
APPLY_HEAD(bounded) {
    TYPED(plain)(f, to, a, count);
    FOR_EACH (i, count) {
        T value = to[i] > 1 ? 1 : to[i];
        to[i] = value < -1 ? -1 : value;
    }
}

/* Its float32 sine and cosine stop at 10,000. */
APPLY_HEAD(periodic) {
    TYPED(flag) has_large = 0;
    for (int64_t i = 0; sizeof(T) == 4 && i < count; i++)
        has_large |= MATH(fabs)(a[i]) > 10000;
    if (!has_large) {
        TYPED(bounded)(f, to, a, count);
        return;
    }
    T results[BLOCK];
    results[0] = 0;
    FOR_EACH (i, count)
        results[i] = MATH(fabs)(a[i]) > 10000 ? 0 : a[i];
    TYPED(bounded)(f, results, results, count);
    double turn = f->op == VCL_OP_COS ? 0.5 : 0;
    FOR_EACH (i, count) {
        T large = (T)sine_of_float(a[i], turn);
        to[i] = MATH(fabs)(a[i]) > 10000 ? large : results[i];
    }
}

static inline int TYPED(is_nearly_whole)(T value) {
    T gap = MATH(fabs)(value - MATH(rint)(value));
    return (gap > K(0)) & (gap < MATH(fabs)(value) * BY_SIZE(0x1p-21, 0x1p-50));
}

/* People round these functions down, and expect log10(1000) to be 3. So libm recomputes the rare
 * results that just miss a whole number. */
APPLY_HEAD(checked) {
    T results[BLOCK];
    TYPED(plain)(f, results, a, count);
    int doubts = 0;
    for (int64_t i = 0; i < count; i++)
        doubts |= TYPED(is_nearly_whole)(results[i]);
    for (int64_t i = 0; doubts && i < count; i++)
        if (TYPED(is_nearly_whole)(results[i]))
            results[i] = f->scalar(a[i]);
    memcpy(to, results, (size_t)count * sizeof(T));
}

/* With AVX2, libmvec gathers from a table of doubles, which takes twice as long as a series. */
APPLY_HEAD(logarithm) {
    if (sizeof(T) == 8 && VECTOR_BYTES == 32)
        logs_of_normals((void *)to, (const void *)a, count);
    else
        TYPED(plain)(f, to, a, count);
}

/* The arguments between the ordinary and the saturating ones. Those of float32's exponentials and
 * logarithms are ordinary for float64's. */
static void TYPED(apply_to_rare)(const TYPED(function) * f, T *to, const T *a, int64_t count) {
    const T low = f->low, high = f->high, below = f->below, above = f->above;
    uint8_t is_rare[BLOCK];
    int64_t places[BLOCK];
    double values[BLOCK];
    is_rare[0] = 0;
    FOR_EACH (i, count)
        is_rare[i] =
            ((a[i] < low) & (a[i] >= below) & (a[i] != 0)) | ((a[i] > high) & (a[i] <= above));
    int64_t found = vcl_loops->list_true(places, is_rare, 0, count);
    bool widens = sizeof(T) == 4 && f->apply != TYPED(periodic);
    for (int64_t i = 0; i < found; i++)
        values[i] = widens ? a[places[i]] : f->scalar(a[places[i]]);
    if (widens)
        vcl_loops->op[f->op][VCL_FLOAT64](values, (const void *[]){values}, 0, found);
    for (int64_t i = 0; i < found; i++)
        to[places[i]] = (T)values[i];
}

/* libm gives the value of each class of arguments that occurs, and raises its flags. */
static void TYPED(apply_to_any)(const TYPED(function) * f, T *to, const T *a, int64_t count) {
    enum { ANY_LOW = 1, FINITE_LOW = 2, ANY_HIGH = 4, FINITE_HIGH = 8, ZERO = 16, RARE = 32 };
    enum { ORDINARY = 64 };
    const T low = f->low, high = f->high, below = f->below, above = f->above;
    T results[BLOCK];
    results[0] = 0;
    TYPED(flag) seen = 0;
    for (int64_t i = 0; i < count; i++) {
        T x = a[i];
        TYPED(flag) is_finite = -(TYPED(flag))(MATH(fabs)(x) <= LARGEST);
        TYPED(flag) saturated = (x < below ? ANY_LOW : 0) | (x > above ? ANY_HIGH : 0);
        TYPED(flag) outside = ((x < low) | (x > high)) ? (x == 0 ? ZERO : RARE) : ORDINARY;
        seen |= saturated ? saturated | (2 * saturated & is_finite) : outside;
        results[i] = ((x >= low) & (x <= high)) ? x : high < 2 ? K(0.5) : K(1.5);
    }
    if (seen & ORDINARY)
        f->apply(f, results, results, count);
    if (seen & RARE)
        TYPED(apply_to_rare)(f, results, a, count);
    T lowest = seen & ANY_LOW ? f->scalar(seen & FINITE_LOW ? -LARGEST : K(-INFINITY)) : 0;
    T highest = seen & ANY_HIGH ? f->scalar(seen & FINITE_HIGH ? LARGEST : K(INFINITY)) : 0;
    T at_zero = seen & ZERO ? f->scalar(0) : 0, zero = seen & ZERO ? 0 : K(NAN);
    FOR_EACH (i, count) {
        T x = a[i], value = results[i];
        value = x == zero ? at_zero : value;
        value = x < below ? lowest : value;
        value = x > above ? highest : value;
        to[i] = x != x ? x : value;
    }
}

/* The exponential of anything that does not overflow, NaN included. An argument whose result is
 * tiny is raised by a whole number, which is exact. */
APPLY_HEAD(underflowing) {
    const T low = BY_SIZE(-87, -708), below = BY_SIZE(-104, -746), lift = 40;
    const T fall = K(0x1.39792499b1a24p-58); /* exp(-lift) */
    T results[BLOCK];
    results[0] = 0;
    FOR_EACH (i, count)
        results[i] = a[i] >= below ? a[i] + (a[i] < low ? lift : 0) : 0;
    TYPED(plain)(f, results, results, count);
    FOR_EACH (i, count)
        to[i] = results[i] * (a[i] >= low ? 1 : a[i] >= below ? fall : a[i] < below ? 0 : a[i]);
}

/* Most of the terms of a Gaussian kernel, or of a masked softmax, underflow. */
APPLY_HEAD(exponential_of_any) {
    TYPED(function) wider = *f;
    wider.apply = TYPED(underflowing);
    wider.low = wider.below = K(-INFINITY);
    TYPED(flag) are_ordinary = -1;
    for (int64_t i = 0; i < count; i++)
        are_ordinary &= -(TYPED(flag)) !(a[i] > wider.high);
    (are_ordinary ? wider.apply : TYPED(apply_to_any))(&wider, to, a, count);
}

static void TYPED(apply_unary)(const TYPED(function) * f, T *to, const T *given, unsigned uniform,
                               int64_t count) {
    const T low = f->low, high = f->high;
    for (int64_t done = 0, distinct = DISTINCT(1); done < distinct; done += BLOCK) {
        const T *a = given + done;
        int64_t block = vcl_min(BLOCK, distinct - done);
        TYPED(flag) are_ordinary = -1;
#pragma GCC unroll 4
        for (int64_t i = 0; i < block; i++)
            are_ordinary &= -(TYPED(flag))((a[i] >= low) & (a[i] <= high));
        (are_ordinary          ? f->apply
         : f->op == VCL_OP_EXP ? TYPED(exponential_of_any)
                               : TYPED(apply_to_any))(f, to + done, a, block);
    }
    REPEAT_IF_UNIFORM(1);
}

#define DEFINE_VECTOR_LOOP(ID, name, way, ...)                                                     \
    static TYPED(function)                                                                         \
        TYPED(function_##ID) = {VCL_OP_##ID, MATH(name), TYPED(way), __VA_ARGS__, NULL};           \
    LOOP_HEAD(TYPED(vector_loop_##ID)) {                                                           \
        TYPED(apply_unary)(&TYPED(function_##ID), out, inputs[0], uniform, count);                 \
    }
EACH_FUNCTION(DEFINE_VECTOR_LOOP)

/* Functions of two arguments */

static void *TYPED(atan2_symbol), *TYPED(pow_symbol);

static void TYPED(apply_binary)(void *symbol, T *to, const T *a, const T *b, unsigned uniform,
                                int64_t count) {
    VECTOR (*function)(VECTOR, VECTOR) = (VECTOR(*)(VECTOR, VECTOR))symbol;
    if (count == 0)
        return;
    VECTOR same_a = TYPED(load_padded)(a, 1), same_b = TYPED(load_padded)(b, 1);
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *(VECTOR *)(to + i) = function(uniform & 1 ? same_a : *(const VECTOR *)(a + i),
                                       uniform & 2 ? same_b : *(const VECTOR *)(b + i));
    if (i < count) {
        VECTOR tail = function(uniform & 1 ? same_a : TYPED(load_padded)(a + i, count - i),
                               uniform & 2 ? same_b : TYPED(load_padded)(b + i, count - i));
        memcpy(to + i, &tail, (size_t)(count - i) * sizeof(T));
    }
}

LOOP_HEAD(TYPED(vector_loop_ATAN2)) {
    TYPED(apply_binary)(TYPED(atan2_symbol), out, inputs[0], inputs[1], uniform, count);
}

static inline bool TYPED(is_ordinary_power)(T x, T y) {
    return (MATH(fabs)(x) >= SMALLEST) & (MATH(fabs)(x) <= LARGEST) & (MATH(fabs)(y) <= LARGEST) &
           ((x > 0) | (MATH(rint)(y) == y));
}

/* A negative base is raised as its magnitude. libm takes what is still not ordinary. */
static void TYPED(raise_any)(T *to, const T *x, const T *y, int count) {
    T results[BLOCK], exponents[BLOCK];
    FOR_EACH (i, count) {
        bool is_ordinary = TYPED(is_ordinary_power)(x[i], y[i]);
        results[i] = is_ordinary ? MATH(fabs)(x[i]) : 1;
        exponents[i] = is_ordinary ? y[i] : 0;
    }
    TYPED(apply_binary)(TYPED(pow_symbol), results, results, exponents, 0, count);
    int places[BLOCK], found = 0;
    for (int i = 0; i < count; i++) {
        places[found] = i;
        found += exponents[i] == 0;
    }
    FOR_EACH (i, count)
        results[i] *= ((x[i] < 0) & (2 * MATH(rint)(y[i] / 2) != y[i])) ? K(-1) : K(1);
    for (int i = 0; i < found; i++)
        results[places[i]] = MATH(pow)(x[places[i]], y[places[i]]);
    memcpy(to, results, (size_t)count * sizeof(T));
}

LOOP_HEAD(TYPED(vector_loop_POW)) {
    T repeated[2][BLOCK];
    for (int k = 0; k < 2; k++)
        for (int i = 0; uniform >> k & 1 && i < vcl_min(BLOCK, count); i++)
            repeated[k][i] = *(const T *)inputs[k];
    for (int64_t done = 0; done < count; done += BLOCK) {
        const T *x = uniform & 1 ? repeated[0] : (const T *)inputs[0] + done;
        const T *y = uniform & 2 ? repeated[1] : (const T *)inputs[1] + done;
        int block = (int)vcl_min(BLOCK, count - done);
        TYPED(flag) are_plain = -1;
        for (int i = 0; i < block; i++)
            are_plain &= -(TYPED(flag))((x[i] >= SMALLEST) & (x[i] <= LARGEST) &
                                        (MATH(fabs)(y[i]) <= LARGEST));
        if (are_plain)
            TYPED(apply_binary)(TYPED(pow_symbol), (T *)out + done, x, y, 0, block);
        else
            TYPED(raise_any)((T *)out + done, x, y, block);
    }
}

static void TYPED(install_if_exact)(vcl_loop_table *table, vcl_op op, const char *name,
                                    void **symbol, vcl_loop loop) {
    *symbol = vcl_loops_find_vector_math(name, vcl_ops[op].arity, DTYPE, VECTOR_ISA, LANES);
    if (*symbol &&
        vcl_loops_agree_where_exact(loop, table->op[op][DTYPE], vcl_ops[op].arity, DTYPE))
        table->op[op][DTYPE] = loop;
}

#define INSTALL(ID, name, symbol)                                                                  \
    TYPED(install_if_exact)(table, VCL_OP_##ID, #name, &(symbol), TYPED(vector_loop_##ID));
#define INSTALL_UNARY(ID, name, ...) INSTALL(ID, name, TYPED(function_##ID).symbol)

static void TYPED(install_vector_math)(vcl_loop_table *table) {
    EACH_FUNCTION(INSTALL_UNARY)
    INSTALL(ATAN2, atan2, TYPED(atan2_symbol))
    INSTALL(POW, pow, TYPED(pow_symbol))
}
