/* Finds each element's bin. Arithmetic only ever proposes one: the edges themselves decide. */
#include "backends/host/statistics/workers.h"

enum { PIECES_PER_THREAD = 4 };

typedef struct {
    vcl_elements elements;
    const double *edges;
    int32_t *places;
    int32_t bins;
    int64_t length, pieces;
    bool is_even;
} placing;

/* The searches take each step together, so that none waits for its own loads. */
static void search(const placing *p, const double *x, int32_t *restrict places, int64_t count) {
    const double *edges = p->edges, low = edges[0], high = edges[p->bins];
    int32_t bins = p->bins;
    for (int64_t i = 0; i < count; i++)
        places[i] = 0;
    for (int32_t left = bins, half; (half = left / 2) > 0; left -= half)
        for (int64_t i = 0; i < count; i++)
            places[i] += -(int32_t)(x[i] >= edges[places[i] + half]) & half;
    for (int64_t i = 0; i < count; i++)
        places[i] += (((x[i] >= low) & (x[i] <= high)) - 1) & (bins - places[i]);
}

static void guess(const placing *p, const double *x, int32_t *restrict places, int64_t count) {
    const double *edges = p->edges, low = edges[0], high = edges[p->bins];
    int32_t bins = p->bins;
    double scale = bins / (high - low), last = bins - 1;
    for (int64_t i = 0; i < count; i++) {
        double place = (x[i] - low) * scale;
        place = place > 0 ? place : 0;
        places[i] = (int32_t)(place < last ? place : last);
    }
    for (int64_t i = 0; i < count; i++) {
        int32_t place = places[i];
        int is_inside = (x[i] >= low) & (x[i] <= high);
        int is_right = (x[i] >= edges[place]) & (x[i] < edges[place + 1]);
        places[i] = place + ((is_inside - 1) & (bins - place));
        if (__builtin_expect(is_inside > is_right, 0)) {
            while (x[i] < edges[place])
                place--;
            while (place < bins - 1 && x[i] >= edges[place + 1])
                place++;
            places[i] = place;
        }
    }
}

static void place_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const placing *p = context;
    double room[VCL_BLOCK];
    int64_t end = vcl_part_start(p->length, p->pieces, piece + 1);
    for (int64_t at = vcl_part_start(p->length, p->pieces, piece); at < end; at += VCL_BLOCK) {
        int64_t count = vcl_min(VCL_BLOCK, end - at);
        const double *x = vcl_elements_read(p->elements, at, count, VCL_FLOAT64, room);
        (p->is_even ? guess : search)(p, x, p->places + at, count);
    }
}

vcl_status vcl_host_place(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    int threads = vcl_threads_for(task, 2 * task->shape[1]);
    placing p = {
        .elements = vcl_elements_of(task, memory, 0),
        .edges = (const double *)vcl_elements_of(task, memory, 1).first,
        .places = (int32_t *)vcl_elements_of(task, memory, 2).first,
        .bins = (int32_t)task->shape[0] - 1,
        .length = task->shape[1],
        .pieces = (int64_t)threads * PIECES_PER_THREAD,
        .is_even = task->option,
    };
    vcl_threads_run(place_piece, &p, p.pieces, threads, task->may_borrow);
    return VCL_OK;
}
