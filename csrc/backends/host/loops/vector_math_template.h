/* Loops over libmvec's functions on one real dtype. Where it has none, the libm loop stays. */

#define EACH_FUNCTION(X)                                                                           \
    X(CBRT, cbrt, 1)                                                                               \
    X(EXP, exp, 1)                                                                                 \
    X(EXP2, exp2, 1)                                                                               \
    X(EXPM1, expm1, 1)                                                                             \
    X(LOG, log, 1)                                                                                 \
    X(LOG1P, log1p, 1)                                                                             \
    X(LOG2, log2, 1)                                                                               \
    X(LOG10, log10, 1)                                                                             \
    X(SIN, sin, 1)                                                                                 \
    X(COS, cos, 1)                                                                                 \
    X(TAN, tan, 1)                                                                                 \
    X(ASIN, asin, 1)                                                                               \
    X(ACOS, acos, 1)                                                                               \
    X(ATAN, atan, 1)                                                                               \
    X(SINH, sinh, 1)                                                                               \
    X(COSH, cosh, 1)                                                                               \
    X(TANH, tanh, 1)                                                                               \
    X(ASINH, asinh, 1)                                                                             \
    X(ACOSH, acosh, 1)                                                                             \
    X(ATANH, atanh, 1)                                                                             \
    X(ATAN2, atan2, 2)                                                                             \
    X(POW, pow, 2)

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

/* The tail goes through the vector function too: a value must not depend on where it lies. */
__attribute__((noinline)) static void TYPED(apply_1)(void *symbol, T *to, const void *const *inputs,
                                                     unsigned uniform, int64_t count) {
    VECTOR (*function)(VECTOR) = (VECTOR(*)(VECTOR))symbol;
    const T *a = inputs[0];
    int64_t i = 0, distinct = DISTINCT(1);
    for (; i + LANES <= distinct; i += LANES)
        *(VECTOR *)(to + i) = function(*(const VECTOR *)(a + i));
    if (i < distinct) {
        VECTOR tail = function(TYPED(load_padded)(a + i, distinct - i));
        memcpy(to + i, &tail, (size_t)(distinct - i) * sizeof(T));
    }
    REPEAT_IF_UNIFORM(1);
}

__attribute__((noinline)) static void TYPED(apply_2)(void *symbol, T *to, const void *const *inputs,
                                                     unsigned uniform, int64_t count) {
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

#define DEFINE_VECTOR_LOOP(ID, name, arity)                                                        \
    static void *TYPED(symbol_##ID);                                                               \
    LOOP_HEAD(TYPED(vector_loop_##ID)) {                                                           \
        TYPED(apply_##arity)(TYPED(symbol_##ID), out, inputs, uniform, count);                     \
    }
EACH_FUNCTION(DEFINE_VECTOR_LOOP)

#define INSTALL_VECTOR_LOOP(ID, name, arity)                                                       \
    TYPED(symbol_##ID) = vcl_loops_find_vector_math(#name, arity, DTYPE, VECTOR_ISA, LANES);       \
    if (TYPED(symbol_##ID))                                                                        \
        table->op[VCL_OP_##ID][DTYPE] = TYPED(vector_loop_##ID);

static void TYPED(install_vector_math)(vcl_loop_table *table) {
    EACH_FUNCTION(INSTALL_VECTOR_LOOP)
}
