/* Loops over libmvec's functions on one real dtype. Where it has none, or one that misses an
 * exact case, the loop that was there stays. */

/* Each row ends in the way that the function is applied, below. */
#define EACH_FUNCTION(X)                                                                           \
    X(CBRT, cbrt, 1, checked)                                                                      \
    X(EXP, exp, 1, shifted)                                                                        \
    X(EXP2, exp2, 1, unary)                                                                        \
    X(EXPM1, expm1, 1, unary)                                                                      \
    X(LOG, log, 1, unary)                                                                          \
    X(LOG1P, log1p, 1, unary)                                                                      \
    X(LOG2, log2, 1, unary)                                                                        \
    X(LOG10, log10, 1, checked)                                                                    \
    X(SIN, sin, 1, bounded)                                                                        \
    X(COS, cos, 1, bounded)                                                                        \
    X(TAN, tan, 1, unary)                                                                          \
    X(ASIN, asin, 1, unary)                                                                        \
    X(ACOS, acos, 1, unary)                                                                        \
    X(ATAN, atan, 1, unary)                                                                        \
    X(SINH, sinh, 1, unary)                                                                        \
    X(COSH, cosh, 1, unary)                                                                        \
    X(TANH, tanh, 1, unary)                                                                        \
    X(ASINH, asinh, 1, unary)                                                                      \
    X(ACOSH, acosh, 1, unary)                                                                      \
    X(ATANH, atanh, 1, unary)                                                                      \
    X(ATAN2, atan2, 2, binary)                                                                     \
    X(POW, pow, 2, binary)

#define VECTOR TYPED(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(T)))
typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));

/* Up to a vector of elements. Spare lanes repeat the last, so they take no slower path than it. */
static inline VECTOR TYPED(load_padded)(const T *from, int64_t count) {
    VECTOR padded;
    for (int lane = 0; lane < LANES; lane++)
        padded[lane] = from[vcl_min(lane, count - 1)];
    return padded;
}

static inline VECTOR TYPED(within_one)(VECTOR value) {
    __typeof__(value > 1) over = (value > 1) | (value < -1), bits = (__typeof__(over))value;
    /* Just past one, clearing the significand's low bits leaves one. */
    return (VECTOR)(bits & ~(over & 0xff));
}

/* The tail goes through the vector function too: a value must not depend on where it lies. */
static inline void TYPED(apply)(void *symbol, bool is_bounded, T *to, const T *a, unsigned uniform,
                                int64_t count) {
    VECTOR (*function)(VECTOR) = (VECTOR(*)(VECTOR))symbol;
    int64_t i = 0, distinct = DISTINCT(1);
    for (; i + LANES <= distinct; i += LANES) {
        VECTOR value = function(*(const VECTOR *)(a + i));
        *(VECTOR *)(to + i) = is_bounded ? TYPED(within_one)(value) : value;
    }
    if (i < distinct) {
        VECTOR tail = function(TYPED(load_padded)(a + i, distinct - i));
        tail = is_bounded ? TYPED(within_one)(tail) : tail;
        memcpy(to + i, &tail, (size_t)(distinct - i) * sizeof(T));
    }
    REPEAT_IF_UNIFORM(1);
}

/* `scalar` is libm's version of the function. */
#define APPLY_HEAD(name)                                                                           \
    __attribute__((noinline)) static void TYPED(name)(void *symbol, void *scalar UNUSED, T *to,    \
                                                      const void *const *inputs, unsigned uniform, \
                                                      int64_t count)

APPLY_HEAD(unary) {
    TYPED(apply)(symbol, false, to, inputs[0], uniform, count);
}

/* libmvec's sine can exceed one by a unit, and the arcsine of that is NaN. */
APPLY_HEAD(bounded) {
    TYPED(apply)(symbol, true, to, inputs[0], uniform, count);
}

static inline int TYPED(is_nearly_whole)(T value) {
    T gap = MATH(fabs)(value - MATH(rint)(value));
    return (gap > K(0)) & (gap < MATH(fabs)(value) * K(sizeof(T) == 4 ? 0x1p-21 : 0x1p-50));
}

/* People round these functions down, and expect log10(1000) to be 3. So libm recomputes the rare
 * results that just miss a whole number. */
APPLY_HEAD(checked) {
    enum { BLOCK = 256 };
    const T *a = inputs[0];
    for (int64_t done = 0, distinct = DISTINCT(1); done < distinct; done += BLOCK) {
        T results[BLOCK];
        int64_t block = vcl_min(BLOCK, distinct - done);
        TYPED(unary)(symbol, NULL, results, (const void *[]){a + done}, 0, block);
        int doubts = 0;
        for (int64_t i = 0; i < block; i++)
            doubts |= TYPED(is_nearly_whole)(results[i]);
        for (int64_t i = 0; doubts && i < block; i++)
            if (TYPED(is_nearly_whole)(results[i]))
                results[i] = ((T(*)(T))scalar)(a[done + i]);
        memcpy(to + done, results, (size_t)block * sizeof(T));
    }
    REPEAT_IF_UNIFORM(1);
}

/* libmvec's exponential goes scalar, and 20 to 50 times slower, where it underflows; a Gaussian or
 * a masked softmax does little else. Such an argument is raised by SHIFT, which is exact. Below LOW
 * the result has lost two bits, which hides the error of scaling it back. */
#define LOW K(sizeof(T) == 4 ? -89 : -710)
#define SHIFT K(sizeof(T) == 4 ? 32 : 64)
#define EXP_OF_MINUS_SHIFT K(sizeof(T) == 4 ? 0x1.c8464f7616468p-47 : 0x1.969d47321e4ccp-93)
#define VANISHING K(sizeof(T) == 4 ? -105 : -746)

APPLY_HEAD(shifted) {
    enum { BLOCK = 256 };
    for (int64_t done = 0, distinct = DISTINCT(1); done < distinct; done += BLOCK) {
        const T *a = (const T *)inputs[0] + done;
        int64_t block = vcl_min(BLOCK, distinct - done);
        int underflows = 0;
        for (int64_t i = 0; i < block; i++)
            underflows |= a[i] < LOW;
        if (!underflows) {
            TYPED(unary)(symbol, NULL, to + done, (const void *[]){a}, 0, block);
            continue;
        }
        T powers[BLOCK];
        FOR_EACH (i, block)
            powers[i] = (a[i] < VANISHING ? VANISHING : a[i]) + (a[i] < LOW ? SHIFT : 0);
        TYPED(unary)(symbol, NULL, powers, (const void *[]){powers}, 0, block);
        FOR_EACH (i, block)
            to[done + i] = powers[i] * (a[i] < VANISHING ? 0 : a[i] < LOW ? EXP_OF_MINUS_SHIFT : 1);
    }
    REPEAT_IF_UNIFORM(1);
}

APPLY_HEAD(binary) {
    VECTOR (*function)(VECTOR, VECTOR) = (VECTOR(*)(VECTOR, VECTOR))symbol;
    if (count == 0)
        return;
    const T *a = inputs[0], *b = inputs[1];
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

#define DEFINE_VECTOR_LOOP(ID, name, arity, way)                                                   \
    static void *TYPED(symbol_##ID);                                                               \
    LOOP_HEAD(TYPED(vector_loop_##ID)) {                                                           \
        TYPED(way)(TYPED(symbol_##ID), (void *)MATH(name), out, inputs, uniform, count);           \
    }
EACH_FUNCTION(DEFINE_VECTOR_LOOP)

#define INSTALL_VECTOR_LOOP(ID, name, arity, way)                                                  \
    TYPED(symbol_##ID) = vcl_loops_find_vector_math(#name, arity, DTYPE, VECTOR_ISA, LANES);       \
    if (TYPED(symbol_##ID) &&                                                                      \
        vcl_loops_agree_where_exact(TYPED(vector_loop_##ID), table->op[VCL_OP_##ID][DTYPE], arity, \
                                    DTYPE))                                                        \
        table->op[VCL_OP_##ID][DTYPE] = TYPED(vector_loop_##ID);

static void TYPED(install_vector_math)(vcl_loop_table *table) {
    EACH_FUNCTION(INSTALL_VECTOR_LOOP)
}
