/* Real operations that have a cheaper form for the operands that they usually get. */

static vcl_loop TYPED(general_pow);

/* Up to the fourth power, the roundings of repeated products stay within 3 ULP. */
LOOP_HEAD(TYPED(shortcut_POW)) {
    T *to = out, exponent = uniform == 2 ? *(const T *)inputs[1] : K(0);
    const T *a = inputs[0];
    if (exponent == K(-1)) {
        TYPED(loop_RECIPROCAL)(out, inputs, 0, count);
    } else if (exponent == K(2)) {
        TYPED(loop_SQUARE)(out, inputs, 0, count);
    } else if (exponent == K(3)) {
        FOR_EACH (i, count)
            to[i] = a[i] * a[i] * a[i];
    } else if (exponent == K(4)) {
        FOR_EACH (i, count)
            to[i] = (a[i] * a[i]) * (a[i] * a[i]);
    } else {
        TYPED(general_pow)(out, inputs, uniform, count);
    }
}

/* Whether every quotient is far enough below the precision for floor_divide to be exact, and every
 * operand far enough from overflow. NaN and a zero divisor fail. */
static bool TYPED(has_small_quotients)(const T *a, const T *b, unsigned uniform, int64_t count) {
    const T most = K(sizeof(T) == 4 ? 0x1p20 : 0x1p24), largest = K(0x1p100);
    if (uniform != 2 || !(MATH(fabs)(*b) < largest))
        return false;
    T limit = MATH(fabs)(*b) * most;
    int too_large = 0;
    for (int64_t i = 0; i < count; i++)
        too_large |= !(MATH(fabs)(a[i]) < limit);
    return !too_large;
}

static inline T TYPED(quick_FMOD)(T a, T b) {
    double quotient;
    return MATH(copysign)((T)divide_magnitudes(a, b, &quotient), a);
}

static inline T TYPED(quick_REMAINDER)(T a, T b) {
    return HELPER(remainder_from)(TYPED(quick_FMOD)(a, b), b);
}

static inline T TYPED(quick_FLOOR_DIVIDE)(T a, T b) {
    double quotient, rest = divide_magnitudes(a, b, &quotient);
    T sign = MATH(copysign)(K(1), a) * MATH(copysign)(K(1), b);
    return sign * (T)(quotient + (((sign < K(0)) & (rest > 0)) ? 1.0 : 0.0));
}

#define DEFINE_QUICK_DIVISION(ID)                                                                  \
    LOOP_HEAD(TYPED(shortcut_##ID)) {                                                              \
        const T *a = inputs[0], *b = inputs[1];                                                    \
        if (!TYPED(has_small_quotients)(a, b, uniform, count)) {                                   \
            TYPED(loop_##ID)(out, inputs, uniform, count);                                         \
            return;                                                                                \
        }                                                                                          \
        const T same = *b;                                                                         \
        FOR_EACH (i, count)                                                                        \
            ((T *)out)[i] = TYPED(quick_##ID)(a[i], same);                                         \
    }
DEFINE_QUICK_DIVISION(FMOD)
DEFINE_QUICK_DIVISION(REMAINDER)
DEFINE_QUICK_DIVISION(FLOOR_DIVIDE)

static void TYPED(install_shortcuts)(vcl_loop_table *table) {
    TYPED(install_vector_math)(table);
    TYPED(general_pow) = table->op[VCL_OP_POW][DTYPE];
    table->op[VCL_OP_POW][DTYPE] = TYPED(shortcut_POW);

    table->op[VCL_OP_FMOD][DTYPE] = TYPED(shortcut_FMOD);
    table->op[VCL_OP_REMAINDER][DTYPE] = TYPED(shortcut_REMAINDER);
    table->op[VCL_OP_FLOOR_DIVIDE][DTYPE] = TYPED(shortcut_FLOOR_DIVIDE);
}
