/* Sliding sums of products, with a result in each lane of several vectors. Include having defined T
 * and TYPED, which this undefines. */

#define VECTOR TYPED(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(T)))
/* Enough sums at once to hide the latency of an addition. */
#define VECTORS 8
#define WIDTH ((int64_t)VECTORS * LANES)
/* Terms are summed in runs, and those in runs of runs, so that errors grow slowly. */
#define RUN INT64_C(32)

typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));

INLINE void TYPED(sum_run)(VECTOR *sums, const T *a, const T *taps, int64_t count) {
    for (int v = 0; v < VECTORS; v++)
        sums[v] = (VECTOR){0};
    for (int64_t k = 0; k < count; k++)
        for (int v = 0; v < VECTORS; v++)
            sums[v] += *(const VECTOR *)(a + k + (int64_t)v * LANES) * taps[k];
}

/* WIDTH results, for each of which all `count` taps have an element. */
INLINE void TYPED(sum_block)(T *out, const T *a, const T *taps, int64_t count) {
    VECTOR run[VECTORS];
    if (count <= RUN) {
        TYPED(sum_run)(run, a, taps, count);
        for (int v = 0; v < VECTORS; v++)
            ((VECTOR *)out)[v] = run[v];
        return;
    }
    VECTOR totals[VECTORS] = {0};
    for (int64_t k = 0; k < count;) {
        VECTOR runs[VECTORS] = {0};
        for (int64_t end = vcl_min(k + RUN * RUN, count); k < end; k += RUN) {
            TYPED(sum_run)(run, a + k, taps + k, vcl_min(RUN, count - k));
            for (int v = 0; v < VECTORS; v++)
                runs[v] += run[v];
        }
        for (int v = 0; v < VECTORS; v++)
            totals[v] += runs[v];
    }
    memcpy(out, totals, sizeof totals);
}

/* One result's terms [first, end), summed pairwise, with the lanes along the taps. */
static T TYPED(sum_one)(const T *a, int64_t shift, const T *taps, int64_t first, int64_t end) {
    if (end - first > RUN * LANES) {
        int64_t middle = first + (end - first) / 2 / LANES * LANES;
        return TYPED(sum_one)(a, shift, taps, first, middle) +
               TYPED(sum_one)(a, shift, taps, middle, end);
    }
    T sum = 0;
    if (end - first > RUN) {
        VECTOR sums = {0};
        for (; first + LANES <= end; first += LANES)
            sums += *(const VECTOR *)(a + (shift + first)) * *(const VECTOR *)(taps + first);
        for (int lane = 0; lane < LANES; lane++)
            sum += sums[lane];
    }
    for (; first < end; first++)
        sum += a[shift + first] * taps[first];
    return sum;
}

static void TYPED(correlate)(const vcl_task *task, void *const *data, int64_t first, int64_t end) {
    const T *a = data[0], *taps = data[1];
    T *out = data[2];
    int64_t length = task->shape[1], tap_count = task->shape[2];
    for (; first < end; first += WIDTH) {
        /* The taps from `low` to `high` have an element for every result of the block. */
        int64_t shift = first - vcl_correlate_overhang(task), count = vcl_min(WIDTH, end - first);
        int64_t low = vcl_max(-shift, 0), high = vcl_min(tap_count, length - shift - (WIDTH - 1));
        bool is_inside = low == 0 && high == tap_count;
        bool shares = count == WIDTH && (is_inside || high - low > RUN);
        if (shares)
            TYPED(sum_block)(out + first, a + (shift + low), taps + low, high - low);
        for (int64_t i = 0; i < count && !(shares && is_inside); i++, shift++) {
            int64_t own_low = vcl_max(-shift, 0), own_high = vcl_min(tap_count, length - shift);
            if (shares)
                out[first + i] += TYPED(sum_one)(a, shift, taps, own_low, low) +
                                  TYPED(sum_one)(a, shift, taps, high, own_high);
            else
                out[first + i] = TYPED(sum_one)(a, shift, taps, own_low, own_high);
        }
    }
}

#undef T
#undef TYPED
#undef VECTOR
#undef LANES
#undef VECTORS
#undef WIDTH
#undef RUN
