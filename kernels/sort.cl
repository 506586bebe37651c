/* Stable sorts of dense rows: by counting for short rows, and by radix, lowest digit first.
 *
 * Elements are moved as bits and compared by keys made from them. Defined beforehand:
 *
 * WORD, WORD_BITS       the unsigned type as wide as an element, or as a complex number's part
 * WORD2                 a pair of them
 * IS_SIGNED, IS_FLOATING, IS_COMPLEX, INFINITY_BITS
 * POSITION              an unsigned type that holds the length of a row
 * GIVES_POSITIONS       whether the result is the elements' positions
 * GROUP, ITEMS          the work-items in a group, and the elements of a tile for each
 * DIGIT_BITS
 *
 * A row is cut into `parts` of `span` elements, one for each work-group. */

#define KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
#define DIGITS (1 << DIGIT_BITS)
#define TILE (GROUP * ITEMS)
#define SIGN_BIT ((WORD)1 << (WORD_BITS - 1))
#define LAST_KEY ((WORD) ~(WORD)0)

/* An unsigned number in the order of the values: both zeros are one key, and every NaN the last. */
static inline WORD key_of(WORD bits) {
#if IS_FLOATING
    WORD magnitude = bits & ~SIGN_BIT;
    WORD key = bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
    return magnitude > INFINITY_BITS ? LAST_KEY : key;
#else
    return IS_SIGNED ? bits ^ SIGN_BIT : bits;
#endif
}

#if IS_COMPLEX
typedef WORD2 element;
#define READ(memory, at) vload2(at, memory)
#define WRITE(memory, at, value) vstore2(value, at, memory)

/* NumPy orders by whether there is a NaN, then by the real part, then by the imaginary. */
static inline uint has_nan(element a) {
    return key_of(a.x) == LAST_KEY || key_of(a.y) == LAST_KEY;
}

static inline uint digit_of(element a, int shift) {
    if (shift == 2 * WORD_BITS)
        return has_nan(a);
    return (key_of(shift < WORD_BITS ? a.y : a.x) >> (shift % WORD_BITS)) % DIGITS;
}

static inline int sorts_before(element a, element b) {
    if (has_nan(a) != has_nan(b))
        return has_nan(b);
    return key_of(a.x) != key_of(b.x) ? key_of(a.x) < key_of(b.x) : key_of(a.y) < key_of(b.y);
}
#else
typedef WORD element;
#define READ(memory, at) (memory)[at]
#define WRITE(memory, at, value) ((memory)[at] = (value))

static inline uint digit_of(element a, int shift) {
    return (uint)(key_of(a) >> shift) % DIGITS;
}

static inline int sorts_before(element a, element b) {
    return key_of(a) < key_of(b);
}
#endif

/* An element's place in a short row is the number that belong before it. */
KERNEL sort_short_rows(global const WORD *restrict from, long from_offset, global void *restrict to,
                       long to_offset, long rows, int length, int rows_per_group,
                       LAUNCH_PARAMETERS) {
    long first_row = (long)GROUP_ID * rows_per_group;
    int count = (int)min((long)rows_per_group, rows - first_row) * length;
    for (int at = get_local_id(0); at < count; at += GROUP) {
        int own = at % length;
        long row = first_row * length + at - own;
        element value = READ(from, from_offset + row + own);
        int place = 0;
        for (int other = 0; other < length; other++) {
            element rival = READ(from, from_offset + row + other);
            place += other < own ? !sorts_before(value, rival) : sorts_before(rival, value);
        }
#if GIVES_POSITIONS
        ((global long *)to)[to_offset + row + place] = own;
#else
        WRITE((global WORD *)to, to_offset + row + place, value);
#endif
    }
    CHECK_LOOPS
}

/* The sum of the earlier items' values. `sums` has an entry for each item. */
static inline POSITION sum_before(POSITION value, local POSITION *sums) {
    int item = get_local_id(0);
    POSITION sum = value;
    for (int reach = 1; reach < GROUP; reach *= 2) {
        sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += item >= reach ? sums[item - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sum - value;
}

/* A pass, step 1: counts[row][digit][part] is how many of the part's elements have the digit. */
KERNEL count_digits(global const WORD *restrict from, long from_offset,
                    global POSITION *restrict counts, long length, long span, int parts,
                    int shift, LAUNCH_PARAMETERS) {
    local uint tallies[DIGITS * GROUP];
    int item = get_local_id(0), part = GROUP_ID % parts;
    long row = GROUP_ID / parts, first = from_offset + row * length + part * span;
    uint count = min(span, length - part * span);
    for (int digit = 0; digit < DIGITS; digit++)
        tallies[digit * GROUP + item] = 0;
    uint at = item;
    for (; at + 7 * GROUP < count; at += 8 * GROUP) { /* Several loads are in flight at once. */
        element values[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            values[i] = READ(from, first + at + i * GROUP);
#pragma unroll
        for (int i = 0; i < 8; i++)
            tallies[digit_of(values[i], shift) * GROUP + item]++;
    }
    for (; at < count; at += GROUP)
        tallies[digit_of(READ(from, first + at), shift) * GROUP + item]++;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = item; digit < DIGITS; digit += GROUP) {
        uint total = 0;
        for (int other = 0; other < GROUP; other++) /* Each starts in a different bank. */
            total += tallies[digit * GROUP + (other + item) % GROUP];
        counts[(row * DIGITS + digit) * parts + part] = total;
    }
    CHECK_LOOPS
}

/* Step 2: each of a row's counts becomes the sum of those before it, where its elements start. */
KERNEL find_starts(global POSITION *restrict counts, int parts, LAUNCH_PARAMETERS) {
    local POSITION sums[GROUP];
    int total = DIGITS * parts, share = (total + GROUP - 1) / GROUP;
    int begin = get_local_id(0) * share, end = min(begin + share, total);
    counts += (long)GROUP_ID * total;
    POSITION sum = 0;
    for (int at = begin; at < end; at++)
        sum += counts[at];
    POSITION start = sum_before(sum, sums);
    for (int at = begin; at < end; at++) {
        POSITION count = counts[at];
        counts[at] = start;
        start += count;
    }
    CHECK_LOOPS
}

/* Moves the element at `source` of the row to `target`. The first pass has no positions to read,
 * and the last one of an argsort writes only those, as the result's type. */
#if GIVES_POSITIONS
#define MOVE(value, source, target)                                                                \
    do {                                                                                           \
        POSITION position = shift == 0 ? (source) : old_positions[row_start + (source)];           \
        if (is_last) {                                                                             \
            ((global long *)to)[to_offset + row_start + (target)] = position;                      \
        } else {                                                                                   \
            WRITE(to, to_offset + row_start + (target), value);                                    \
            new_positions[row_start + (target)] = position;                                        \
        }                                                                                          \
    } while (0)
#else
#define MOVE(value, source, target) WRITE(to, to_offset + row_start + (target), value)
#endif

/* Ranks are in order of digit and then of item; the padding spreads the items over the banks. */
#define PADDED(at) ((at) + (at) / DIGITS * 2)

/* Step 3: moves each part's elements to where their digits start. A group first sorts each tile in
 * local memory, so that neighbouring items write neighbouring elements. */
KERNEL move_elements(global const WORD *restrict from, long from_offset,
                     global const POSITION *restrict starts, long length, long span, int parts,
                     int shift, global WORD *restrict to, long to_offset,
                     global const POSITION *restrict old_positions,
                     global POSITION *restrict new_positions, int is_last, LAUNCH_PARAMETERS) {
    local POSITION next[DIGITS];
    int item = get_local_id(0), part = GROUP_ID % parts;
    long row = GROUP_ID / parts, row_start = row * length;
    long begin = part * span, end = min(begin + span, length);
    for (int digit = item; digit < DIGITS; digit += GROUP)
        next[digit] = starts[(row * DIGITS + digit) * parts + part];
#if GROUP == 1
    for (long source = begin; source < end; source++) {
        element value = READ(from, from_offset + row_start + source);
        POSITION target = next[digit_of(value, shift)]++;
        MOVE(value, source, target);
    }
#else
    local element tile[TILE];
    local ushort order[TILE], ranks[PADDED(DIGITS * GROUP)];
    local POSITION sums[GROUP], displacement[DIGITS];
    for (long first = begin; first < end; first += TILE) {
        int count = min((long)TILE, end - first);
        element values[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            values[i] = READ(from, from_offset + row_start + first + min(i * GROUP + item, count - 1));
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            tile[i * GROUP + item] = values[i];
        for (int i = 0; i < DIGITS; i++)
            ranks[PADDED(item * DIGITS) + i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        /* An item ranks consecutive elements, which is what keeps equal digits in order. */
        uint counters[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            counters[i] = PADDED(digit_of(tile[item * ITEMS + i], shift) * GROUP + item);
            ranks[counters[i]] += item * ITEMS + i < count;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        uint sum = 0;
        for (int i = 0; i < DIGITS; i++)
            sum += ranks[PADDED(item * DIGITS) + i];
        uint rank = sum_before(sum, sums);
        for (int i = 0; i < DIGITS; i++) {
            uint tally = ranks[PADDED(item * DIGITS) + i];
            ranks[PADDED(item * DIGITS) + i] = rank;
            rank += tally;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int digit = item; digit < DIGITS; digit += GROUP) {
            int low = ranks[PADDED(digit * GROUP)];
            int high = digit + 1 < DIGITS ? ranks[PADDED((digit + 1) * GROUP)] : count;
            displacement[digit] = next[digit] - low;
            next[digit] += high - low;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            if (item * ITEMS + i < count)
                order[ranks[counters[i]]++] = item * ITEMS + i;
        barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            if (i * GROUP + item < count) {
                int source = order[i * GROUP + item];
                element value = tile[source];
                POSITION target = displacement[digit_of(value, shift)] + i * GROUP + item;
                MOVE(value, first + source, target);
            }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
    CHECK_LOOPS
}
