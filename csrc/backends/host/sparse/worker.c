/* Shares the rows among the threads, in pieces that have about equally many entries. */
#include "backends/host/host.h"
#include "backends/host/sparse/product.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/registry.h"

/* In entries and rows, for one column: a piece is about 20 us, and Ctrl-C is looked for after about
 * 50 ms. */
enum { PIECE_WORK = 1 << 14, PIECES_PER_ROUND = 2048, PIECES_PER_THREAD = 2 };

typedef struct {
    vcl_sparse_tables tables;
    const char *starts;
    char *out;
    int index_size, size;
    int64_t rows, columns, first_column;
    int64_t per_piece, pieces, first_piece;
} product;

static int64_t start_of(const product *self, int64_t row) {
    return self->index_size == 4 ? ((const int32_t *)self->starts)[row]
                                 : ((const int64_t *)self->starts)[row];
}

/* Even among starts that are out of order, a later piece never gets an earlier row. */
static int64_t first_row(const product *self, int64_t piece) {
    int64_t low = 0, high = self->rows, work = piece * self->per_piece;
    while (piece > 0 && low < high) {
        int64_t middle = low + (high - low) / 2;
        if (piece == self->pieces || start_of(self, middle) < work - middle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static vcl_sparse_line line_at(const product *self, int64_t row, int64_t count) {
    return (vcl_sparse_line){
        .out = self->out + row * self->columns * self->size,
        .starts = self->starts + row * self->index_size,
        .ends = self->starts + (row + 1) * self->index_size,
        .columns = &self->first_column,
        .row_step = 1,
        .count = count,
    };
}

static void run_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const product *self = context;
    int64_t row = first_row(self, self->first_piece + piece);
    int64_t end = first_row(self, self->first_piece + piece + 1);
    if (self->columns == 1) {
        vcl_sparse_line line = line_at(self, row, end - row);
        self->tables.loops->any(&self->tables, &line);
        return;
    }
    for (; row < end; row++) {
        vcl_sparse_line line = line_at(self, row, self->columns);
        self->tables.loops->across(&self->tables, &line);
    }
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    const vcl_access *starts = &task->accesses[VCL_SPARSE_STARTS];
    const vcl_access *out = &task->accesses[VCL_SPARSE_RESULT];
    product self = {
        .tables = vcl_sparse_tables_of(task, memory, 0, task->shape[1]),
        .index_size = vcl_dtype_size(starts->dtype),
        .size = vcl_dtype_size(out->dtype),
        .rows = task->shape[0],
        .columns = task->shape[1],
        .first_column = task->accesses[VCL_SPARSE_DENSE].offset,
        .per_piece = vcl_ceil_div(PIECE_WORK, task->shape[1]),
    };
    self.starts = (const char *)memory[starts->buffer] + starts->offset * self.index_size;
    self.out = (char *)memory[out->buffer] + out->offset * self.size;
    self.pieces = vcl_ceil_div(self.tables.entries + self.rows, self.per_piece);
    int64_t most_threads = vcl_min(task->threads, VCL_MAX_THREADS);
    while (self.first_piece < self.pieces) {
        if (self.first_piece > 0 && task->poll)
            VCL_TRY(task->poll());
        int64_t pieces = vcl_min(self.pieces - self.first_piece, PIECES_PER_ROUND * most_threads);
        int64_t threads = vcl_min(vcl_ceil_div(pieces, PIECES_PER_THREAD), most_threads);
        vcl_threads_run(run_piece, &self, pieces, (int)threads, task->may_borrow);
        self.first_piece += pieces;
    }
    return VCL_OK;
}

void vcl_host_sparse_register(void) {
    static vcl_worker worker;
    worker = *vcl_host_worker();
    worker.kind = &vcl_sparse_kind;
    worker.run = run;
    worker.run_together = NULL;
    worker.next = NULL;
    vcl_registry_add_worker(&worker);
}
