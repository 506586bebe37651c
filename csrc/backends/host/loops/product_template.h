/* Sums of products of one real dtype, in the tree that reduction_template.h gives a sum. */

static inline T TYPED(sum_eight_products)(const T *a, const T *b, int64_t gap) {
    T terms[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        terms[i] = a[i * gap] * b[i * gap];
    return JOIN(join_eight_SUM_, NAME)(terms, 1);
}

static T TYPED(sum_line_of_products)(const T *a, const T *b, int64_t count) {
    enum { LANES = sizeof(T) == 4 ? 16 : 8, GROUP = 8 * LANES, LEAF = 8 * GROUP };
    if (count > LEAF) {
        int64_t half = INT64_C(1) << (63 - __builtin_clzll((uint64_t)count - 1));
        return TYPED(sum_line_of_products)(a, b, half) +
               TYPED(sum_line_of_products)(a + half, b + half, count - half);
    }
    T lanes[LANES] = {0}, rest = 0;
    int64_t done = 0;
    for (; done + GROUP <= count; done += GROUP)
        FOR_EACH_LANE (i, LANES)
            lanes[i] += TYPED(sum_eight_products)(a + done + i, b + done + i, LANES);
    for (; done + LANES <= count; done += LANES)
        FOR_EACH_LANE (i, LANES)
            lanes[i] += a[done + i] * b[done + i];
    for (; done < count; done++)
        rest += a[done] * b[done];
    if (LANES > 8)
        FOR_EACH_LANE (i, 8)
            lanes[i] += lanes[LANES - 8 + i];
    return JOIN(join_eight_SUM_, NAME)(lanes, 1) + rest;
}

static void TYPED(sum_products)(void *out, const vcl_lines *a, const vcl_lines *b) {
    for (int64_t line = 0; line < a->count; line++)
        ((T *)out)[line] = TYPED(sum_line_of_products)(LINE(a, line), LINE(b, line), a->width);
}
