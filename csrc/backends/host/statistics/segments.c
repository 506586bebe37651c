/* Folds the segments of a vector. Each is one thread's, so the threads do not affect its bits. */
#include <math.h>

#include "backends/host/statistics/workers.h"

/* Up to SHORT elements, a plain loop is done before a vector loop has started. */
enum { PIECES_PER_THREAD = 8, SHORT = 12 };

typedef struct {
    const vcl_task *task;
    vcl_elements elements, results;
    const int64_t *starts;
    int64_t pieces;
} segments;

/* `sum_type` wraps where `type` would overflow. The host's sums start from zero and NumPy's here do
 * not, so a sum of zeros is taken again, for its sign. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_FOLD(name, type, sum_type)                                                          \
    static inline type in_order_##name(vcl_reduction reduction, const type *x, int64_t count) {    \
        type total = x[0];                                                                         \
        for (int64_t i = 1; reduction == VCL_REDUCE_SUM && i < count; i++)                         \
            total = (type)((sum_type)total + (sum_type)x[i]);                                      \
        for (int64_t i = 1; reduction != VCL_REDUCE_SUM && i < count; i++) {                       \
            bool is_beyond = reduction == VCL_REDUCE_MIN ? x[i] < total : x[i] > total;            \
            total = is_beyond || isnan((double)x[i]) ? x[i] : total;                               \
        }                                                                                          \
        return total;                                                                              \
    }                                                                                              \
    static type in_halves_##name(const segments *s, const type *x, int64_t count) {                \
        vcl_reduction reduction = s->task->option;                                                 \
        if (count > VCL_HOST_MAX_FOLD) {                                                           \
            type halves[] = {in_halves_##name(s, x, count / 2),                                    \
                             in_halves_##name(s, x + count / 2, count - count / 2)};               \
            return in_order_##name(reduction, halves, 2);                                          \
        }                                                                                          \
        vcl_scalar total;                                                                          \
        vcl_host_fold(reduction, s->elements.dtype, x, count, &total);                             \
        if (total.name == 0 && x[0] == 0 && signbit((double)x[0]))                                 \
            return in_order_##name(reduction, x, count);                                           \
        return total.name;                                                                         \
    }                                                                                              \
    static void fold_##name(void *context, int64_t piece, int thread) {                            \
        (void)thread;                                                                              \
        const segments *s = context;                                                               \
        int64_t last = vcl_part_start(s->task->shape[0], s->pieces, piece + 1), first;             \
        for (int64_t i = vcl_part_start(s->task->shape[0], s->pieces, piece); i < last; i++) {     \
            int64_t count = find_segment(s, i, &first);                                            \
            const type *x = (const type *)s->elements.first + first;                               \
            ((type *)s->results.first)[i] = count <= SHORT                                         \
                                                ? in_order_##name(s->task->option, x, count)       \
                                                : in_halves_##name(s, x, count);                   \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Gives its length. The starts are not trusted, since shared memory may have changed. */
static inline int64_t find_segment(const segments *s, int64_t number, int64_t *first) {
    int64_t length = s->task->shape[1];
    int64_t end = number + 1 < s->task->shape[0] ? vcl_min(s->starts[number + 1], length) : length;
    *first = vcl_max(vcl_min(s->starts[number], length - 1), 0);
    return vcl_max(end, *first + 1) - *first;
}

DEFINE_FOLD(i32, int32_t, uint32_t)
DEFINE_FOLD(i64, int64_t, uint64_t)
DEFINE_FOLD(f32, float, float)
DEFINE_FOLD(f64, double, double)

vcl_status vcl_host_segments(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    static const vcl_piece folds[VCL_DTYPE_COUNT] = {[VCL_INT32] = fold_i32,
                                                     [VCL_INT64] = fold_i64,
                                                     [VCL_FLOAT32] = fold_f32,
                                                     [VCL_FLOAT64] = fold_f64};
    (void)worker;
    int threads = vcl_threads_for(task, task->shape[1] / 2 + 16 * task->shape[0]);
    segments s = {
        .task = task,
        .elements = vcl_elements_of(task, memory, 0),
        .starts = (const int64_t *)vcl_elements_of(task, memory, 1).first,
        .results = vcl_elements_of(task, memory, 2),
        .pieces = vcl_min(task->shape[0], (int64_t)threads * PIECES_PER_THREAD),
    };
    vcl_threads_run(folds[s.elements.dtype], &s, s.pieces, threads, task->may_borrow);
    return VCL_OK;
}
