/* Shifts of small integers by one count. In a plain loop C would widen each to an int first. */

#define DEFINE_SHIFT(ID, operator)                                                                 \
    LOOP_HEAD(TYPED(uniform_##ID)) {                                                               \
        typedef T vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));        \
        const T *a = inputs[0], *b = inputs[1];                                                    \
        int64_t done = 0, lanes = VECTOR_BYTES / sizeof(T);                                        \
        if (uniform == 2 && U(*b) < 8 * sizeof(T))                                                 \
            for (int bits = (int)U(*b); done + lanes <= count; done += lanes)                      \
                *(vector *)((T *)out + done) = *(const vector *)(a + done) operator bits;          \
        TYPED(loop_##ID)((T *)out + done, (const void *[]){a + done, b}, uniform, count - done);   \
    }
DEFINE_SHIFT(RIGHT_SHIFT, >>)
DEFINE_SHIFT(LEFT_SHIFT, <<)

static void TYPED(install_shifts)(vcl_loop_table *table) {
    if (sizeof(T) > 2)
        return;
    table->op[VCL_OP_RIGHT_SHIFT][DTYPE] = TYPED(uniform_RIGHT_SHIFT);
    table->op[VCL_OP_LEFT_SHIFT][DTYPE] = TYPED(uniform_LEFT_SHIFT);
}
