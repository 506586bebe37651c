/* Shares a task's results among the threads. */
#include "backends/host/host.h"
#include "backends/host/numerics/numerics.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/registry.h"
#include "ir/kinds/numerics.h"

/* In additions: a piece is about 15 us, and Ctrl-C is looked for after about 50 ms. */
static const double PIECE_WORK = 1.2e5;
enum { PIECES_PER_ROUND = 4096, PIECES_PER_THREAD = 2, MOST_ACCESSES = 4 };

typedef struct {
    const vcl_task *task;
    vcl_numerics_loop loop;
    void *data[MOST_ACCESSES];
    int64_t first, per_piece;
} batch;

static void run_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const batch *self = context;
    int64_t first = self->first + piece * self->per_piece;
    self->loop(self->task, self->data, first,
               vcl_min(first + self->per_piece, self->task->shape[0]));
}

static vcl_numerics_loop loop_of(const vcl_kind *kind) {
    const vcl_numerics_loops *loops = &vcl_numerics_baseline;
#ifdef __x86_64__
    if (vcl_host_level() > 0)
        loops = &vcl_numerics_avx2;
#endif
    return kind == &vcl_interp_kind      ? loops->interp
           : kind == &vcl_correlate_kind ? loops->correlate
                                         : loops->matrices;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    batch self = {.task = task, .loop = loop_of(worker->kind)};
    for (int i = 0; i < task->access_count; i++) {
        const vcl_access *access = &task->accesses[i];
        self.data[i] =
            (char *)memory[access->buffer] + access->offset * vcl_dtype_size(access->dtype);
    }
    int64_t count = task->shape[0];
    double each = worker->kind->work(task) / (double)count;
    self.per_piece = vcl_round_up((int64_t)(PIECE_WORK / each) + 1, VCL_NUMERICS_BLOCK);
    int64_t most_threads = vcl_min(task->threads, VCL_MAX_THREADS);
    int64_t per_round =
        vcl_max((int64_t)(PIECES_PER_ROUND * PIECE_WORK / each) / self.per_piece, 1);
    while (self.first < count) {
        if (self.first > 0 && task->poll)
            VCL_TRY(task->poll());
        int64_t pieces =
            vcl_min(vcl_ceil_div(count - self.first, self.per_piece), per_round * most_threads);
        int64_t threads = vcl_min(vcl_ceil_div(pieces, PIECES_PER_THREAD), most_threads);
        vcl_threads_run(run_piece, &self, pieces, (int)threads, task->may_borrow);
        self.first += pieces * self.per_piece;
    }
    return VCL_OK;
}

void vcl_host_numerics_register(void) {
    static const vcl_kind *const kinds[] = {&vcl_interp_kind, &vcl_correlate_kind,
                                            &vcl_matrices_kind};
    static vcl_worker workers[VCL_COUNT_OF(kinds)];
    for (int i = 0; i < VCL_COUNT_OF(kinds); i++) {
        workers[i] = *vcl_host_worker();
        workers[i].kind = kinds[i];
        workers[i].run = run;
        workers[i].run_together = NULL;
        workers[i].next = NULL;
        vcl_registry_add_worker(&workers[i]);
    }
}
