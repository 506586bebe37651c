/* Finds each element's bin: by arithmetic where that is sure to agree with the edges, and otherwise
 * by searching them. */
#include <float.h>
#include <math.h>

#include "backends/host/statistics/workers.h"

enum { PIECES_PER_THREAD = 4, LANES = 8, DOUBTFUL = -1 };
/* Edges further than this many bins from even ones would leave too much in doubt. */
static const double MOST_DOUBT = 0.1;

typedef struct {
    vcl_elements elements;
    const double *edges;
    int32_t *places;
    int32_t bins;
    int64_t length, pieces;
    /* `(x - edges[0]) * scale` never falls as x rises, and at each edge is within `doubt` of the
     * edge's position. Further than that from a whole number, it therefore gives the right bin. */
    double scale, doubt;
} placing;

static void measure_edges(placing *p) {
    p->scale = p->bins / (p->edges[p->bins] - p->edges[0]);
    p->doubt = 0;
    for (int32_t i = 0; i <= p->bins && p->doubt < MOST_DOUBT; i++) {
        double error = fabs((p->edges[i] - p->edges[0]) * p->scale - i);
        p->doubt = error <= p->doubt ? p->doubt : error;
    }
    p->doubt += 4 * DBL_EPSILON * (p->bins + 2.0);
}

/* The last bin that starts at or below `x`, unless `x` is in none. */
static int32_t unless_outside(const placing *p, double x, int32_t place) {
    return place + ((((x >= p->edges[0]) & (x <= p->edges[p->bins])) - 1) & (p->bins - place));
}

/* Several searches take each step together, so that none waits for its own loads. */
static inline void search(const placing *p, const double *x, int32_t *restrict places, int lanes) {
    const double *edges = p->edges;
    int64_t found[LANES] = {0};
    for (int64_t left = p->bins, half; (half = left >> 1) > 0; left -= half)
        for (int i = 0; i < lanes; i++)
            found[i] = x[i] >= edges[found[i] + half] ? found[i] + half : found[i];
    for (int i = 0; i < lanes; i++)
        places[i] = unless_outside(p, x[i], (int32_t)found[i]);
}

static void search_all(const placing *p, const double *x, int32_t *restrict places, int64_t count) {
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        search(p, x + i, places + i, LANES);
    for (; i < count; i++)
        search(p, x + i, places + i, 1);
}

/* `x` is close to that edge, and so in the bin on one side of it. */
static int32_t settle(const placing *p, double x, int32_t edge) {
    return unless_outside(p, x, edge - ((x < p->edges[edge]) | (edge == p->bins)));
}

static void compute_all(const placing *p, const double *x, int32_t *restrict places,
                        int64_t count) {
    double low = p->edges[0], scale = p->scale, doubt = p->doubt, most = p->bins + 1.5;
    double from_one[VCL_BLOCK];
    int32_t bins = p->bins, any = 0;
    for (int64_t i = 0; i < count; i++) {
        double place = (x[i] - low) * scale + 1;
        place = place > 0.5 ? place : 0.5;
        from_one[i] = place < most ? place : most;
    }
    for (int64_t i = 0; i < count; i++) {
        int32_t least = (int32_t)(from_one[i] - doubt), greatest = (int32_t)(from_one[i] + doubt);
        places[i] = least != greatest ? DOUBTFUL : least == 0 ? bins : least - 1;
        any |= places[i];
    }
    for (int64_t i = 0; any == DOUBTFUL && i < count; i++)
        if (places[i] == DOUBTFUL)
            places[i] = settle(p, x[i], (int32_t)(from_one[i] - 0.5));
}

static void place_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const placing *p = context;
    double room[VCL_BLOCK];
    int64_t end = vcl_part_start(p->length, p->pieces, piece + 1);
    for (int64_t at = vcl_part_start(p->length, p->pieces, piece); at < end; at += VCL_BLOCK) {
        int64_t count = vcl_min(VCL_BLOCK, end - at);
        const double *x = vcl_elements_read(p->elements, at, count, VCL_FLOAT64, room);
        (p->doubt < MOST_DOUBT ? compute_all : search_all)(p, x, p->places + at, count);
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
    };
    measure_edges(&p);
    vcl_threads_run(place_piece, &p, p.pieces, threads, task->may_borrow);
    return VCL_OK;
}
