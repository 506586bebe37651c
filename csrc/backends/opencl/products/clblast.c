/* The worker "clblast".
 *
 * CLBlast has a direct kernel for small matrices, and pads large ones into scratch space for
 * another. It aborts if it cannot allocate that space, so we do. Its batched routine takes none,
 * and ignores the offset and stride of a large matrix that needs no padding, so only small ones are
 * batched. Vectors go through GEMM too: its GEMV reads the output even when beta is zero. */
#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/opencl/products/workers.h"

#include "backends/opencl/memory.h"
#include "backends/opencl/products/clblast_api.h"
#include "backends/opencl/products/library.h"
#include "base/cpu.h"
#include "device/ledger.h"
#include "device/self_test.h"

/* Any product may be the first to need one of its kernels, and a compiler that runs out of memory
 * crashes or hangs. This is about twice what PoCL takes for them. */
enum { COMPILER_MIB = 768 };
enum { MOST_PADDING = 256 }; /* Of a side. */

typedef void (*routine)(void);

typedef enum { UNTESTED, FIT, UNFIT } fitness;

typedef struct {
    vcl_worker base;
    /* By floating dtype. Each takes seconds to compile, so it is tested when first needed. */
    _Atomic fitness dtypes[4];
} clblast_worker;

enum { GEMM, GEMM_BATCHED, SCRATCH_SIZE, ROUTINE_COUNT };

static routine routines[ROUTINE_COUNT][4];
static char library_path[PATH_MAX];
/* Before 1.6.1, CLBlast's cache of programs is not safe to use from two threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static vcl_status load(void) {
    void *handle = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return vcl_fail(VCL_DEVICE_ERROR, "%s; install libclblast1", dlerror());
    static const char *const names[ROUTINE_COUNT] = {"gemmWithTempBuffer", "gemmStridedBatched",
                                                     "GemmTempBufferSize"};
    for (int i = 0; i < 4 * ROUTINE_COUNT; i++) {
        char name[48];
        (void)snprintf(name, sizeof name, "CLBlast%c%s", "SDCZ"[i % 4], names[i / 4]);
        routines[i / 4][i % 4] = (routine)dlsym(handle, name);
        if (!routines[i / 4][i % 4])
            return vcl_fail(VCL_DEVICE_ERROR, "libclblast.so.1 has no %s", name);
    }
    Dl_info origin;
    if (!dladdr((void *)routines[GEMM][0], &origin) || !realpath(origin.dli_fname, library_path))
        (void)snprintf(library_path, sizeof library_path, "libclblast.so.1");
    return VCL_OK;
}

static unsigned form_of(vcl_blas_form form) {
    return form.transposed ? VCL_CLBLAST_TRANS : VCL_CLBLAST_NO_TRANS;
}

static int ask_scratch_size(vcl_cl_device *device, const vcl_library_product *call,
                            vcl_product_offsets at, size_t *bytes) {
    const vcl_product *product = &call->product;
    pthread_mutex_lock(&lock);
    int error = ((VCL_CLBLAST_SCRATCH_SIZE)routines[SCRATCH_SIZE][product->dtype - VCL_FLOAT32])(
        VCL_CLBLAST_ROW_MAJOR, form_of(call->a), form_of(call->b), call->rows, product->n,
        product->k, at.a, call->a.leading, at.b, call->b.leading, at.c, call->c.leading,
        &device->queue, bytes);
    pthread_mutex_unlock(&lock);
    return error;
}

/* Enough for any piece. A matrix at an offset is always copied, so for those the answer is the
 * most, and is zero only if the direct kernel is used. */
static vcl_status measure_scratch(vcl_cl_device *device, const vcl_library_product *call,
                                  int64_t *bytes) {
    const vcl_product *product = &call->product;
    bool is_whole = product->batch_size == 1 && call->rows == product->m;
    vcl_product_offsets at =
        is_whole ? vcl_product_locate(product, 0) : (vcl_product_offsets){1, 1, 1};
    size_t answer = 0;
    int error = ask_scratch_size(device, call, at, &answer);
    *bytes = (int64_t)answer;
    return vcl_cl_check(device, error, "plan a product with CLBlast");
}

static int enqueue(vcl_cl_device *device, const vcl_library_product *call,
                   const vcl_library_piece *piece, const vcl_memory *memory, cl_mem scratch) {
    const vcl_product *product = &call->product;
    const vcl_batch_axis *batch = &call->batch;
    vcl_product_offsets at = piece->at;
    cl_mem a = memory[product->a.buffer], b = memory[product->b.buffer];
    cl_mem c = memory[product->c.buffer];
    unsigned a_form = form_of(call->a), b_form = form_of(call->b);
    float alpha = product->mode == VCL_PRODUCT_SUBTRACT ? -1 : 1;
    float beta = product->mode == VCL_PRODUCT_ASSIGN ? 0 : 1;
    int type = (int)product->dtype - VCL_FLOAT32;
#define CALL(Scalar, alpha, beta)                                                                  \
    (piece->matrices == 1                                                                          \
         ? ((VCL_CLBLAST_GEMM(Scalar))routines[GEMM][type])(                                       \
               VCL_CLBLAST_ROW_MAJOR, a_form, b_form, piece->rows, product->n, product->k, alpha,  \
               a, at.a, call->a.leading, b, at.b, call->b.leading, beta, c, at.c, call->c.leading, \
               &device->queue, NULL, scratch)                                                      \
         : ((VCL_CLBLAST_GEMM_BATCHED(Scalar))routines[GEMM_BATCHED][type])(                       \
               VCL_CLBLAST_ROW_MAJOR, a_form, b_form, piece->rows, product->n, product->k, alpha,  \
               a, at.a, call->a.leading, batch->a, b, at.b, call->b.leading, batch->b, beta, c,    \
               at.c, call->c.leading, batch->c, piece->matrices, &device->queue, NULL))
#define CALL_COMPLEX(Pair) CALL(Pair, ((Pair){{alpha, 0}}), ((Pair){{beta, 0}}))
    switch (product->dtype) {
    case VCL_FLOAT32: return CALL(float, alpha, beta);
    case VCL_FLOAT64: return CALL(double, alpha, beta);
    case VCL_COMPLEX64: return CALL_COMPLEX(vcl_clblast_float2);
    default: return CALL_COMPLEX(vcl_clblast_double2);
    }
}

static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    vcl_product product;
    vcl_product_read(task, &product);
    double additions = vcl_task_needs_float64(task) ? speeds->additions64 : speeds->additions32;
    return 3 * speeds->launch_seconds + vcl_product_flops(&product) / additions +
           3 * (double)vcl_task_bytes(task) / speeds->bytes_per_second;
}

static vcl_status multiply(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    vcl_cl_device *device = vcl_cl_device_of(worker->device);
    VCL_TRY(vcl_cl_context_open(device));
    vcl_library_product call;
    vcl_library_product_read(task, &call);
    vcl_library_product_cut(&call, worker->device, estimate(worker, task));
    int64_t bytes = 0;
    vcl_memory scratch = NULL;
    VCL_TRY(measure_scratch(device, &call, &bytes));
    if (bytes) {
        VCL_TRY(vcl_cl_memory_allocate(worker->device, bytes, &scratch));
        call.matrices = 1;
    }
    int error = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    for (vcl_library_piece piece = {0}; !error && vcl_library_product_next(&call, &piece);) {
        if (piece.first_matrix || piece.first_row) /* As in vcl_cl_launch. */
            vcl_cl.Flush(device->queue);
        error = enqueue(device, &call, &piece, memory, scratch);
        if (!error)
            vcl_ledger_note_write();
    }
    pthread_mutex_unlock(&lock);
    if (bytes)
        vcl_cl_memory_release(worker->device, scratch, bytes);
    return vcl_cl_check(device, error, "multiply with CLBlast");
}

static _Atomic fitness *fitness_of(vcl_worker *worker, vcl_dtype dtype) {
    return &((clblast_worker *)worker)->dtypes[dtype - VCL_FLOAT32];
}

static vcl_status test(vcl_worker *worker, vcl_dtype dtype) {
    if (*fitness_of(worker, dtype) == FIT)
        return VCL_OK;
    VCL_TRY(vcl_cl_check_room(COMPILER_MIB, "compile CLBlast's kernels"));
    vcl_worker untested = {.device = worker->device, .run = multiply};
    vcl_status status = vcl_self_test_product(&untested, dtype, 2, 3, 4);
    if (status != VCL_MEMORY_ERROR)
        *fitness_of(worker, dtype) = status == VCL_OK ? FIT : UNFIT;
    return status == VCL_OK ? status : vcl_fail(status, "CLBlast: %s", vcl_status_message());
}

/* It reads whole vectors from where a buffer starts, which faults in most of NumPy's memory. */
static bool are_aligned(const vcl_task *task, const vcl_memory *memory) {
    enum { WIDEST_LOAD = 64 };
    for (int i = 0; i < task->buffer_count; i++) {
        void *host = NULL;
        vcl_cl.GetMemObjectInfo(memory[i], CL_MEM_HOST_PTR, sizeof host, (void *)&host, NULL);
        if ((uintptr_t)host % WIDEST_LOAD)
            return false;
    }
    return true;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    if (worker->device->shares_host_memory && !are_aligned(task, memory)) {
        vcl_worker *own = vcl_gemm_worker(vcl_cl_device_of(worker->device));
        return own->run(own, task, memory);
    }
    VCL_TRY(test(worker, task->steps[0].dtype));
    return multiply(worker, task, memory);
}

/* Padded copies of all three matrices may share one buffer. */
static bool has_room_for_scratch(const vcl_device *device, const vcl_product *product) {
    double m = (double)(product->m + MOST_PADDING), n = (double)(product->n + MOST_PADDING);
    double k = (double)(product->k + MOST_PADDING), elements = m * k + k * n + m * n;
    return elements <= INT_MAX &&
           elements * vcl_dtype_size(product->dtype) <= (double)device->largest_buffer_bytes;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    vcl_library_product call;
    if (!vcl_library_product_read(task, &call) || *fitness_of(worker, call.product.dtype) == UNFIT)
        return false;
    if (!vcl_cpu_has_room((int64_t)COMPILER_MIB << 20) ||
        !has_room_for_scratch(worker->device, &call.product))
        return false;
    /* Its kernels index with `int`, and put the batch on an axis that NVIDIA limits. */
    for (int i = 0; i < task->buffer_count; i++)
        if (task->buffers[i].bytes / vcl_dtype_size(call.product.dtype) > INT_MAX / 2)
            return false;
    return call.batch.length <= UINT16_MAX &&
           (worker->device->has_float64 || !vcl_task_needs_float64(task));
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    return *fitness_of(worker, task->steps[0].dtype) == FIT;
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    *compiled |= !is_prepared(worker, task);
    return test(worker, task->steps[0].dtype);
}

static size_t scratch_for(vcl_cl_device *device, vcl_dtype dtype, int64_t m, int64_t n, int64_t k) {
    vcl_library_product call = {.product = {.dtype = dtype, .n = n, .k = k}, .rows = m};
    call.a.leading = k;
    call.b.leading = call.c.leading = n;
    size_t bytes = 0;
    (void)ask_scratch_size(device, &call, (vcl_product_offsets){0}, &bytes);
    return bytes;
}

/* Before 1.6.3, its second kernel for large matrices gives wrong answers and strays out of bounds
 * if its tiles are not square, as they are not for some GPUs. That is too dangerous to try, but the
 * scratch space shows it: only that kernel takes round sizes without a copy, and then one more row
 * costs as much as one more column only if the tiles are square. */
static bool has_broken_tiles(vcl_cl_device *device, vcl_dtype dtype) {
    enum { ROUND = 4096 };
    const char *file = strrchr(library_path, '/');
    if (file && strverscmp(file + 1, "libclblast.so.1.6.3") >= 0)
        return false;
    return scratch_for(device, dtype, ROUND, ROUND, ROUND) == 0 &&
           scratch_for(device, dtype, ROUND + 1, ROUND, ROUND) !=
               scratch_for(device, dtype, ROUND, ROUND + 1, ROUND);
}

vcl_status vcl_clblast_worker(vcl_cl_device *device, vcl_worker **worker) {
    static clblast_worker workers[VCL_MAX_DEVICES];
    if (!library_path[0])
        VCL_TRY(load());
    *worker = &workers[vcl_cl_device_number(device)].base;
    **worker = (vcl_worker){
        .name = "clblast",
        .library = library_path,
        .device = &device->base,
        .kind = &vcl_matmul_kind,
        .compile_multiple = 30,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .estimate = estimate,
    };
    for (vcl_dtype dtype = VCL_FLOAT32; dtype <= VCL_COMPLEX128; dtype++)
        if (has_broken_tiles(device, dtype))
            *fitness_of(*worker, dtype) = UNFIT;
    /* A CPU driver takes ten seconds over the first kernel, too long for just listing workers. */
    if (device->base.kind == VCL_DEVICE_CPU || *fitness_of(*worker, VCL_FLOAT32) == UNFIT)
        return VCL_OK;
    return test(*worker, VCL_FLOAT32);
}
