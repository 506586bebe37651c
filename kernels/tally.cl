/* Folds values into bins with 32-bit integer atomics, whose results do not depend on their order.
 * Defined beforehand:
 *
 * POSITION, VALUE, T       the types of a position, a value and a bin
 * IS_WIDE, IS_REAL         whether T has 64 bits, and whether it is floating
 * IS_SUM, IS_MIN           neither stands for a maximum
 * LIMBS                    the words that a bin has while it is being folded
 * GROUP                    the work-items in a group
 *
 * One pass finds each bin's top, and another folds a part for each value into its limbs.
 *
 *                The top                        The limbs
 * Integer sum    None                           The sum
 * Floating sum   The largest exponent           The sum, in 128 bits with the top at bit 91
 *                That of infinity               The counts of infinity, -infinity and NaN
 * Extreme        The best key's upper word      Its lower word, and whether 0.0 and -0.0 came
 *
 * Where `local_bins` is not zero, a group folds its span in local memory first. */

#define KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
#define HAS_TOPS (IS_REAL || !IS_SUM)
#define TOP_BIT 91

#if IS_WIDE
typedef ulong word;
#define AS_WORD as_ulong
#define FRACTION_BITS 52
#define LAST_EXPONENT 0x7FF
#else
typedef uint word;
#define AS_WORD as_uint
#define FRACTION_BITS 23
#define LAST_EXPONENT 0xFF
#endif
#define SIGN ((word)1 << (31 + 32 * IS_WIDE))
#define HIDDEN_BIT ((word)1 << FRACTION_BITS)
#define INFINITY_BITS ((word)LAST_EXPONENT << FRACTION_BITS)

static inline int exponent_of(word bits) {
    return (bits & ~SIGN) >> FRACTION_BITS;
}

static inline uint4 limbs_of(ulong low, ulong high) {
    return (uint4)((uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32));
}

static inline uint4 negated(ulong low, ulong high) {
    return limbs_of(-low, ~high + !low);
}

/* Each fold has top_of, part_of, is_refused for a value, and result_of, which sets `is_void` if
 * only NumPy can tell what it would give or warn of. */
#if IS_SUM && IS_REAL
/* Only a sum of negative zeros has a top of 0. */
static inline uint top_of(word bits) {
    return bits == SIGN ? 0 : max(exponent_of(bits), 1);
}

static inline uint4 part_of(word bits, uint top) {
    if (top == LAST_EXPONENT)
        return (uint4)(bits == INFINITY_BITS, bits == (SIGN | INFINITY_BITS),
                       (bits & ~SIGN) > INFINITY_BITS, 0);
    int exponent = exponent_of(bits);
    int shift = TOP_BIT - FRACTION_BITS - (int)top + max(exponent, 1);
    ulong digits = bits % HIDDEN_BIT + (exponent ? HIDDEN_BIT : 0);
    ulong low = shift >= 64 || shift <= -64 ? 0 : shift > 0 ? digits << shift : digits >> -shift;
    ulong high = shift >= 64 ? digits << (shift - 64) : shift > 0 ? digits >> (64 - shift) : 0;
    return bits & SIGN ? negated(low, high) : limbs_of(low, high);
}

/* A sum in order might overflow on its way. */
static inline int is_refused(word bits, int most_exponent) {
    return exponent_of(bits) > most_exponent && exponent_of(bits) < LAST_EXPONENT;
}

/* Rounds to nearest, ties to even. */
static inline word result_of(uint4 sum, uint top, int *is_void) {
    if (top == LAST_EXPONENT) {
        *is_void |= sum.x && sum.y;
        return INFINITY_BITS | (sum.z ? HIDDEN_BIT / 2 : sum.y ? SIGN : 0);
    }
    word sign = sum.w >> 31 ? SIGN : 0;
    if (sign)
        sum = negated(upsample(sum.y, sum.x), upsample(sum.w, sum.z));
    ulong low = upsample(sum.y, sum.x), high = upsample(sum.w, sum.z);
    if (!(low | high))
        return top ? 0 : SIGN;
    int zeros = high ? clz(high) : 64 + clz(low);
    int lift = min(zeros, 127 - TOP_BIT + (int)top - 1); /* Less, for a subnormal result. */
    high = lift >= 64 ? low << (lift - 64) : high << lift | low >> 1 >> (63 - lift);
    low = lift >= 64 ? 0 : low << lift;
    word digits = high >> (63 - FRACTION_BITS);
    ulong rest = high << (FRACTION_BITS + 1) | (low != 0) | digits % 2;
    word exponent = 127 - TOP_BIT + (int)top - 1 - lift; /* The hidden bit adds one. */
    return sign | ((exponent << FRACTION_BITS) + digits + (rest > 1UL << 63));
}
#elif IS_SUM
#define top_of(bits) 0
#define part_of(bits, top) limbs_of(bits, 0)
#define is_refused(bits, most_exponent) 0
#define result_of(sum, top, is_void) ((word)upsample((sum).y, (sum).x))
#else
/* The best value has the greatest key. */
static inline word key_of(word bits) {
    word key = IS_REAL && bits & SIGN ? ~bits : bits ^ SIGN;
    return IS_MIN ? ~key : key;
}

static inline uint top_of(word bits) {
    return key_of(bits) >> 32 * IS_WIDE;
}

static inline uint4 part_of(word bits, uint top) {
    return (uint4)(IS_WIDE && top_of(bits) == top ? (uint)key_of(bits) : 0, IS_REAL && bits == 0,
                   IS_REAL && bits == SIGN, 0);
}

#define is_refused(bits, most_exponent) (IS_REAL && ((bits) & ~SIGN) > INFINITY_BITS)

/* Which of two zeros is kept depends on their order. */
static inline word result_of(uint4 best, uint top, int *is_void) {
    word key = IS_WIDE ? upsample(top, best.x) : top;
    key = IS_MIN ? ~key : key;
    word bits = IS_REAL && !(key & SIGN) ? ~key : key ^ SIGN;
    *is_void |= !(bits & ~SIGN) && best.y && best.z;
    return bits;
}
#endif

/* Whoever makes a limb overflow carries one into the next. A limb that gains nothing is left
 * alone, so most values take two atomics. */
#define DEFINE_FOLD(name, space, add, raise)                                                       \
    static inline void name(space uint *limbs, uint4 part) {                                       \
        uint own[] = {part.x, part.y, part.z, part.w}, carry = 0;                                  \
        _Pragma("unroll") for (int i = 0; i < LIMBS; i++) {                                        \
            uint term = own[i] + carry;                                                            \
            carry = term < carry;                                                                  \
            if (term && IS_SUM)                                                                    \
                carry = add(limbs + i, term) + term < term;                                        \
            else if (term)                                                                         \
                raise(limbs + i, term);                                                            \
        }                                                                                          \
    }

#define PLAIN_ADD(at, term) ((*(at) += (term)) - (term))
#define PLAIN_MAX(at, term) (*(at) = max(*(at), term))
#if GROUP == 1
#define LOCAL_ADD PLAIN_ADD
#define LOCAL_MAX PLAIN_MAX
#else
#define LOCAL_ADD atomic_add
#define LOCAL_MAX atomic_max
#endif

DEFINE_FOLD(fold_global, global, atomic_add, atomic_max)
DEFINE_FOLD(fold_local, local, LOCAL_ADD, LOCAL_MAX)
DEFINE_FOLD(fold_private, private, PLAIN_ADD, PLAIN_MAX)

#define READ_LIMBS(at)                                                                             \
    (uint4)((at)[0], LIMBS > 1 ? (at)[1 % LIMBS] : 0, LIMBS > 2 ? (at)[2 % LIMBS] : 0,             \
            LIMBS > 3 ? (at)[3 % LIMBS] : 0)

/* Each group takes `span` elements of `count`. */
#define FOR_EACH_IN_SPAN(i)                                                                        \
    for (long i = (long)GROUP_ID * span + get_local_id(0),                                         \
              end = min((long)(GROUP_ID + 1) * span, count);                                       \
         i < end; i += GROUP)

/* The verdict is an int64, the highest position or -1, which is updated as its two halves. */
#define SHARED_PARAMETERS                                                                          \
    long count, long span, global uint *restrict tops, global uint *restrict limbs,                \
        global word *out, long verdict_at, int most_exponent
#define VERDICT ((volatile global uint *)out + 2 * verdict_at)
#define BIN_PARAMETERS global const word *start, long start_at, long start_stride, long out_at
#define VALUE_PARAMETERS                                                                           \
    global const POSITION *positions, long positions_at, global const VALUE *values,               \
        long values_at, long values_stride, long bins, long turn, local uint *own, int local_bins
#define BITS_AT(i) AS_WORD((T)values[values_at + (i) * values_stride])

static inline ulong bin_of(long position, long turn) {
    return position + (position < 0 ? turn : 0);
}

static inline void make_void(volatile global uint *verdict) {
    atomic_max(verdict, UINT_MAX);
    atomic_max(verdict + 1, UINT_MAX);
}

KERNEL start_bins(SHARED_PARAMETERS, BIN_PARAMETERS, LAUNCH_PARAMETERS) {
    FOR_EACH_IN_SPAN(bin) {
        if (HAS_TOPS)
            tops[bin] = top_of(start[start_at + bin * start_stride]);
        for (int i = 0; i < LIMBS; i++)
            limbs[bin * LIMBS + i] = 0;
        if (bin == 0)
            VERDICT[0] = VERDICT[1] = 0;
    }
    CHECK_LOOPS
}

KERNEL find_tops(SHARED_PARAMETERS, VALUE_PARAMETERS, LAUNCH_PARAMETERS) {
    for (int bin = get_local_id(0); bin < local_bins; bin += GROUP)
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_IN_SPAN(i) {
        ulong bin = bin_of(positions[positions_at + i], turn);
        uint top = top_of(BITS_AT(i));
        if (bin < (ulong)local_bins)
            LOCAL_MAX(own + bin, top);
        else if (bin < (ulong)bins)
            atomic_max(tops + bin, top);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < local_bins; bin += GROUP)
        if (own[bin])
            atomic_max(tops + bin, own[bin]);
    CHECK_LOOPS
}

KERNEL fold_values(SHARED_PARAMETERS, VALUE_PARAMETERS, LAUNCH_PARAMETERS) {
    local uint verdict;
    for (int i = get_local_id(0); i < local_bins * LIMBS; i += GROUP)
        own[i] = 0;
    if (get_local_id(0) == 0)
        verdict = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint highest = 0;
    FOR_EACH_IN_SPAN(i) {
        ulong bin = bin_of(positions[positions_at + i], turn);
        word bits = BITS_AT(i);
        if (bin >= (ulong)bins || is_refused(bits, most_exponent)) {
            highest = UINT_MAX;
            continue;
        }
        highest = max(highest, (uint)bin);
        uint4 part = part_of(bits, tops[bin]);
        if (local_bins)
            fold_local(own + bin * LIMBS, part);
        else
            fold_global(limbs + bin * LIMBS, part);
    }
    atomic_max(&verdict, highest);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < local_bins; bin += GROUP)
        fold_global(limbs + bin * LIMBS, READ_LIMBS(own + bin * LIMBS));
    if (get_local_id(0) == 0 && verdict == UINT_MAX)
        make_void(VERDICT);
    else if (get_local_id(0) == 0)
        atomic_max(VERDICT, verdict);
    CHECK_LOOPS
}

KERNEL finish_bins(SHARED_PARAMETERS, BIN_PARAMETERS, LAUNCH_PARAMETERS) {
    int is_void = 0;
    FOR_EACH_IN_SPAN(bin) {
        word bits = start[start_at + bin * start_stride];
        uint top = HAS_TOPS ? tops[bin] : 0, total[LIMBS];
        for (int i = 0; i < LIMBS; i++)
            total[i] = limbs[bin * LIMBS + i];
        fold_private(total, part_of(bits, top));
        uint4 folded = READ_LIMBS(total);
        word result = result_of(folded, top, &is_void);
        is_void |= is_refused(bits, most_exponent);
        /* A NaN that was there keeps its bits. */
        out[out_at + bin] = IS_REAL && (bits & ~SIGN) > INFINITY_BITS ? bits : result;
    }
    if (is_void)
        make_void(VERDICT);
    CHECK_LOOPS
}
