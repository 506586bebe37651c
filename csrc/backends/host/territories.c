#include "backends/host/territories.h"

#include <stdatomic.h>

typedef struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} territory;

typedef struct {
    vcl_piece run;
    void *context;
    int threads;
    territory *territories;
} division;

/* There are as many calls as pieces, so each finds one. */
static void run_nearest(void *context, int64_t call, int thread) {
    (void)call;
    const division *self = context;
    for (int i = thread;; i++) {
        territory *own = &self->territories[i % self->threads];
        int64_t piece = own->next < own->end ? own->next++ : own->end;
        if (piece < own->end) {
            self->run(self->context, piece, thread);
            return;
        }
    }
}

void vcl_territories_run(vcl_piece run, void *context, int64_t count, int threads,
                         bool may_borrow) {
    if (threads == 1) {
        vcl_threads_run(run, context, count, threads, may_borrow);
        return;
    }
    territory territories[threads];
    for (int i = 0; i < threads; i++) {
        atomic_init(&territories[i].next, count * i / threads);
        territories[i].end = count * (i + 1) / threads;
    }
    vcl_threads_run(run_nearest, &(division){run, context, threads, territories}, count, threads,
                    may_borrow);
}
