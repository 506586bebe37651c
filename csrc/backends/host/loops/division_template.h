/* Integer division in floating point, where unlike the integer kind it vectorises.
 *
 * If both operands are well within the significand, a quotient that is not whole lies too far from
 * a whole number to be rounded to it. So its floor is exact, and so is the remainder. */

#define QUOTIENT TYPED(quotient)
typedef __typeof__(_Generic((T)0, int8_t : 0.0F, uint8_t : 0.0F, int16_t : 0.0F, uint16_t : 0.0F,
                            default : 0.0)) QUOTIENT;

static inline QUOTIENT TYPED(to_quotient)(T a) {
    return sizeof(T) == 8 ? small_to_double((int64_t)a) : (QUOTIENT)a;
}

static inline T TYPED(divide_exactly)(T a, T b, bool wants_remainder) {
    QUOTIENT x = TYPED(to_quotient)(a), y = TYPED(to_quotient)(b);
    QUOTIENT whole = _Generic(x, float : floorf, default : floor)(x / y);
    QUOTIENT result = wants_remainder ? x - whole * y : whole;
    return sizeof(T) <= 2 ? (T)(int32_t)result : (T)small_from_double(result);
}

static bool TYPED(all_small)(const T *values, int64_t count) {
    /* The bias brings small negative numbers up among the positive ones. */
    uint64_t bias = DTYPE == VCL_INT64 ? UINT64_C(1) << 49 : 0, bits = 0;
    for (int64_t i = 0; sizeof(T) == 8 && i < count; i++)
        bits |= (uint64_t)values[i] + bias;
    return bits >> 50 == 0;
}

static bool TYPED(can_divide)(const T *a, const T *b, unsigned uniform, int64_t count) {
    if (count == 0 || uniform & 1)
        return false;
    int64_t divisors = uniform ? 1 : count;
    T zeros = 0;
    for (int64_t i = 0; i < divisors; i++)
        zeros |= b[i] == 0;
    return !zeros && TYPED(all_small)(b, divisors) && TYPED(all_small)(a, count);
}

#define DEFINE_DIVISION(ID, wants_remainder)                                                       \
    LOOP_HEAD(TYPED(exact_##ID)) {                                                                 \
        const T *a = inputs[0], *b = inputs[1];                                                    \
        if (!TYPED(can_divide)(a, b, uniform, count)) {                                            \
            TYPED(loop_##ID)(out, inputs, uniform, count);                                         \
        } else if (uniform) {                                                                      \
            const T same = *b;                                                                     \
            FOR_EACH (i, count)                                                                    \
                ((T *)out)[i] = TYPED(divide_exactly)(a[i], same, wants_remainder);                \
        } else {                                                                                   \
            FOR_EACH (i, count)                                                                    \
                ((T *)out)[i] = TYPED(divide_exactly)(a[i], b[i], wants_remainder);                \
        }                                                                                          \
    }
DEFINE_DIVISION(FLOOR_DIVIDE, false)
DEFINE_DIVISION(REMAINDER, true)

static void TYPED(install_shortcuts)(vcl_loop_table *table) {
    TYPED(install_shifts)(table);
    if (VECTOR_ISA == 'b')
        return; /* SSE2 has no floor. */
    table->op[VCL_OP_FLOOR_DIVIDE][DTYPE] = TYPED(exact_FLOOR_DIVIDE);
    table->op[VCL_OP_REMAINDER][DTYPE] = TYPED(exact_REMAINDER);
}
