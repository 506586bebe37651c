/* Folds values into bins.
 *
 * The values are cut into pieces, each with bins of its own, which are then joined in order. For a
 * floating sum the cuts depend only on the sizes, so its bits do not depend on the threads. Threads
 * that are left over share a piece: each reads all of it, and takes one range of the bins. */
#include <fenv.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/statistics/workers.h"
#include "base/alloc.h"
#include "ir/kinds/statistics.h"

enum {
    MOST_PIECES = 64,
    LEAST_PIECE = 1 << 15,
    VALUES_PER_BIN = 2,    /* With fewer in a piece, clearing and joining its bins cost too much. */
    CACHED_BINS = 1 << 18, /* With fewer, picking out a range costs as much as folding it. */
    LINE_BYTES = 128,
    FAULTS = FE_OVERFLOW | FE_INVALID,
};

typedef struct {
    /* Stops at the first position that is not below `limit`, and returns how many it has folded. */
    int64_t (*scatter)(void *bins, const uint64_t *positions, const void *values, int64_t count,
                       uint64_t limit);
    void (*join)(void *bins, const void *others, int64_t count);
    vcl_scalar identity;
} folding;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_FOLDING(name, type, expression, ...)                                                \
    static int64_t scatter_##name(void *bins, const uint64_t *positions, const void *values,       \
                                  int64_t count, uint64_t limit) {                                 \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; i++) {                              \
            uint64_t position = positions[i];                                                      \
            if (position >= limit)                                                                 \
                return i;                                                                          \
            type a = ((type *)bins)[position], b = ((const type *)values)[i];                      \
            ((type *)bins)[position] = expression;                                                 \
        }                                                                                          \
        return count;                                                                              \
    }                                                                                              \
    static void join_##name(void *bins, const void *others, int64_t count) {                       \
        for (int64_t i = 0; i < count; i++) {                                                      \
            type a = ((type *)bins)[i], b = ((const type *)others)[i];                             \
            ((type *)bins)[i] = expression;                                                        \
        }                                                                                          \
    }                                                                                              \
    static const folding name = {scatter_##name, join_##name, {__VA_ARGS__}}
// NOLINTEND(bugprone-macro-parentheses)

/* Adding -0.0 changes nothing, not even a zero's sign. */
DEFINE_FOLDING(sum_i32, uint32_t, a + b, .i32 = 0);
DEFINE_FOLDING(sum_i64, uint64_t, a + b, .i64 = 0);
DEFINE_FOLDING(sum_f32, float, a + b, .f32 = -0.0F);
DEFINE_FOLDING(sum_f64, double, a + b, .f64 = -0.0);
DEFINE_FOLDING(min_i32, int32_t, a < b ? a : b, .i32 = INT32_MAX);
DEFINE_FOLDING(min_i64, int64_t, a < b ? a : b, .i64 = INT64_MAX);
DEFINE_FOLDING(min_f32, float, a < b ? a : b, .f32 = INFINITY);
DEFINE_FOLDING(min_f64, double, a < b ? a : b, .f64 = INFINITY);
DEFINE_FOLDING(max_i32, int32_t, a > b ? a : b, .i32 = INT32_MIN);
DEFINE_FOLDING(max_i64, int64_t, a > b ? a : b, .i64 = INT64_MIN);
DEFINE_FOLDING(max_f32, float, a > b ? a : b, .f32 = -INFINITY);
DEFINE_FOLDING(max_f64, double, a > b ? a : b, .f64 = -INFINITY);

static const folding *folding_of(vcl_reduction reduction, vcl_dtype dtype) {
    static const folding *const table[VCL_DTYPE_COUNT][3] = {
        [VCL_INT32] = {&sum_i32, &min_i32, &max_i32},
        [VCL_INT64] = {&sum_i64, &min_i64, &max_i64},
        [VCL_FLOAT32] = {&sum_f32, &min_f32, &max_f32},
        [VCL_FLOAT64] = {&sum_f64, &min_f64, &max_f64},
    };
    return table[dtype][reduction == VCL_REDUCE_SUM ? 0 : reduction == VCL_REDUCE_MIN ? 1 : 2];
}

typedef struct {
    const folding *fold;
    vcl_elements positions, values, start, result;
    bool wraps, has_one_value, has_one_start, refuses_nan;
    int64_t bins, length, pieces, ranges, joiners;
    char *spare; /* The bins of all pieces but the first, `spare_bytes` apart. */
    int64_t spare_bytes;
    _Atomic int64_t highest;
    atomic_bool has_failed;
} tally;

typedef union {
    uint64_t wide[VCL_BLOCK];
    uint32_t narrow[VCL_BLOCK];
} block;

/* One thread's work on one piece. */
typedef struct {
    char *bins;
    uint64_t low, width; /* Its range of them. */
    uint64_t limit;      /* One past the highest position so far. */
} share;

static void fill(char *to, const void *element, int size, int64_t count) {
    int64_t done = size, bytes = count * size;
    if (count > 0)
        memcpy(to, element, (size_t)size);
    for (int64_t more; done < bytes; done += more) {
        more = vcl_min(vcl_min(done, sizeof(block)), bytes - done);
        memcpy(to + done, to, (size_t)more);
    }
}

static bool has_nan(const void *values, vcl_dtype dtype, int64_t count) {
    for (int64_t first = 0; first < count; first += VCL_HOST_MAX_FOLD) {
        vcl_scalar most;
        vcl_host_fold(VCL_REDUCE_MAX, dtype, (const char *)values + first * vcl_dtype_size(dtype),
                      vcl_min(count - first, VCL_HOST_MAX_FOLD), &most);
        if (dtype == VCL_FLOAT32 ? isnan(most.f32) : isnan(most.f64))
            return true;
    }
    return false;
}

static void wrap(uint64_t *to, const uint64_t *from, int64_t count, uint64_t bins) {
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i] + (-(from[i] >> 63) & bins);
}

/* One comparison in the loop serves both to check the positions and to find the highest. */
static bool fold_block(const tally *t, share *own, const uint64_t *positions, const char *values,
                       int64_t count) {
    int size = vcl_dtype_size(t->result.dtype);
    block wrapped;
    for (int64_t done = 0;;) {
        done += t->fold->scatter(own->bins, positions + done, values + done * size, count - done,
                                 own->limit);
        if (done == count)
            return true;
        if (t->wraps && positions != wrapped.wide && (int64_t)positions[done] < 0) {
            wrap(wrapped.wide, positions, count, (uint64_t)t->bins);
            positions = wrapped.wide;
        }
        if (positions[done] >= (uint64_t)t->bins)
            return false;
        for (int64_t i = done; i < count; i++)
            if (positions[i] >= own->limit && positions[i] < (uint64_t)t->bins)
                own->limit = positions[i] + 1;
    }
}

/* Picks without branches, which would be mispredicted. */
static bool fold_range(const tally *t, share *own, const uint64_t *positions, const void *values,
                       int64_t count) {
    block places, picked;
    uint64_t low = own->low, width = own->width, highest = 0, turn = t->wraps ? t->bins : 0;
    bool is_wide = vcl_dtype_size(t->result.dtype) == 8;
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t position = positions[i] + (-(positions[i] >> 63) & turn);
        highest = position > highest ? position : highest;
        places.wide[found] = position;
        if (is_wide)
            memcpy(&picked.wide[found], (const char *)values + 8 * i, 8);
        else
            memcpy(&picked.narrow[found], (const char *)values + 4 * i, 4);
        found += position - low < width;
    }
    if (highest >= (uint64_t)t->bins)
        return false;
    own->limit = highest >= own->limit ? highest + 1 : own->limit;
    for (int64_t i = 0; i < found; i++)
        __builtin_prefetch(own->bins + (places.wide[i] << (2 + is_wide)), 1);
    t->fold->scatter(own->bins, places.wide, &picked, found, own->limit);
    return true;
}

static bool start_bins(const tally *t, const share *own, int64_t piece) {
    int size = vcl_dtype_size(t->result.dtype);
    char *first = own->bins + own->low * size;
    if (piece > 0 || t->has_one_start)
        fill(first, piece > 0 ? (const void *)&t->fold->identity : t->start.first, size,
             (int64_t)own->width);
    else
        memcpy(first, vcl_elements_at(t->start, (int64_t)own->low), own->width * size);
    return piece > 0 || !t->refuses_nan || !has_nan(first, t->result.dtype, (int64_t)own->width);
}

static bool fold_piece(tally *t, share *own, int64_t piece) {
    vcl_dtype dtype = t->result.dtype;
    block position_room, value_room;
    vcl_scalar one;
    if (t->has_one_value)
        fill((char *)&value_room, vcl_elements_read(t->values, 0, 1, dtype, &one),
             vcl_dtype_size(dtype), VCL_BLOCK);
    int64_t end = vcl_part_start(t->length, t->pieces, piece + 1);
    for (int64_t at = vcl_part_start(t->length, t->pieces, piece); at < end; at += VCL_BLOCK) {
        int64_t count = vcl_min(VCL_BLOCK, end - at);
        const uint64_t *positions =
            vcl_elements_read(t->positions, at, count, VCL_INT64, &position_room);
        const void *values = t->has_one_value
                                 ? &value_room
                                 : vcl_elements_read(t->values, at, count, dtype, &value_room);
        if (atomic_load_explicit(&t->has_failed, memory_order_relaxed) ||
            (t->refuses_nan && has_nan(values, dtype, count)) ||
            !(t->ranges > 1 ? fold_range(t, own, positions, values, count)
                            : fold_block(t, own, positions, values, count)))
            return false;
    }
    return true;
}

static void clear_faults(void) {
    if (fetestexcept(FAULTS)) /* Testing is much the quicker. */
        feclearexcept(FAULTS);
}

static void run_share(void *context, int64_t number, int thread) {
    (void)thread;
    tally *t = context;
    int64_t piece = number / t->ranges, range = number % t->ranges;
    int64_t low = vcl_part_start(t->bins, t->ranges, range);
    share own = {piece ? t->spare + (piece - 1) * t->spare_bytes : t->result.first, low,
                 vcl_part_start(t->bins, t->ranges, range + 1) - low, 0};
    clear_faults();
    if (t->has_failed || !start_bins(t, &own, piece) || !fold_piece(t, &own, piece) ||
        fetestexcept(FAULTS))
        t->has_failed = true;
    for (int64_t seen = t->highest; seen < (int64_t)own.limit - 1;)
        atomic_compare_exchange_weak(&t->highest, &seen, (int64_t)own.limit - 1);
}

static void join_range(void *context, int64_t range, int thread) {
    (void)thread;
    tally *t = context;
    int64_t low = vcl_part_start(t->bins, t->joiners, range);
    int64_t count = vcl_part_start(t->bins, t->joiners, range + 1) - low;
    const char *others = t->spare + low * vcl_dtype_size(t->result.dtype);
    clear_faults();
    for (int64_t piece = 1; piece < t->pieces; piece++, others += t->spare_bytes)
        t->fold->join(vcl_elements_at(t->result, low), others, count);
    if (fetestexcept(FAULTS))
        t->has_failed = true;
}

/* A power of two, which most numbers of threads divide. */
static int64_t count_pieces(const tally *t, int64_t most) {
    int64_t pieces = 1, least = vcl_max(LEAST_PIECE, VALUES_PER_BIN * t->bins);
    /* The first cut lets a second thread work, and so is worth more than the others. */
    while (pieces < most && t->length / (2 * pieces) >= least) {
        pieces *= 2;
        least = vcl_max(least, 8 * t->bins * VALUES_PER_BIN);
    }
    return pieces;
}

vcl_status vcl_host_tally(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    vcl_reduction reduction = task->option & ~VCL_TALLY_WRAPS;
    vcl_dtype dtype = task->accesses[3].dtype;
    bool is_real = vcl_dtype_is(dtype, VCL_KIND_REAL);
    tally t = {
        .fold = folding_of(reduction, dtype),
        .positions = vcl_elements_of(task, memory, 0),
        .values = vcl_elements_of(task, memory, 1),
        .start = vcl_elements_of(task, memory, 2),
        .result = vcl_elements_of(task, memory, 3),
        .wraps = task->option & VCL_TALLY_WRAPS,
        .has_one_value = task->accesses[1].strides[1] == 0,
        .has_one_start = task->accesses[2].strides[0] == 0,
        .refuses_nan = is_real && reduction != VCL_REDUCE_SUM,
        .bins = task->shape[0],
        .length = task->shape[1],
    };
    int threads = vcl_threads_for(task, t.length);
    bool rounds = is_real && reduction == VCL_REDUCE_SUM;
    t.pieces = count_pieces(&t, rounds ? MOST_PIECES : threads == 1 ? 1 : 4 * threads);
    t.ranges = t.bins < CACHED_BINS ? 1 : vcl_max(threads / t.pieces, 1);
    t.spare_bytes = vcl_round_up(t.bins * vcl_dtype_size(dtype), LINE_BYTES);
    if (t.pieces > 1 &&
        !(t.spare = vcl_alloc_aligned(LINE_BYTES, (size_t)((t.pieces - 1) * t.spare_bytes))))
        return VCL_MEMORY_ERROR;
    vcl_threads_run(run_share, &t, t.pieces * t.ranges, threads, task->may_borrow);
    t.joiners = vcl_threads_for(task, t.bins * (t.pieces - 1));
    if (t.pieces > 1 && !t.has_failed)
        vcl_threads_run(join_range, &t, t.joiners, (int)t.joiners, task->may_borrow);
    free(t.spare);
    *(int64_t *)vcl_elements_of(task, memory, 4).first = t.has_failed ? -1 : t.highest;
    return VCL_OK;
}
