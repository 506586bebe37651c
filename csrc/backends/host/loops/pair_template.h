/* The loops that do two operations on one real dtype: second(first(a, b), c). `a` is never uniform,
 * and a square takes no `c`. */

#define HALF_ADD(x, y) ((x) + (y))
#define HALF_SUBTRACT(x, y) ((x) - (y))
#define HALF_SUBTRACT_FROM(x, y) ((y) - (x))
#define HALF_MULTIPLY(x, y) ((x) * (y))
#define HALF_DIVIDE(x, y) ((x) / (y))
#define HALF_DIVIDE_INTO(x, y) ((y) / (x))
#define HALF_SQUARE(x, y) ((x) * (x))

#define EACH_SECOND(X, FIRST)                                                                      \
    X(FIRST, ADD)                                                                                  \
    X(FIRST, SUBTRACT)                                                                             \
    X(FIRST, SUBTRACT_FROM)                                                                        \
    X(FIRST, MULTIPLY)                                                                             \
    X(FIRST, DIVIDE)                                                                               \
    X(FIRST, DIVIDE_INTO)                                                                          \
    X(FIRST, SQUARE)
#define EACH_PAIR(X)                                                                               \
    EACH_SECOND(X, ADD)                                                                            \
    EACH_SECOND(X, SUBTRACT)                                                                       \
    EACH_SECOND(X, SUBTRACT_FROM)                                                                  \
    EACH_SECOND(X, MULTIPLY)

#define RUN_PAIR(FIRST, SECOND, b, c)                                                              \
    FOR_EACH (i, count)                                                                            \
    to[i] = HALF_##SECOND(HALF_##FIRST(a[i], b), c)

#define DEFINE_PAIR(FIRST, SECOND)                                                                 \
    LOOP_HEAD(TYPED(pair_##FIRST##_then_##SECOND)) {                                               \
        enum { TAKES_C = VCL_HALF_##SECOND != VCL_HALF_SQUARE };                                   \
        T *to = out;                                                                               \
        const T *a = inputs[0], *b = inputs[1], *c = inputs[TAKES_C ? 2 : 1];                      \
        const T same_b = *b, same_c UNUSED = *c;                                                   \
        if (TAKES_C && uniform == 6)                                                               \
            RUN_PAIR(FIRST, SECOND, same_b, same_c);                                               \
        else if (TAKES_C && uniform == 4)                                                          \
            RUN_PAIR(FIRST, SECOND, b[i], same_c);                                                 \
        else if (uniform == 2)                                                                     \
            RUN_PAIR(FIRST, SECOND, same_b, c[i]);                                                 \
        else                                                                                       \
            RUN_PAIR(FIRST, SECOND, b[i], c[i]);                                                   \
    }
EACH_PAIR(DEFINE_PAIR)

#define INSTALL_PAIR(FIRST, SECOND)                                                                \
    table->pair[DTYPE][VCL_HALF_##FIRST][VCL_HALF_##SECOND] = TYPED(pair_##FIRST##_then_##SECOND);

static void TYPED(install_pairs)(vcl_loop_table *table) {
    if (VECTOR_ISA == 'b')
        return; /* Too few CPUs lack AVX2 to be worth the time that these take to compile. */
    EACH_PAIR(INSTALL_PAIR)
}
