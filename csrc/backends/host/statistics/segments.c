/* Folds the segments of a vector. Each is one thread's, so its bits do not depend on their number. */
#include <string.h>

#include "backends/host/statistics/workers.h"

enum { PIECES_PER_THREAD = 8 };

typedef struct {
    const vcl_task *task;
    vcl_elements elements, results;
    const int64_t *starts;
    int64_t pieces;
} segments;

/* A sum of negative zeros is one, unless it starts from zero as the host's folds do. */
static bool is_all_negative_zero(const char *input, vcl_dtype dtype, int64_t count) {
    vcl_scalar zero = dtype == VCL_FLOAT32 ? (vcl_scalar){.f32 = -0.0F} : (vcl_scalar){.f64 = -0.0};
    if (dtype == VCL_FLOAT32)
        return memcmp(input, &zero, 4) == 0 && memcmp(input, input + 4, 4 * (count - 1)) == 0;
    return dtype == VCL_FLOAT64 && memcmp(input, &zero, 8) == 0 &&
           memcmp(input, input + 8, 8 * (count - 1)) == 0;
}

static void fold(const segments *s, int64_t first, int64_t count, void *result) {
    size_t size = (size_t)vcl_dtype_size(s->elements.dtype);
    const void *input = vcl_elements_at(s->elements, first);
    vcl_scalar halves[2], total;
    if (count > VCL_HOST_MAX_FOLD) {
        fold(s, first, count / 2, halves);
        fold(s, first + count / 2, count - count / 2, (char *)halves + size);
        input = halves;
        count = 2;
    }
    if (count > 1 && !is_all_negative_zero(input, s->elements.dtype, count)) {
        vcl_host_fold(s->task->option, s->elements.dtype, input, count, &total);
        input = &total;
    }
    if (size == sizeof(int64_t))
        memcpy(result, input, sizeof(int64_t));
    else
        memcpy(result, input, size);
}

static void fold_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const segments *s = context;
    int64_t count = s->task->shape[0], length = s->task->shape[1];
    int64_t last = vcl_part_start(count, s->pieces, piece + 1);
    for (int64_t i = vcl_part_start(count, s->pieces, piece); i < last; i++) {
        int64_t first = vcl_max(vcl_min(s->starts[i], length - 1), 0);
        int64_t end = i + 1 < count ? vcl_min(s->starts[i + 1], length) : length;
        fold(s, first, vcl_max(end, first + 1) - first, vcl_elements_at(s->results, i));
    }
}

vcl_status vcl_host_segments(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    int threads = vcl_threads_for(task, task->shape[1] / 2 + 16 * task->shape[0]);
    segments s = {
        .task = task,
        .elements = vcl_elements_of(task, memory, 0),
        .starts = (const int64_t *)vcl_elements_of(task, memory, 1).first,
        .results = vcl_elements_of(task, memory, 2),
        .pieces = vcl_min(task->shape[0], (int64_t)threads * PIECES_PER_THREAD),
    };
    vcl_threads_run(fold_piece, &s, s.pieces, threads, task->may_borrow);
    return VCL_OK;
}
