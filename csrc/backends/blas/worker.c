/* Runs a product through a CBLAS library: in place where the library can address the operands, and
 * otherwise block by block through dense copies of bounded size. */
#include <math.h>
#include <string.h>

#include "backends/blas/blas.h"
#include "backends/blas/callers.h"
#include "backends/blas/cblas.h"
#include "backends/blas/watch.h"
#include "backends/host/host.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/pool.h"
#include "device/self_test.h"

enum {
    PACKED_SIDE = 2048,
    /* Libraries run a product of up to this many flops on the calling thread. */
    SERIAL_FLOPS = 2 * 64 * 64 * 64,
    /* With fewer in each call, our threads would queue for the lock on its buffers. */
    CONTENDED_FLOPS = 1 << 15,
    /* No library starts threads for fewer. */
    TRIVIAL_FLOPS = 8192,
    /* Libraries take a long sum in stretches of about this length in any case. */
    LEAST_DEPTH = 512,
};
/* Ctrl-C is answered between calls, so a long sum is cut into calls of this many multiply-adds. */
static const int64_t MOST_CALL_WORK = INT64_C(1) << 36;

/* One of the three matrices, as the library gets it. */
typedef struct {
    const vcl_matrix *matrix;
    char *memory;
    vcl_blas_form form;
    bool needs_packing;
    void *packed;
    int64_t packed_bytes;
} operand;

typedef struct {
    const vcl_cblas *library;
    vcl_product product;
    operand a, b, c;
    int64_t rows, columns, depth; /* Of one call, at most. */
    bool is_symmetric;
    int64_t matrices; /* In one piece of a batch. */
    vcl_watch *watch;
} job;

static operand inspect(const job *work, const vcl_matrix *matrix, int64_t rows, int64_t columns) {
    int64_t largest = work->library->largest;
    operand side = {.matrix = matrix};
    side.needs_packing = !vcl_matrix_blas_form(matrix, rows, columns, &side.form);
    /* A lone row's leading dimension is its length, of which one call sees only so much. */
    if ((side.form.transposed ? columns : rows) == 1)
        side.form.leading = vcl_min(side.form.leading, largest);
    side.needs_packing |= side.form.leading > largest;
    return side;
}

static void plan(job *work, const vcl_cblas *library, const vcl_task *task) {
    vcl_product *product = &work->product;
    work->library = library;
    vcl_product_read(task, product);
    if (product->m == 1 && product->c.column > 1)
        vcl_product_transpose(product);
    work->a = inspect(work, &product->a, product->m, product->k);
    work->b = inspect(work, &product->b, product->k, product->n);
    work->c = inspect(work, &product->c, product->m, product->n);
    work->c.needs_packing |= work->c.form.transposed;
    bool a = work->a.needs_packing, b = work->b.needs_packing, c = work->c.needs_packing;
    work->rows = vcl_min(product->m, a || c ? PACKED_SIDE : library->largest);
    work->columns = vcl_min(product->n, b || c ? PACKED_SIDE : library->largest);
    work->depth = vcl_min(product->k, a || b ? PACKED_SIDE : library->largest);
    work->depth =
        vcl_min(work->depth, vcl_max(MOST_CALL_WORK / work->rows / work->columns, LEAST_DEPTH));
    work->is_symmetric = vcl_product_is_symmetric(product) && work->rows == product->m;
}

static bool packs(const job *work) {
    return work->a.needs_packing || work->b.needs_packing || work->c.needs_packing;
}

static bool reserve(operand *side, const vcl_memory *memory, int64_t bytes) {
    side->memory = memory[side->matrix->buffer];
    if (!side->needs_packing)
        return true;
    side->packed_bytes = bytes;
    side->packed = vcl_pool_take(bytes);
    return side->packed != NULL;
}

static void release(const operand *side) {
    if (side->packed)
        vcl_pool_give(side->packed, side->packed_bytes);
}

/* A rectangle of one matrix. */
typedef struct {
    char *data;
    int64_t shape[2], strides[2];
    int item_size;
} window;

static window window_at(const job *work, const operand *side, int64_t offset, int64_t i, int64_t j,
                        int64_t rows, int64_t columns) {
    const vcl_matrix *matrix = side->matrix;
    int size = vcl_dtype_size(work->product.dtype);
    char *data = side->memory + (offset + i * matrix->row + j * matrix->column) * size;
    return (window){data, {rows, columns}, {matrix->row, matrix->column}, size};
}

/* The window as the library can address it: where it is, or copied if its values are `needed`. */
static vcl_cblas_matrix present(const operand *side, const window *from, bool needed) {
    if (!side->needs_packing)
        return (vcl_cblas_matrix){from->data, side->form};
    const int64_t dense[2] = {from->shape[1], 1};
    if (needed)
        vcl_host_copy(side->packed, dense, from->data, from->strides, from->shape, 2,
                      from->item_size);
    return (vcl_cblas_matrix){side->packed, {.leading = from->shape[1]}};
}

/* Inlined with a constant `size`, so that each copy is one move. */
static inline void mirror_elements(char *c, int64_t side, int64_t leading, int64_t size) {
    enum { TILE = 16 };
    for (int64_t top = 0; top < side; top += TILE)
        for (int64_t left = 0; left <= top; left += TILE)
            for (int64_t i = top; i < vcl_min(top + TILE, side); i++)
                for (int64_t j = left; j < vcl_min(left + TILE, i); j++)
                    memcpy(c + (i * leading + j) * size, c + (j * leading + i) * size, size);
}

static void mirror_upper_triangle(const vcl_cblas_call *call) {
    switch (vcl_dtype_size(call->dtype)) {
    case 4: mirror_elements(call->c.data, call->m, call->c.form.leading, 4); break;
    case 8: mirror_elements(call->c.data, call->m, call->c.form.leading, 8); break;
    default: mirror_elements(call->c.data, call->m, call->c.form.leading, 16);
    }
}

static void multiply_block(const job *work, vcl_product_offsets at, int64_t i, int64_t j,
                           int thread) {
    const vcl_product *product = &work->product;
    vcl_cblas_call call = {
        .dtype = product->dtype,
        .mode = product->mode,
        .m = vcl_min(work->rows, product->m - i),
        .n = vcl_min(work->columns, product->n - j),
    };
    window c = window_at(work, &work->c, at.c, i, j, call.m, call.n);
    call.c = present(&work->c, &c, call.mode != VCL_PRODUCT_ASSIGN);
    for (int64_t p = 0; p < product->k; p += work->depth) {
        if (!vcl_watch_goes_on(work->watch, thread))
            return;
        call.k = vcl_min(work->depth, product->k - p);
        window a = window_at(work, &work->a, at.a, i, p, call.m, call.k);
        call.a = present(&work->a, &a, true);
        if (work->is_symmetric) {
            vcl_cblas_multiply_upper(work->library, &call);
        } else {
            window b = window_at(work, &work->b, at.b, p, j, call.k, call.n);
            call.b = present(&work->b, &b, true);
            vcl_cblas_multiply(work->library, &call);
        }
        if (call.mode == VCL_PRODUCT_ASSIGN)
            call.mode = VCL_PRODUCT_ADD;
    }
    if (work->is_symmetric)
        mirror_upper_triangle(&call);
    if (work->c.needs_packing)
        vcl_host_copy(c.data, c.strides, call.c.data, (int64_t[]){call.n, 1}, c.shape, 2,
                      c.item_size);
}

static void multiply_batch(const job *work, int64_t first, int64_t end, int thread) {
    for (int64_t position = first; position < end && work->watch->status == VCL_OK; position++) {
        vcl_product_offsets at = vcl_product_locate(&work->product, position);
        for (int64_t i = 0; i < work->product.m; i += work->rows)
            for (int64_t j = 0; j < work->product.n; j += work->columns)
                multiply_block(work, at, i, j, thread);
    }
}

static void run_piece(void *context, int64_t piece, int thread) {
    const job *work = context;
    int64_t first = piece * work->matrices;
    multiply_batch(work, first, vcl_min(first + work->matrices, work->product.batch_size), thread);
}

/* Whether the library starts its threads for each matrix. */
static bool is_large(const job *work, double flops) {
    return flops > (double)work->product.batch_size * SERIAL_FLOPS;
}

/* The library would leave all cores but one idle on a batch of small matrices. */
static bool suits_our_pool(const job *work, double flops) {
    const vcl_product *product = &work->product;
    return work->library->is_reentrant && !packs(work) && !work->is_symmetric && product->m > 1 &&
           product->n > 1 && flops > 8.0 * SERIAL_FLOPS && !is_large(work, flops) &&
           flops >= (double)product->batch_size * CONTENDED_FLOPS;
}

static void multiply(job *work, vcl_cblas *library, int threads) {
    int64_t batch_size = work->product.batch_size;
    double flops = vcl_product_flops(&work->product);
    if (flops <= TRIVIAL_FLOPS && !library->lost_threads) {
        multiply_batch(work, 0, batch_size, 0);
    } else if (threads > 1 && !library->lost_threads && suits_our_pool(work, flops)) {
        work->matrices = (int64_t)(SERIAL_FLOPS / (flops / (double)batch_size));
        vcl_threads_run(run_piece, work, vcl_ceil_div(batch_size, work->matrices), threads, false);
    } else {
        /* BLIS alone uses every thread that it is given, however small the matrices. */
        if (library->maker == VCL_CBLAS_BLIS)
            threads = (int)fmin(threads, 1 + flops / (double)batch_size / (8.0 * SERIAL_FLOPS));
        int token = vcl_cblas_limit_threads(library, threads);
        multiply_batch(work, 0, batch_size, 0);
        if (is_large(work, flops))
            vcl_cblas_lend_threads(library);
        vcl_cblas_restore_threads(library, token);
    }
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    vcl_cblas *library = (vcl_cblas *)worker;
    job work;
    plan(&work, library, task);
    double flops = vcl_product_flops(&work.product);
    if (library->maker == VCL_CBLAS_MKL)
        vcl_caller_guard_ending();
    vcl_watch watch;
    vcl_watch_begin(&watch, task, flops);
    work.watch = &watch;
    int64_t size = vcl_dtype_size(work.product.dtype);
    bool is_ready = reserve(&work.a, memory, work.rows * work.depth * size) &&
                    reserve(&work.b, memory, work.depth * work.columns * size) &&
                    reserve(&work.c, memory, work.rows * work.columns * size);
    if (is_ready)
        multiply(&work, library, task->threads);
    release(&work.a);
    release(&work.b);
    release(&work.c);
    return is_ready ? watch.status : VCL_MEMORY_ERROR;
}

/* Our own loops, if a memory limit leaves no room for the library's buffers. */
static vcl_worker *substitute(vcl_worker *worker, const vcl_task *task) {
    vcl_product product;
    vcl_product_read(task, &product);
    bool fits = vcl_product_flops(&product) <= SERIAL_FLOPS || vcl_cblas_has_room(task->threads);
    return fits ? worker : vcl_blas_native();
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker;
    return vcl_product_is_plain(task) && vcl_dtype_is(task->steps[0].dtype, VCL_KIND_FLOATING);
}

/* GEMM copies its operands into its own blocks, which shows when there is little arithmetic. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    job work;
    plan(&work, (vcl_cblas *)worker, task);
    const vcl_product *product = &work.product;
    double flops = vcl_product_flops(product) / (work.is_symmetric ? 2 : 1);
    double seconds = 1e-7 * (double)product->batch_size +
                     flops * vcl_dtype_size(vcl_dtype_real(product->dtype)) / VCL_BLAS_BYTE_FLOPS;
    bool is_threaded = is_large(&work, flops) || suits_our_pool(&work, flops);
    int64_t narrowest = vcl_min(product->m, product->n);
    double passes = packs(&work) ? 4 : narrowest > 1 && narrowest <= 32 ? 1.5 : 1;
    return seconds /
               (is_threaded || (narrowest == 1 && product->batch_size == 1) ? task->threads : 1) +
           passes * (double)vcl_task_bytes(task) / worker->device->speeds.bytes_per_second;
}

vcl_status vcl_cblas_make_worker(vcl_cblas *library) {
    library->worker.name = vcl_cblas_names[library->maker];
    library->worker.device = vcl_host_device();
    library->worker.kind = &vcl_matmul_kind;
    library->worker.substitute = substitute;
    library->worker.supports = supports;
    library->worker.run = run;
    library->worker.estimate = estimate;
    for (vcl_dtype dtype = VCL_FLOAT32; dtype <= VCL_COMPLEX128; dtype++)
        VCL_TRY(vcl_self_test(&library->worker, dtype));
    return VCL_OK;
}
