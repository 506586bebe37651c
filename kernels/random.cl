/* PCG64's normals, after pcg64.cl. Defined beforehand:
 *
 * IS_WIDE   whether the numbers are float64, not float32
 * GROUP     the work-items in a group, which has a run of 32 units for each
 *
 * Where a normal goes depends on all the attempts before it. So each unit is first marked with what
 * an attempt that began there would do, and the host answers for the few that need libm. The marks
 * then show where attempts do begin, and the words are made again for their values. */

#define KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1))) kernel void
#define RUN 32
#define PER_WORD (2 - IS_WIDE)

#if IS_WIDE
typedef double number;
#define FROM_BITS(bits) as_double(bits)
#define SCALED(x, seed) (as_double((seed).shift) + as_double((seed).scale) * (x))
#define MAGNITUDE(unit) ((long)((unit) << 3 >> 12))
#else
typedef float number;
#define FROM_BITS(bits) as_float((uint)(bits))
#define SCALED(x, seed) (x)
#define MAGNITUDE(unit) ((uint)(unit) >> 9)
#endif

static inline ulong unit_of(ulong word, int at) {
    return word >> (at % PER_WORD * 32);
}

/* Neighbouring items take neighbouring words of the group's share, and so write side by side. */
typedef struct {
    long at; /* The word's first unit. */
    ulong word;
    vcl_halves state;
    vcl_leap stride;
} walk;

static inline walk begin_walk(global const vcl_stream *stream, vcl_seed seed, long group) {
    walk self;
    long word = group * (GROUP * RUN / PER_WORD) + get_local_id(0);
    self.at = word * PER_WORD;
    self.state = pcg64_skip(stream, seed.state, word);
    self.word = word ? pcg64_word(self.state) : seed.first_word;
    vcl_halves zero = {0, 0}, one = {1, 0};
    vcl_halves term = pcg64_skip(stream, zero, GROUP), sum = pcg64_skip(stream, one, GROUP);
    self.stride.term = term;
    self.stride.factor.low = sum.low - term.low;
    self.stride.factor.high = sum.high - term.high - (sum.low < term.low);
    return self;
}

static inline void go_on(walk *self) {
    self->at += GROUP * PER_WORD;
    self->state = pcg64_after(self->state, self->stride);
    self->word = pcg64_word(self->state);
}

/* Items read a table at random, which local memory serves best. */
#if GROUP == 1
#define LOAD_TABLE(name, from) global const ulong *name = from
#else
#define LOAD_TABLE(name, from)                                                                     \
    local ulong name[VCL_LAYERS];                                                                  \
    for (int layer = get_local_id(0); layer < VCL_LAYERS; layer += GROUP)                          \
        name[layer] = (from)[layer];                                                               \
    barrier(CLK_LOCAL_MEM_FENCE)
#endif

/* A bit for each unit of a run. */
typedef struct __attribute__((aligned(16))) {
    uint slow;   /* It takes further units: one, unless it is asked about. */
    uint barren; /* It gives no number. */
    uint asked;
    uint first_question;
} marks;

static inline uint bits_below(long count) {
    return count < RUN ? (1U << count) - 1 : UINT_MAX;
}

static inline int lowest_bit(uint bits) {
    return popcount((bits & -bits) - 1);
}

/* The first of `questions` is a header: the increment, and the number of the others as its word. */
KERNEL mark_units(global const vcl_seed *seeds, global const vcl_stream *stream, global marks *runs,
                  global vcl_question *questions, long most_questions, LAUNCH_PARAMETERS) {
    global const vcl_layers *layers = &stream->layers[IS_WIDE];
    LOAD_TABLE(limits, layers->limits);
    long run = GROUP_ID * GROUP + get_local_id(0);
    vcl_leap step = stream->leaps[0][1];
    vcl_halves start = pcg64_skip(stream, seeds->state, run * (RUN / PER_WORD)), state = start;
    ulong word = run ? pcg64_word(state) : seeds->first_word;
    marks own = {0, 0, 0, 0};
    for (int at = 0; at < RUN; at++) {
        ulong unit = unit_of(word, at);
        if ((at + 1) % PER_WORD == 0) {
            state = pcg64_after(state, step);
            word = pcg64_word(state);
        }
        int layer = unit % VCL_LAYERS;
        if (MAGNITUDE(unit) < limits[layer])
            continue;
        float x = (float)MAGNITUDE(unit) * layers->rough_widths[layer], curve = exp(-0.5f * x * x);
        float low = layers->heights[layer], high = layers->heights[max(layer - 1, 0)];
        float fraction = (float)(uint)(unit_of(word, at + 1) >> 32 * IS_WIDE) * 0x1p-32f;
        float excess = (high - low) * fraction + low - curve;
        uint is_asked = layer == 0 || fabs(excess) <= VCL_WEDGE_DOUBT * curve;
        own.slow |= 1U << at;
        own.asked |= is_asked << at;
        own.barren |= (uint)(!is_asked && excess > 0) << at;
    }
    if (run == 0) {
        uint spent = bits_below(seeds->first_unit);
        own.slow &= ~spent;
        own.asked &= ~spent;
        own.barren |= spent;
        questions->state = step.term;
    }
    if (own.asked)
        own.first_question =
            atomic_add((volatile global uint *)&questions->word, popcount(own.asked));
    runs[run] = own;
    long slot = own.first_question;
    for (uint rest = own.asked; rest && slot < most_questions; rest &= rest - 1) {
        int at = lowest_bit(rest);
        vcl_question question;
        question.state = pcg64_skip(stream, start, at / PER_WORD);
        question.word = run == 0 && at < PER_WORD ? seeds->first_word : pcg64_word(question.state);
        question.is_upper = at % PER_WORD;
        questions[++slot] = question;
    }
    CHECK_LOOPS
}

static inline uint question_at(marks own, int at) {
    return own.first_question + popcount(own.asked & bits_below(at));
}

static inline long units_taken(marks own, int at, global const vcl_answer *answers) {
    return own.asked >> at & 1 ? answers[question_at(own, at)].units : 1 + (own.slow >> at & 1);
}

/* The sum of the earlier items' values. `sums` has an entry for each item. */
static inline ulong sum_before(ulong value, local ulong *sums) {
    int item = get_local_id(0);
    ulong sum = value;
    for (int reach = 1; reach < GROUP; reach *= 2) {
        sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += item >= reach ? sums[item - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sum - value;
}

/* Gives each run the units at which numbers begin, and the count of those before it in its group.
 * No attempt takes over `reach` further units, so one is sure to begin after so many quick ones. */
KERNEL find_numbers(global const marks *runs, global const vcl_answer *answers,
                    global uint2 *places, global ulong *totals, long reach, LAUNCH_PARAMETERS) {
    local ulong sums[GROUP];
    long run = GROUP_ID * GROUP + get_local_id(0), first = run * RUN, start = first;
    for (long at = first - 1; at >= 0 && at >= start - reach; at--)
        if (runs[at / RUN].slow >> at % RUN & 1)
            start = at;
    while (start < first)
        start += units_taken(runs[start / RUN], start % RUN, answers);
    marks own = runs[run];
    uint taken = bits_below(start - first);
    for (uint rest = own.slow & ~taken; rest;) {
        int at = lowest_bit(rest);
        uint done = bits_below(at + units_taken(own, at, answers));
        taken |= done & ~bits_below(at + 1);
        rest &= ~done;
    }
    uint numbers = ~(taken | own.barren), before = sum_before(popcount(numbers), sums);
    places[run] = (uint2)(numbers, before);
    if (get_local_id(0) == GROUP - 1)
        totals[GROUP_ID] = before + popcount(numbers);
    CHECK_LOOPS
}

/* One group turns each total into the sum of those before it. */
KERNEL add_totals(global ulong *totals, long count, global long *end, long end_at,
                  LAUNCH_PARAMETERS) {
    local ulong sums[GROUP];
    long share = (count + GROUP - 1) / GROUP, first = get_local_id(0) * share;
    long last = min(first + share, count);
    ulong sum = 0;
    for (long i = first; i < last; i++)
        sum += totals[i];
    sum = sum_before(sum, sums);
    for (long i = first; i < last; i++) {
        ulong total = totals[i];
        totals[i] = sum;
        sum += total;
    }
    if (get_local_id(0) == 0)
        end[end_at] = -1;
    CHECK_LOOPS
}

KERNEL write_normals(global const vcl_seed *seeds, global const vcl_stream *stream,
                     global number *out, long out_at, long count, global long *end, long end_at,
                     global const marks *restrict runs, global const vcl_answer *restrict answers,
                     global const uint2 *restrict places, global const ulong *restrict totals,
                     LAUNCH_PARAMETERS) {
    LOAD_TABLE(widths, stream->layers[IS_WIDE].widths);
    vcl_seed seed = *seeds;
    walk own = begin_walk(stream, seed, GROUP_ID);
    long earlier = totals[GROUP_ID];
    for (int i = 0; i < RUN / PER_WORD; i++, go_on(&own)) {
        uint2 place = places[(ulong)own.at / RUN];
        marks run = runs[(ulong)own.at / RUN];
        for (int part = 0; part < PER_WORD; part++) {
            int at = (uint)own.at % RUN + part;
            long index = earlier + place.y + popcount(place.x & bits_below(at));
            if (!(place.x >> at & 1) || index >= count)
                continue;
            ulong unit = unit_of(own.word, part);
            number x = (number)MAGNITUDE(unit) * FROM_BITS(widths[unit % VCL_LAYERS]);
            x = unit & VCL_LAYERS ? -x : x;
            if (run.asked >> at & 1)
                x = FROM_BITS(answers[question_at(run, at)].bits);
            out[out_at + index] = SCALED(x, seed);
            if (index == count - 1)
                end[end_at] = own.at + part + units_taken(run, at, answers);
        }
    }
    CHECK_LOOPS
}
