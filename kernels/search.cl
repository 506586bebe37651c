/* Binary search in NumPy's sorted order, where NaN comes last.
 *
 * Include once for each type, having defined T, HELPER, R (the type of a complex number's parts,
 * else T) and IS_COMPLEX. */

static inline int HELPER(part_sorts_before)(R a, R b) {
    return a < b || (b != b && a == a);
}

static inline int HELPER(sorts_before)(T a, T b) {
#if IS_COMPLEX
    int a_nans = 2 * isnan(a.x) + isnan(a.y), b_nans = 2 * isnan(b.x) + isnan(b.y);
    if (a_nans != b_nans)
        return a_nans < b_nans;
    return a.x < b.x || (!(b.x < a.x) && a.y < b.y);
#else
    return HELPER(part_sorts_before)(a, b);
#endif
}

static inline long HELPER(search)(global const R *sorted, long count, T value, int after_equals) {
    long low = 0, high = count;
    while (low < high) {
        long middle = (low + high) >> 1;
#if IS_COMPLEX
        T probe = vload2(middle, sorted);
#else
        T probe = sorted[middle];
#endif
        int is_above =
            after_equals ? !HELPER(sorts_before)(value, probe) : HELPER(sorts_before)(probe, value);
        low = is_above ? middle + 1 : low;
        high = is_above ? high : middle;
    }
    return low;
}
