/* The worker "cublas". The two interfaces cannot wait for each other, so a product finishes
 * OpenCL's work, runs, and finishes. An operand that CUDA cannot address is copied, on the device,
 * to a buffer that it can. */
#include <math.h>

#include "backends/opencl/memory.h"
#include "backends/opencl/products/cuda_api.h"
#include "backends/opencl/products/library.h"
#include "backends/opencl/products/sharing.h"
#include "backends/opencl/products/workers.h"
#include "backends/opencl/wait.h"
#include "base/numeric.h"
#include "device/ledger.h"
#include "device/self_test.h"

/* The GPU takes this long to switch from one interface to the other and back. */
static const double HAND_OVER_SECONDS = 3e-4;

typedef struct {
    vcl_worker base;
    vcl_cublas_api cublas;
    int cuda_device;
    struct CUctx_st *context;
    struct CUstream_st *stream;
    struct cublasContext *handle;
    pthread_mutex_t lock; /* A handle serves one thread at a time. */
} cublas_worker;

/* One of the three matrices, as CUDA sees it. */
typedef struct {
    cl_mem buffer;
    int64_t start, bytes; /* The range of the buffer that it spans. */
    uint64_t address;     /* Of the buffer's first byte, or of where that would be in the copy. */
    vcl_memory copy;      /* NULL if the buffer itself is shared. */
} operand;

static int64_t copy_bytes(const operand *side) {
    return vcl_max(side->bytes, VCL_CL_SHARED_BYTES);
}

static vcl_status expose(vcl_cl_device *device, const vcl_task *task, int slot,
                         const vcl_memory *memory, bool is_read, operand *side) {
    const vcl_access *access = &task->accesses[slot];
    int64_t size = vcl_dtype_size(access->dtype), low = 0, high = 0;
    vcl_access_span(task, access, &low, &high);
    *side = (operand){memory[access->buffer], low * size, (high + 1 - low) * size, 0, NULL};
    VCL_TRY(vcl_cl_sharing_address(side->buffer, &side->address));
    if (side->address)
        return VCL_OK;
    VCL_TRY(vcl_cl_memory_allocate(&device->base, copy_bytes(side), &side->copy));
    VCL_TRY(vcl_cl_sharing_address(side->copy, &side->address));
    if (!side->address)
        return vcl_fail(VCL_MEMORY_ERROR, "%s has no room for memory that cuBLAS can use",
                        device->base.id);
    side->address -= (uint64_t)side->start;
    cl_int error = is_read ? vcl_cl.EnqueueCopyBuffer(device->queue, side->buffer, side->copy,
                                                      side->start, 0, side->bytes, 0, NULL, NULL)
                           : CL_SUCCESS;
    return vcl_cl_check(device, error, "copy an operand for cuBLAS");
}

static void *element(const operand *side, int64_t offset, vcl_dtype dtype) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the device's.
    return (void *)(uintptr_t)(side->address + (uint64_t)(offset * vcl_dtype_size(dtype)));
}

/* cuBLAS is column-major, and so computes c' = b' a'. Its default mode never rounds to TF32. */
static unsigned enqueue(const cublas_worker *worker, const vcl_library_product *call,
                        const operand sides[3], const vcl_library_piece *piece) {
    static const unsigned types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    const vcl_product *product = &call->product;
    vcl_product_offsets at = piece->at;
    vcl_dtype dtype = product->dtype;
    bool is_wide = vcl_dtype_real(dtype) == VCL_FLOAT64;
    unsigned type = types[dtype - VCL_FLOAT32];
    unsigned precision = is_wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    float sign = product->mode == VCL_PRODUCT_SUBTRACT ? -1 : 1;
    float kept = product->mode == VCL_PRODUCT_ASSIGN ? 0 : 1;
    _Alignas(16) vcl_scalar alpha =
        is_wide ? (vcl_scalar){.c128 = {sign}} : (vcl_scalar){.c64 = {sign}};
    _Alignas(16) vcl_scalar beta =
        is_wide ? (vcl_scalar){.c128 = {kept}} : (vcl_scalar){.c64 = {kept}};
    unsigned a_form = call->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    unsigned b_form = call->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    void *a = element(&sides[0], at.a, dtype), *b = element(&sides[1], at.b, dtype);
    void *c = element(&sides[2], at.c, dtype);
    if (piece->matrices == 1)
        return worker->cublas.cublasGemmEx_64(
            worker->handle, b_form, a_form, product->n, piece->rows, product->k, &alpha, b, type,
            call->b.leading, a, type, call->a.leading, &beta, c, type, call->c.leading, precision,
            CUBLAS_GEMM_DEFAULT);
    return worker->cublas.cublasGemmStridedBatchedEx_64(
        worker->handle, b_form, a_form, product->n, piece->rows, product->k, &alpha, b, type,
        call->b.leading, call->batch.b, a, type, call->a.leading, call->batch.a, &beta, c, type,
        call->c.leading, call->batch.c, piece->matrices, precision, CUBLAS_GEMM_DEFAULT);
}

static vcl_status check_cublas(unsigned error, const char *action) {
    if (error == 0)
        return VCL_OK;
    return vcl_fail(error == CUBLAS_STATUS_ALLOC_FAILED ? VCL_MEMORY_ERROR : VCL_DEVICE_ERROR,
                    "cuBLAS could not %s: error %u", action, error);
}

static vcl_status multiply(cublas_worker *worker, const vcl_library_product *call,
                           const operand sides[3]) {
    VCL_TRY(vcl_cl_wait_finish(worker->base.device));
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuCtxPushCurrent_v2(worker->context), "enter its context"));
    pthread_mutex_lock(&worker->lock);
    unsigned refused = 0;
    for (vcl_library_piece piece = {0}; !refused && vcl_library_product_next(call, &piece);) {
        refused = enqueue(worker, call, sides, &piece);
        if (!refused)
            vcl_ledger_note_write();
    }
    unsigned failed = vcl_cuda.cuStreamSynchronize(worker->stream);
    pthread_mutex_unlock(&worker->lock);
    struct CUctx_st *left = NULL;
    vcl_cuda.cuCtxPopCurrent_v2(&left);
    VCL_TRY(check_cublas(refused, "multiply"));
    return vcl_cuda_check(failed, "finish a product");
}

/* An H100's rates. Float64 runs on tensor cores, twice as fast as on the ordinary units. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    vcl_product product;
    vcl_product_read(task, &product);
    double rate =
        vcl_task_needs_float64(task) ? 3.8 * speeds->additions64 : 1.55 * speeds->additions32;
    return HAND_OVER_SECONDS + fmax(vcl_product_flops(&product) / rate,
                                    (double)vcl_task_bytes(task) / speeds->bytes_per_second);
}

static vcl_status run_with(cublas_worker *worker, const vcl_task *task, const vcl_memory *memory,
                           operand sides[3]) {
    vcl_cl_device *device = vcl_cl_device_of(worker->base.device);
    vcl_library_product call;
    vcl_library_product_read(task, &call);
    vcl_library_product_cut(&call, &device->base, estimate(&worker->base, task));
    int output = task->steps[task->step_count - 1].slot;
    operand *c = &sides[2];
    VCL_TRY(expose(device, task, task->steps[0].slot, memory, true, &sides[0]));
    VCL_TRY(expose(device, task, task->steps[0].slot + 1, memory, true, &sides[1]));
    VCL_TRY(expose(device, task, output, memory, call.product.mode != VCL_PRODUCT_ASSIGN, c));
    VCL_TRY(multiply(worker, &call, sides));
    cl_int error = c->copy ? vcl_cl.EnqueueCopyBuffer(device->queue, c->copy, c->buffer, 0,
                                                      c->start, c->bytes, 0, NULL, NULL)
                           : CL_SUCCESS;
    return vcl_cl_check(device, error, "copy the result from cuBLAS");
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    VCL_TRY(vcl_cl_context_open(vcl_cl_device_of(worker->device)));
    operand sides[3] = {0};
    vcl_status status = run_with((cublas_worker *)worker, task, memory, sides);
    for (int i = 0; i < 3; i++)
        if (sides[i].copy)
            vcl_cl_memory_release(worker->device, sides[i].copy, copy_bytes(&sides[i]));
    return status;
}

/* An output with gaps is refused, because copying it back would write over them. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker;
    vcl_library_product call;
    if (!vcl_library_product_read(task, &call))
        return false;
    const vcl_access *output = &task->accesses[task->steps[task->step_count - 1].slot];
    int64_t low = 0, high = 0;
    vcl_access_span(task, output, &low, &high);
    return high + 1 - low == call.product.batch_size * call.product.m * call.product.n;
}

/* The primary context is the one that CuPy and PyTorch use, so they share its memory overhead. */
static vcl_status open_stream(cublas_worker *worker) {
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuDevicePrimaryCtxRetain(&worker->context, worker->cuda_device),
                           "make a context"));
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuCtxPushCurrent_v2(worker->context), "enter its context"));
    unsigned error = vcl_cuda.cuStreamCreate(&worker->stream, CU_STREAM_NON_BLOCKING);
    vcl_cuda.cuCtxPopCurrent_v2(&(struct CUctx_st *){NULL});
    return vcl_cuda_check(error, "make a stream");
}

static vcl_status open_handle(cublas_worker *worker) {
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuCtxPushCurrent_v2(worker->context), "enter its context"));
    unsigned error = worker->cublas.cublasCreate_v2(&worker->handle);
    if (error)
        worker->handle = NULL;
    else
        error = worker->cublas.cublasSetStream_v2(worker->handle, worker->stream);
    vcl_cuda.cuCtxPopCurrent_v2(&(struct CUctx_st *){NULL});
    return check_cublas(error, "start");
}

static void close_handle(cublas_worker *worker) {
    if (worker->handle && vcl_cuda.cuCtxPushCurrent_v2(worker->context) == 0) {
        worker->cublas.cublasDestroy_v2(worker->handle);
        vcl_cuda.cuCtxPopCurrent_v2(&(struct CUctx_st *){NULL});
    }
    worker->handle = NULL;
}

/* A release that has no kernels for the card may start, and fail only at a product. */
static vcl_status start_and_test(void *context) {
    cublas_worker *worker = context;
    if (!worker->stream)
        VCL_TRY(open_stream(worker));
    vcl_status status = open_handle(worker);
    for (vcl_dtype dtype = VCL_FLOAT32; dtype <= VCL_COMPLEX128 && status == VCL_OK; dtype++)
        status = vcl_self_test_product(&worker->base, dtype, 2, 3, 4);
    if (status != VCL_OK)
        close_handle(worker);
    return status;
}

vcl_status vcl_cublas_worker(vcl_cl_device *device, const char *package_folder,
                             vcl_worker **worker) {
    static cublas_worker workers[VCL_MAX_DEVICES];
    cublas_worker *made = &workers[vcl_cl_device_number(device)];
    VCL_TRY(vcl_cl_sharing_start(device, &made->cuda_device));
    pthread_mutex_init(&made->lock, NULL);
    made->base = (vcl_worker){
        .name = "cublas",
        .library = made->cublas.path,
        .device = &device->base,
        .kind = &vcl_matmul_kind,
        .supports = supports,
        .run = run,
        .estimate = estimate,
    };
    *worker = &made->base;
    return vcl_cuda_find_cublas(package_folder, &made->cublas, start_and_test, made);
}
