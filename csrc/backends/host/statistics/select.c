/* Finds the elements of given ranks, without sorting.
 *
 * In a long row, a sample gives two bounds between which some neighbouring ranks almost surely
 * lie. One pass counts what is below and collects what is between, and only that is partitioned. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/statistics/workers.h"
#include "base/alloc.h"

enum {
    SHORT_RUN = 8,
    TINY_ROW = 16,
    LONG_ROW = 4096,
    MOST_SAMPLES = 16384,
    MOST_PASSES = 8,
    PIECES_PER_THREAD = 4,
    LINE = 16, /* Elements that keep two threads' room in different cache lines. */
};

/* Partitioning */

/* Pivots and samples are taken at random, since data in order, or with a period, are common. */
static int64_t random_below(uint64_t *state, int64_t limit) {
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (int64_t)(((__uint128_t)*state * (uint64_t)limit) >> 64);
}

static double lesser(double a, double b) {
    return a < b ? a : b;
}

static double greater(double a, double b) {
    return a > b ? a : b;
}

/* Adds an element to `count` sorted ones, without branches. */
static void insert(double *v, int64_t count, double moving) {
    for (int64_t i = 0; i < count; i++) {
        double other = v[i];
        v[i] = lesser(moving, other);
        moving = greater(moving, other);
    }
    v[count] = moving;
}

/* Moves to the front what is below the pivot, or no greater. It swaps always, to need no branch. */
static inline int64_t partition(double *v, int64_t first, int64_t end, double pivot,
                                bool takes_equal) {
    int64_t front = first;
    for (int64_t i = first; i < end; i++) {
        double x = v[i];
        v[i] = v[front];
        v[front] = x;
        front += takes_equal ? x <= pivot : x < pivot;
    }
    return front;
}

static int64_t count_below(const int64_t *ranks, int64_t count, int64_t limit) {
    int64_t found = 0;
    while (found < count && ranks[found] < limit)
        found++;
    return found;
}

/* Some ascending ranks, of which `base` is that of a run's first element. */
typedef struct {
    const int64_t *ranks;
    int64_t count, base;
} wanted;

/* Puts the elements of those ranks in their places. There is no NaN. */
static void arrange(double *v, int64_t first, int64_t end, wanted w, uint64_t *state) {
    while (w.count > 0 && end - first > SHORT_RUN) {
        double a = v[first + random_below(state, end - first)];
        double b = v[first + random_below(state, end - first)];
        double c = v[first + random_below(state, end - first)];
        double pivot = greater(lesser(a, b), lesser(greater(a, b), c));
        int64_t middle = partition(v, first, end, pivot, false);
        bool is_least = middle == first; /* Then all its equals can be set aside. */
        if (is_least)
            middle = partition(v, first, end, pivot, true);
        int64_t before = count_below(w.ranks, w.count, w.base + middle);
        if (before == w.count && !is_least) {
            end = middle;
            continue;
        }
        if (before > 0 && !is_least)
            arrange(v, first, middle, (wanted){w.ranks, before, w.base}, state);
        first = middle;
        w.ranks += before;
        w.count -= before;
    }
    for (int64_t i = 1; w.count > 0 && i < end - first; i++)
        insert(v + first, i, v[first + i]);
}

/* Sifting */

typedef struct {
    int64_t below, between, numbers; /* The last is of all that are not NaN. */
} counts;

typedef struct {
    vcl_elements row;
    int64_t length;
    double *room; /* As long as the row, though little of it is touched. */
    int threads;
    bool may_borrow;
    double low, high;
    counts *parts; /* One for each thread. */
} sieve;

static void sift_part(void *context, int64_t part, int thread) {
    (void)thread;
    const sieve *s = context;
    double converted[VCL_BLOCK], low = s->low, high = s->high;
    int64_t at = vcl_part_start(s->length, s->threads, part);
    int64_t end = vcl_part_start(s->length, s->threads, part + 1);
    double *kept = s->room + at;
    counts total = {0};
    for (; at < end; at += VCL_BLOCK) {
        int64_t count = vcl_min(VCL_BLOCK, end - at), found = 0, reached = 0, numbers = 0;
        const double *x = vcl_elements_read(s->row, at, count, VCL_FLOAT64, converted);
        for (int64_t i = 0; i < count; i++) {
            double value = x[i];
            int64_t reaches = value >= low;
            kept[found] = value;
            found += reaches & (value <= high);
            reached += reaches;
            numbers += !isnan(value);
        }
        kept += low < high ? found : 0; /* Equal ones need only be counted. */
        total.below += numbers - reached;
        total.between += found;
        total.numbers += numbers;
    }
    s->parts[part] = total;
}

static counts sift(sieve *s) {
    if (s->threads == 1)
        sift_part(s, 0, 0);
    else
        vcl_threads_run(sift_part, s, s->threads, s->threads, s->may_borrow);
    counts total = s->parts[0];
    for (int part = 1; part < s->threads; part++) {
        counts own = s->parts[part];
        if (s->low < s->high)
            memmove(s->room + total.between, s->room + vcl_part_start(s->length, s->threads, part),
                    (size_t)own.between * sizeof(double));
        total.below += own.below;
        total.between += own.between;
        total.numbers += own.numbers;
    }
    return total;
}

static void choose_bounds(sieve *s, int64_t least, int64_t most, uint64_t *state) {
    int64_t count = vcl_min(s->length / 32, MOST_SAMPLES);
    for (int64_t i = 0; i < count; i++) {
        double room;
        double x = *(const double *)vcl_elements_read(s->row, random_below(state, s->length), 1,
                                                      VCL_FLOAT64, &room);
        s->room[i] = isnan(x) ? INFINITY : x;
    }
    /* At least three standard deviations of a rank in the sample. */
    double margin = 1.5 * sqrt((double)count) + 1, scale = (double)count / (double)s->length;
    int64_t low = (int64_t)((double)least * scale - margin);
    int64_t high = (int64_t)((double)most * scale + margin);
    int64_t ranks[] = {vcl_max(low, 0), vcl_min(high, count - 1)};
    arrange(s->room, 0, count, (wanted){ranks, 2, 0}, state);
    s->low = low > 0 ? s->room[low] : -INFINITY;
    s->high = high < count ? s->room[high] : INFINITY;
}

static bool has_caught(counts found, const int64_t *ranks, int64_t count) {
    count = count_below(ranks, count, found.numbers);
    return count == 0 ||
           (ranks[0] >= found.below && ranks[count - 1] < found.below + found.between);
}

/* False, with nothing written, if the row has a NaN that is to be every result. */
static bool select_near(sieve *s, const int64_t *ranks, int64_t count, bool spreads_nan,
                        double *results, uint64_t *state) {
    counts found = {0};
    if (s->length >= LONG_ROW) {
        choose_bounds(s, ranks[0], ranks[count - 1], state);
        found = sift(s);
    }
    if (s->length < LONG_ROW || !has_caught(found, ranks, count)) {
        s->low = -INFINITY;
        s->high = INFINITY;
        found = sift(s);
    }
    if (spreads_nan && found.numbers < s->length)
        return false;
    bool are_equal = !(s->low < s->high);
    if (!are_equal)
        arrange(s->room, 0, found.between,
                (wanted){ranks, count_below(ranks, count, found.numbers), found.below}, state);
    for (int64_t i = 0; i < count; i++) {
        uint64_t place = (uint64_t)ranks[i] - (uint64_t)found.below;
        results[i] = place >= (uint64_t)found.between ? NAN : are_equal ? s->low : s->room[place];
    }
    return true;
}

/* Rows */

typedef struct {
    const vcl_task *task;
    vcl_elements rows;
    const int64_t *ranks;
    double *results, *room;
    int64_t room_each, pieces;
    int threads_per_row;
} selection;

/* How many of the ranks one pass takes. */
static int64_t count_near(const int64_t *ranks, int64_t count, int64_t length) {
    int64_t near = length < LONG_ROW ? count : 1;
    while (near < count && ranks[near] - ranks[near - 1] < length / MOST_PASSES)
        near++;
    return near;
}

/* Sifting and partitioning would cost such a row more than sorting it. False if it has a NaN. */
static bool select_tiny(const sieve *s, const int64_t *ranks, int64_t count, double *results) {
    double converted[TINY_ROW], sorted[TINY_ROW];
    const double *x = vcl_elements_read(s->row, 0, s->length, VCL_FLOAT64, converted);
    for (int64_t i = 0; i < s->length; i++) {
        if (isnan(x[i]))
            return false;
        insert(sorted, i, x[i]);
    }
    for (int64_t i = 0; i < count; i++)
        results[i] = (uint64_t)ranks[i] < (uint64_t)s->length ? sorted[ranks[i]] : NAN;
    return true;
}

static void select_rows(void *context, int64_t piece, int thread) {
    const selection *all = context;
    const vcl_task *task = all->task;
    int64_t count = task->shape[1], end = vcl_part_start(task->shape[0], all->pieces, piece + 1);
    counts parts[VCL_MAX_THREADS];
    sieve s = {.row = all->rows,
               .length = task->shape[2],
               .room = all->room + thread * all->room_each,
               .threads = all->threads_per_row,
               .may_borrow = task->may_borrow,
               .parts = parts};
    for (int64_t row = vcl_part_start(task->shape[0], all->pieces, piece); row < end; row++) {
        const int64_t *ranks = all->ranks + row * task->accesses[1].strides[0];
        double *results = all->results + row * count;
        uint64_t state = (uint64_t)row + 1;
        s.row.first = vcl_elements_at(all->rows, row * s.length);
        int64_t done = s.length <= TINY_ROW && select_tiny(&s, ranks, count, results) ? count : 0;
        for (int64_t near; done < count; done += near) {
            near = count_near(ranks + done, count - done, s.length);
            if (!select_near(&s, ranks + done, near, task->option, results + done, &state))
                break;
        }
        while (done < count)
            results[done++] = NAN;
    }
}

vcl_status vcl_host_select(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    int64_t rows = task->shape[0], length = task->shape[2];
    int threads = vcl_threads_for(task, 4 * rows * length);
    bool shares_rows = rows < 4 * (int64_t)threads && vcl_threads_for(task, length) == threads;
    int takers = shares_rows ? 1 : (int)vcl_min(threads, rows);
    selection all = {
        .task = task,
        .rows = vcl_elements_of(task, memory, 0),
        .ranks = (const int64_t *)vcl_elements_of(task, memory, 1).first,
        .results = (double *)vcl_elements_of(task, memory, 2).first,
        .room_each = length + LINE,
        .pieces = vcl_min(rows, (int64_t)takers * PIECES_PER_THREAD),
        .threads_per_row = shares_rows ? threads : 1,
    };
    if (!(all.room = vcl_alloc((size_t)(takers * all.room_each) * sizeof(double))))
        return VCL_MEMORY_ERROR;
    vcl_threads_run(select_rows, &all, all.pieces, takers, task->may_borrow);
    free(all.room);
    return VCL_OK;
}
