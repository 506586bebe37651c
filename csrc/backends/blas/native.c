/* The worker "simd": cuts a product into pieces for the thread pool, and those into blocks that
 * fit the cache. The cuts follow from the shape alone, so the order of every sum, and with
 * it every bit of the result, is the same on any number of threads. */
#include <pthread.h>

#include "backends/blas/blas.h"
#include "backends/blas/loops.h"
#include "backends/blas/watch.h"
#include "backends/host/host.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/pool.h"

enum {
    PIECE_ROWS = 96,
    PIECE_COLUMNS = 512,
    /* The multiply-adds that repay waking a thread. */
    PIECE_WORK = 1 << 17,
    /* Beginning a product costs about as much as this many. */
    CALL_WORK = 128,
    /* A few rows times a wide matrix read each element once, so they follow only as many rows of
     * it as the prefetcher can. */
    STREAMING_DEPTH = 16,
    DOT_DEPTH = 8192,
    MOST_SPLIT_AREA = 128 * 128,
    LEAST_PART_DEPTH = 2048,
    MOST_PARTS = 64,
};

typedef struct {
    vcl_product product;
    const vcl_memory *memory;
    void (*loop)(const vcl_block *block);
    int64_t rows, columns, depth, matrices; /* Of one piece, at most. */
    int64_t row_pieces, column_pieces;
    vcl_watch *watch;
    bool may_borrow;
} job;

static const vcl_product_loops *loops_for(vcl_dtype dtype) {
#ifdef __x86_64__
    static const vcl_product_loops *const levels[] = {
        vcl_product_loops_baseline, vcl_product_loops_avx2, vcl_product_loops_avx512};
    return &levels[vcl_host_level()][dtype];
#else
    return &vcl_product_loops_baseline[dtype];
#endif
}

/* Turns a product with a vector so that the loop it gets walks along the matrix's memory. */
static void orient(vcl_product *product) {
    bool columns_are_dense = vcl_abs(product->a.row) < vcl_abs(product->a.column);
    bool rows_are_sparse = vcl_abs(product->b.row) < vcl_abs(product->b.column);
    if ((product->n == 1 && product->m > 1 && columns_are_dense) ||
        (product->m == 1 && product->n > 1 && rows_are_sparse && product->k > 1))
        vcl_product_transpose(product);
}

static void choose_loop(job *work) {
    const vcl_product *product = &work->product;
    const vcl_product_loops *loops = loops_for(product->dtype);
    bool is_tiny = product->m * product->n <= 9 && product->k <= 4;
    if (product->n == 1 || is_tiny) {
        work->loop = loops->by_dots;
        work->depth = DOT_DEPTH;
    } else {
        work->loop = loops->by_panels;
        work->depth = product->m <= 4 && product->n > 64 ? STREAMING_DEPTH : VCL_PANEL_DEPTH;
    }
}

/* `count` products from `position` on, which differ only along the last axis of the batch. */
static void multiply_block(const job *work, int64_t position, int64_t count, int64_t i, int64_t j,
                           int thread) {
    const vcl_product *product = &work->product;
    const vcl_matrix *a = &product->a, *b = &product->b, *c = &product->c;
    vcl_product_offsets at = vcl_product_locate(product, position);
    int64_t size = vcl_dtype_size(product->dtype);
    vcl_block block = {
        .count = count,
        .m = vcl_min(work->rows, product->m - i),
        .n = vcl_min(work->columns, product->n - j),
        .mode = product->mode,
        .c = (char *)work->memory[c->buffer] + (at.c + i * c->row + j * c->column) * size,
        .a_row = a->row,
        .a_column = a->column,
        .b_row = b->row,
        .b_column = b->column,
        .c_row = c->row,
        .c_column = c->column,
    };
    if (count > 1) {
        const vcl_batch_axis *last = &product->batch[product->batch_ndim - 1];
        block.a_next = last->a;
        block.b_next = last->b;
        block.c_next = last->c;
    }
    for (int64_t p = 0; p < product->k && vcl_watch_goes_on(work->watch, thread);
         p += work->depth) {
        block.k = vcl_min(work->depth, product->k - p);
        block.a = (char *)work->memory[a->buffer] + (at.a + i * a->row + p * a->column) * size;
        block.b = (char *)work->memory[b->buffer] + (at.b + p * b->row + j * b->column) * size;
        work->loop(&block);
        if (block.mode == VCL_PRODUCT_ASSIGN)
            block.mode = VCL_PRODUCT_ADD;
    }
}

static void run_piece(void *context, int64_t piece, int thread) {
    const job *work = context;
    int64_t j = piece % work->column_pieces * work->columns;
    piece /= work->column_pieces;
    int64_t i = piece % work->row_pieces * work->rows;
    int64_t first = piece / work->row_pieces * work->matrices;
    int64_t end = vcl_min(first + work->matrices, work->product.batch_size);
    int axes = work->product.batch_ndim;
    int64_t length = axes ? work->product.batch[axes - 1].length : 1;
    for (int64_t count = 0; first < end; first += count) {
        count = vcl_min(end - first, length - first % length);
        multiply_block(work, first, count, i, j, thread);
    }
}

/* Returns the number of pieces. Thin products get longer ones, to keep the work in each alike. */
static int64_t cut_into_pieces(job *work) {
    const vcl_product *product = &work->product;
    int64_t depth = vcl_min(product->k, PIECE_WORK);
    work->columns = vcl_min(product->n, PIECE_COLUMNS);
    int64_t least_rows = product->n == 1 ? 1 : PIECE_ROWS;
    work->rows = vcl_round_up(vcl_max(least_rows, PIECE_WORK / (work->columns * depth)), 4);
    work->rows = vcl_min(work->rows, product->m);
    work->matrices = vcl_ceil_div(PIECE_WORK, work->rows * work->columns * depth + CALL_WORK);
    work->row_pieces = vcl_ceil_div(product->m, work->rows);
    work->column_pieces = vcl_ceil_div(product->n, work->columns);
    return vcl_ceil_div(product->batch_size, work->matrices) * work->row_pieces *
           work->column_pieces;
}

static void multiply(job *work, int threads) {
    choose_loop(work);
    if (work->product.batch_size == 1 && vcl_product_flops(&work->product) < PIECE_WORK) {
        work->rows = work->product.m;
        work->columns = work->product.n;
        multiply_block(work, 0, 1, 0, 0, 0);
        return;
    }
    int64_t pieces = cut_into_pieces(work);
    vcl_threads_run(run_piece, work, pieces, (int)vcl_min(threads, vcl_ceil_div(pieces, 2)),
                    work->may_borrow);
}

/* How many parts to cut the sums into, when a small output gives threads nothing else to share. */
static int64_t count_parts(const vcl_product *product) {
    int64_t area = product->m * product->n;
    if (product->k < INT64_C(2) * LEAST_PART_DEPTH || product->batch_size > 1 ||
        area > MOST_SPLIT_AREA)
        return 1;
    int64_t parts = vcl_min(product->k / LEAST_PART_DEPTH, MOST_PARTS);
    return vcl_max(vcl_min(parts, product->k / vcl_ceil_div(PIECE_WORK, area)), 1);
}

/* Three products in turn: the parts, as a batch, into scratch; a row of ones times those, for each
 * row of the output; and the terms that were left over. */
static vcl_status multiply_in_parts(const job *whole, int64_t parts, int threads) {
    const vcl_product *product = &whole->product;
    int64_t depth = product->k / parts, area = product->m * product->n;
    int64_t bytes = parts * area * vcl_dtype_size(product->dtype);
    vcl_scalar one = vcl_dtype_real(product->dtype) == VCL_FLOAT32   ? (vcl_scalar){.c64 = {1}}
                     : vcl_dtype_real(product->dtype) == VCL_FLOAT64 ? (vcl_scalar){.c128 = {1}}
                                                                     : (vcl_scalar){.u64 = 1};
    enum { A, B, C, SCRATCH, ONE };
    vcl_memory memory[] = {whole->memory[product->a.buffer], whole->memory[product->b.buffer],
                           whole->memory[product->c.buffer], vcl_pool_take(bytes), &one};
    if (!memory[SCRATCH])
        return VCL_MEMORY_ERROR;
    job rest = {.product = *product,
                .memory = memory,
                .watch = whole->watch,
                .may_borrow = whole->may_borrow};
    rest.product.a.buffer = A;
    rest.product.b.buffer = B;
    rest.product.c.buffer = C;
    job split = rest, join = rest;

    split.product.mode = VCL_PRODUCT_ASSIGN;
    split.product.k = depth;
    split.product.c = (vcl_matrix){SCRATCH, .row = product->n, .column = 1};
    split.product.batch[split.product.batch_ndim++] = (vcl_batch_axis){
        .length = parts, .a = depth * product->a.column, .b = depth * product->b.row, .c = area};
    split.product.batch_size = parts;
    multiply(&split, threads);

    join.product.m = 1;
    join.product.k = parts;
    join.product.a = (vcl_matrix){.buffer = ONE};
    join.product.b = (vcl_matrix){SCRATCH, .row = area, .column = 1};
    join.product.batch[join.product.batch_ndim++] =
        (vcl_batch_axis){.length = product->m, .b = product->n, .c = product->c.row};
    join.product.batch_size = product->m;
    multiply(&join, threads);
    vcl_pool_give(memory[SCRATCH], bytes);

    rest.product.mode = product->mode == VCL_PRODUCT_ASSIGN ? VCL_PRODUCT_ADD : product->mode;
    rest.product.k -= parts * depth;
    rest.product.a.offset += parts * depth * product->a.column;
    rest.product.b.offset += parts * depth * product->b.row;
    if (rest.product.k > 0)
        multiply(&rest, threads);
    return whole->watch->status;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    job work;
    work.memory = memory;
    work.may_borrow = task->may_borrow;
    vcl_product_read(task, &work.product);
    orient(&work.product);
    vcl_watch watch;
    vcl_watch_begin(&watch, task, vcl_product_flops(&work.product));
    work.watch = &watch;
    int64_t parts = count_parts(&work.product);
    if (parts > 1)
        return multiply_in_parts(&work, parts, task->threads);
    multiply(&work, task->threads);
    return watch.status;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker;
    return vcl_product_is_plain(task);
}

/* Our loops reach about three quarters of a library's speed on large matrices, and less on a large
 * one times a vector; but they start sooner and copy less. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    vcl_product product;
    vcl_product_read(task, &product);
    bool is_real = vcl_dtype_is(product.dtype, VCL_KIND_REAL);
    bool has_vector = product.m == 1 || product.n == 1;
    double rate = VCL_BLAS_BYTE_FLOPS * (is_real ? 0.75 : 0.4) * (vcl_host_level() > 0 ? 1 : 0.4);
    double seconds =
        2e-8 * (double)product.batch_size +
        vcl_product_flops(&product) * vcl_dtype_size(vcl_dtype_real(product.dtype)) / rate;
    double bytes =
        (double)vcl_task_bytes(task) * (has_vector && product.m * product.n > 16 ? 1.5 : 1);
    return seconds / (seconds > 2e-5 ? task->threads : 1) +
           bytes / worker->device->speeds.bytes_per_second;
}

static vcl_worker native = {.name = "simd",
                            .kind = &vcl_matmul_kind,
                            .supports = supports,
                            .run = run,
                            .estimate = estimate};

static void join_host(void) {
    native.device = vcl_host_device();
}

vcl_worker *vcl_blas_native(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, join_host);
    return &native;
}
