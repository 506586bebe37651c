/* The kinds `segments` and `place`. Defined beforehand:
 *
 * T                the type of an element; unsigned for a sum of integers, which wraps
 * IS_PLACE, IS_SUM, IS_MIN
 * BLOCK            the entries of a level that one entry of the next stands for
 * GROUP, EACH      the work-items in a group, and the results for each */

#define KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
#define FOR_EACH_RESULT(i)                                                                         \
    for (long i = (long)(GROUP_ID * GROUP + get_local_id(0)) * EACH, stop = min(i + EACH, count);  \
         i < stop; i++)

#if IS_PLACE
KERNEL place(global const T *x, long x_at, global const double *edges, long edges_at,
             global int *out, long out_at, long count, long edge_count, LAUNCH_PARAMETERS) {
    edges += edges_at;
    int bins = (int)edge_count - 1;
    FOR_EACH_RESULT(i) {
        double value = x[x_at + i];
        int bin = 0;
        for (int rest = bins; rest > 1; rest -= rest / 2)
            bin += edges[bin + rest / 2] <= value ? rest / 2 : 0;
        out[out_at + i] = value >= edges[0] && value <= edges[bins] ? bin : bins;
    }
    CHECK_LOOPS
}
#else
/* The elements are the lowest of several levels, each of which has the folds of the whole blocks of
 * the one below. A segment takes its ends from one level and its middle from the next. So no item
 * has much to do, however the segments differ in length or overlap. */

static inline T fold(T total, T x) {
    return IS_SUM ? total + x : x != x || (IS_MIN ? x < total : x > total) ? x : total;
}

static inline T fold_run(global const T *x, long first, long end) {
    T total = x[first];
    for (long i = first + 1; i < end; i++)
        total = fold(total, x[i]);
    return total;
}

KERNEL fold_blocks(global const T *from, long from_at, global T *levels, long level_at, long count,
                   LAUNCH_PARAMETERS) {
    FOR_EACH_RESULT(i) levels[level_at + i] = fold_run(from + from_at + i * BLOCK, 0, BLOCK);
    CHECK_LOOPS
}

/* The starts are not trusted, since shared memory may have changed. */
KERNEL fold_segments(global const T *x, long x_at, global const long *starts, long starts_at,
                     global T *out, long out_at, long count, long length, global const T *levels,
                     LAUNCH_PARAMETERS) {
    FOR_EACH_RESULT(i) {
        long first = max(min(starts[starts_at + i], length - 1), 0L), entries = length;
        long end = i + 1 < count ? min(starts[starts_at + i + 1], length) : length;
        global const T *level = x + x_at, *above = levels;
        T total = level[first++];
        while (first < end) {
            long low = (first + BLOCK - 1) / BLOCK, high = end / BLOCK;
            if (low >= high || entries < 2 * BLOCK) {
                total = fold(total, fold_run(level, first, end));
                break;
            }
            if (first < low * BLOCK)
                total = fold(total, fold_run(level, first, low * BLOCK));
            if (high * BLOCK < end)
                total = fold(total, fold_run(level, high * BLOCK, end));
            first = low;
            end = high;
            entries /= BLOCK;
            level = above;
            above += entries;
        }
        out[out_at + i] = total;
    }
    CHECK_LOOPS
}
#endif
