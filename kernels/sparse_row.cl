/* One row of a CSR matrix times a column. An entry that lies outside its buffer is skipped.
 *
 * Include once for each type of value, having defined T, HELPER, R (the type of a complex number's
 * parts, else T) and IS_COMPLEX. */

static inline T HELPER(element)(global const R *elements, long at) {
#if IS_COMPLEX
    return vload2(at, elements);
#else
    return elements[at];
#endif
}

static inline T HELPER(term)(T a, T b) {
#if IS_COMPLEX
    return (T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
#else
    return a * b;
#endif
}

/* Four entries are loaded before any is used, so that a GPU waits for them together. `last` is the
 * last element that `column` has room for. */
#define DEFINE_ROW(name, I)                                                                        \
    static inline T name(global const R *column, ulong last, long pitch, global const I *indices,  \
                         global const R *values, long entries, I start, I end) {                   \
        T sum = 0;                                                                                 \
        long first = max((long)start, 0L), left = clamp((long)end, 0L, entries) - first;           \
        for (; left > 0; left -= 4, first += 4) {                                                  \
            ulong at[4];                                                                           \
            T a[4], b[4];                                                                          \
            _Pragma("unroll") for (int i = 0; i < 4; i++) {                                        \
                at[i] = i < left ? (ulong)indices[first + i] * pitch : ULONG_MAX;                  \
                a[i] = i < left ? HELPER(element)(values, first + i) : (T)0;                       \
            }                                                                                      \
            _Pragma("unroll") for (int i = 0; i < 4; i++)                                          \
                b[i] = at[i] <= last ? HELPER(element)(column, at[i]) : (T)0;                      \
            _Pragma("unroll") for (int i = 0; i < 4; i++) sum += HELPER(term)(a[i], b[i]);         \
        }                                                                                          \
        return sum;                                                                                \
    }

DEFINE_ROW(HELPER(row_by_int32), int)
DEFINE_ROW(HELPER(row_by_int64), long)
#undef DEFINE_ROW
