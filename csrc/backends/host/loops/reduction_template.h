/* The folds and the scan of one reduction on one dtype. Takes, and then forgets:
 *
 * REDUCTION  its name after VCL_REDUCE_
 * COMBINE    the function that joins two values
 * IN_ORDER   whether values must be joined from first to last
 * BEATS      for an extreme only: the comparison that picks it */

#define IS_SUM (JOIN(VCL_REDUCE_, REDUCTION) == VCL_REDUCE_SUM)
#define OURS(name) JOIN(JOIN(name##_, REDUCTION), JOIN(_, NAME))

#if KIND == KIND_REAL && defined(BEATS)
/* The compiler turns a tree of NumPy's minimum into branches, which do not vectorise. The bare
 * comparison is one instruction, and NaNs are cheap to look for apart from it. */
static inline T OURS(pick)(T a, T b) {
    return a BEATS b ? a : b;
}

static inline T OURS(join)(T a, T b) {
    T picked = OURS(pick)(a, b);
    return isunordered(a, b) ? K(NAN) : picked;
}

static inline T OURS(join_eight)(const T *first, int64_t gap) {
    T a = first[0], b = first[gap], c = first[2 * gap], d = first[3 * gap];
    T e = first[4 * gap], f = first[5 * gap], g = first[6 * gap], h = first[7 * gap];
    T picked = OURS(pick)(OURS(pick)(OURS(pick)(a, b), OURS(pick)(c, d)),
                          OURS(pick)(OURS(pick)(e, f), OURS(pick)(g, h)));
    int has_nan = isunordered(a, b) | isunordered(c, d) | isunordered(e, f) | isunordered(g, h);
    return has_nan ? K(NAN) : picked;
}

#undef COMBINE
#define COMBINE OURS(join)
#else
static inline T OURS(join_eight)(const T *first, int64_t gap) {
    T low = COMBINE(COMBINE(first[0], first[gap]), COMBINE(first[2 * gap], first[3 * gap]));
    first += 4 * gap;
    T high = COMBINE(COMBINE(first[0], first[gap]), COMBINE(first[2 * gap], first[3 * gap]));
    return COMBINE(low, high);
}
#endif

static void OURS(fold_eight)(void *out, const vcl_lines *lines) {
    const T *first = LINE(lines, 0);
    int64_t gap = lines->pitch / (int64_t)sizeof(T), width = lines->width;
    FOR_EACH (i, width)
        ((T *)out)[i] = OURS(join_eight)(first + i, gap);
}

static inline T OURS(fold_onto)(T total, const T *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        total = COMBINE(total, values[i]);
    return total;
}

#if KIND < KIND_REAL && !(defined(BEATS) && defined(IS_64_BITS))
/* Integers are associative, so the compiler may regroup them into vectors by itself. The extremes
 * of 64 bits are left to the tree, as few CPUs have them as one instruction. */
static inline T OURS(fold_line)(const T *values, int64_t count) {
    T start = IS_SUM ? 0 : JOIN(VCL_REDUCE_, REDUCTION) == VCL_REDUCE_PROD ? 1 : values[0];
    return OURS(fold_onto)(start, values, count);
}
#elif !IN_ORDER
/* A tree of halves, whose leaves fold trees of eight vectors into one vector of partial results.
 * That vector has the same length on every level, so all give the same bits. */
static T OURS(fold_line)(const T *values, int64_t count) {
    enum { LANES = sizeof(T) == 4 ? 16 : 8, GROUP = 8 * LANES, LEAF = (IS_SUM ? 8 : 128) * GROUP };
    if (count > LEAF) {
        int64_t half = INT64_C(1) << (63 - __builtin_clzll((uint64_t)count - 1));
        return COMBINE(OURS(fold_line)(values, half), OURS(fold_line)(values + half, count - half));
    }
    if (count < LANES)
        return OURS(fold_onto)(values[0], values + 1, count - 1);
    T lanes[LANES];
    int64_t done = count < GROUP ? LANES : GROUP;
    if (count < GROUP)
        memcpy(lanes, values, sizeof lanes);
    else
        FOR_EACH_LANE (i, LANES)
            lanes[i] = OURS(join_eight)(values + i, LANES);
    for (; done + GROUP <= count; done += GROUP)
        FOR_EACH_LANE (i, LANES)
            lanes[i] = COMBINE(lanes[i], OURS(join_eight)(values + done + i, LANES));
    for (; done + LANES <= count; done += LANES)
        FOR_EACH_LANE (i, LANES)
            lanes[i] = COMBINE(lanes[i], values[done + i]);
    if (LANES > 8)
        FOR_EACH_LANE (i, 8)
            lanes[i] = COMBINE(lanes[i], lanes[LANES - 8 + i]);
    T total = OURS(join_eight)(lanes, 1);
    if (done == count)
        return total;
    return COMBINE(total, OURS(fold_onto)(values[done], values + done + 1, count - done - 1));
}
#endif

static void OURS(fold_across)(void *out, const vcl_lines *lines) {
    T *totals = out;
    for (int64_t line = 0; line < lines->count; line++) {
#if IN_ORDER
        totals[line] = OURS(fold_onto)(totals[line], LINE(lines, line), lines->width);
#else
        totals[line] = OURS(fold_line)(LINE(lines, line), lines->width);
#endif
    }
}

/* Scans groups of four by themselves and then joins them to the total, so that only one operation
 * in four waits for the one before. Returns the number of elements done. */
static inline int64_t OURS(scan_groups)(T *to, const T *values, int64_t count, T *total) {
    T before = *total;
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        T one = values[i], two = COMBINE(one, values[i + 1]);
        T three = COMBINE(two, values[i + 2]), four = COMBINE(three, values[i + 3]);
        to[i] = COMBINE(before, one);
        to[i + 1] = COMBINE(before, two);
        to[i + 2] = COMBINE(before, three);
        to[i + 3] = before = COMBINE(before, four);
    }
    *total = before;
    return i;
}

static void OURS(scan_across)(vcl_plane out, const vcl_lines *lines, const void *carry) {
    /* A line shorter than this keeps NumPy's order, and so its bits. */
    enum { LONG_LINE = 256 };
    for (int64_t line = 0, width = lines->width; line < lines->count; line++) {
        const T *values = LINE(lines, line);
        T *to = (T *)(out.start + line * out.pitch);
        T total = to[0] = carry ? COMBINE(((const T *)carry)[line], values[0]) : values[0];
        int64_t i = 1;
        if (KIND == KIND_REAL && !IN_ORDER && width >= LONG_LINE)
            i += OURS(scan_groups)(to + 1, values + 1, width - 1, &total);
#pragma GCC unroll 4
        for (; i < width; i++)
            to[i] = total = COMBINE(total, values[i]);
    }
}

static void OURS(install)(vcl_loop_table *table) {
    vcl_reduction reduction = JOIN(VCL_REDUCE_, REDUCTION);
    bool vectorises = KIND != KIND_COMPLEX || reduction == VCL_REDUCE_SUM;
    if (IS_BASELINE || vectorises)
        table->fold_across[reduction][DTYPE] = OURS(fold_across);
    if ((IS_BASELINE || vectorises) && !IN_ORDER)
        table->fold_eight[reduction][DTYPE] = OURS(fold_eight);
    if (IS_BASELINE || KIND == KIND_REAL)
        table->scan_across[reduction][DTYPE] = OURS(scan_across);
}

#undef REDUCTION
#undef COMBINE
#undef IN_ORDER
#undef BEATS
