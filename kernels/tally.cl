/* Adds one int64 to the bin at each position. Integer sums do not depend on their order, so atomics
 * give the same bits every time. Defined beforehand:
 *
 * POSITION     the type of a position
 * GROUP        the work-items in a group
 * LOCAL_BINS   up to so many bins, a group counts in local memory first
 *
 * An int64 is updated as its two halves, low one first, since 64-bit atomics are an extension. */

#define KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void

static inline void add_to(global long *total, ulong value) {
    volatile global uint *halves = (volatile global uint *)total;
    uint low = (uint)value, before = atomic_add(halves, low);
    uint high = (uint)(value >> 32) + (before + low < low);
    if (high)
        atomic_add(halves + 1, high);
}

/* Each group takes `span` elements of `count`. */
KERNEL start_bins(global long *out, long bins_at, long highest_at, long count, long span,
                  global const long *start, long start_at, long start_stride, LAUNCH_PARAMETERS) {
    long first = (long)GROUP_ID * span + get_local_id(0);
    long end = min((long)(GROUP_ID + 1) * span, count);
    for (long i = first; i < end; i += GROUP)
        out[bins_at + i] = start[start_at + i * start_stride];
    if (first == 0)
        out[highest_at] = 0;
    CHECK_LOOPS
}

KERNEL count_positions(global long *out, long bins_at, long highest_at, long count, long span,
                       global const POSITION *positions, long positions_at,
                       global const long *values, long value_at, long bins, long turn,
                       LAUNCH_PARAMETERS) {
    local uint counts[LOCAL_BINS];
    local uint highest, has_failed;
    int item = get_local_id(0), local_bins = bins <= LOCAL_BINS ? (int)bins : 0;
    for (int bin = item; bin < local_bins; bin += GROUP)
        counts[bin] = 0;
    if (item == 0)
        highest = has_failed = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    ulong value = values[value_at];
    uint own_highest = 0;
    long end = min((long)(GROUP_ID + 1) * span, count);
    for (long i = (long)GROUP_ID * span + item; i < end; i += GROUP) {
        long position = (long)positions[positions_at + i];
        position += position < 0 ? turn : 0;
        if (position < 0 || position >= bins) {
            atomic_or(&has_failed, 1);
            break;
        }
        own_highest = max(own_highest, (uint)position);
        if (!local_bins)
            add_to(out + bins_at + position, value);
        else if (GROUP == 1)
            counts[position]++;
        else
            atomic_inc(&counts[position]);
    }
    atomic_max(&highest, own_highest);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int bin = item; bin < local_bins; bin += GROUP)
        if (counts[bin])
            add_to(out + bins_at + bin, counts[bin] * value);
    volatile global uint *verdict = (volatile global uint *)(out + highest_at);
    if (item == 0)
        atomic_max(verdict, has_failed ? UINT_MAX : highest);
    if (item == 0 && has_failed)
        atomic_max(verdict + 1, UINT_MAX);
    CHECK_LOOPS
}
