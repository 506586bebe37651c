/* The worker "cublas". */
#include <math.h>

#include "backends/opencl/cuda/session.h"
#include "backends/opencl/cuda/workers.h"
#include "backends/opencl/optional.h"
#include "backends/opencl/products/library.h"
#include "device/ledger.h"
#include "device/self_test.h"
#include "ir/kinds/kinds.h"

typedef struct {
    vcl_worker base;
    vcl_cl_optional optional;
    vcl_cuda_session session;
    struct cublasContext *handle;
} cublas_worker;

static cublas_worker workers[VCL_MAX_DEVICES];

static vcl_status expose(vcl_cl_device *device, const vcl_task *task, int slot,
                         const vcl_memory *memory, bool is_read, vcl_cuda_operand *side) {
    const vcl_access *access = &task->accesses[slot];
    int64_t size = vcl_dtype_size(access->dtype), low = 0, high = 0;
    vcl_access_span(task, access, &low, &high);
    return vcl_cuda_expose(device, memory[access->buffer], low * size, (high + 1 - low) * size,
                           is_read, side);
}

static void *element(const vcl_cuda_operand *side, int64_t offset, vcl_dtype dtype) {
    return vcl_cuda_pointer(side, offset * vcl_dtype_size(dtype));
}

/* cuBLAS is column-major, and so computes c' = b' a'. Its default mode never rounds to TF32. */
static unsigned enqueue(const cublas_worker *worker, const vcl_library_product *call,
                        const vcl_cuda_operand sides[3], const vcl_library_piece *piece) {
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
        return worker->session.library.cublasGemmEx_64(
            worker->handle, b_form, a_form, product->n, piece->rows, product->k, &alpha, b, type,
            call->b.leading, a, type, call->a.leading, &beta, c, type, call->c.leading, precision,
            CUBLAS_GEMM_DEFAULT);
    return worker->session.library.cublasGemmStridedBatchedEx_64(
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
                           const vcl_cuda_operand sides[3]) {
    VCL_TRY(vcl_cuda_take_over(&worker->session));
    unsigned refused = 0;
    for (vcl_library_piece piece = {0}; !refused && vcl_library_product_next(call, &piece);) {
        refused = enqueue(worker, call, sides, &piece);
        if (!refused)
            vcl_ledger_note_write();
    }
    return vcl_cuda_hand_back(&worker->session, check_cublas(refused, "multiply"));
}

/* An H100's rates. Float64 runs on tensor cores, twice as fast as on the ordinary units. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    vcl_product product;
    vcl_product_read(task, &product);
    double rate =
        vcl_task_needs_float64(task) ? 3.8 * speeds->additions64 : 1.55 * speeds->additions32;
    return VCL_CUDA_HAND_OVER_SECONDS +
           fmax(vcl_product_flops(&product) / rate,
                (double)vcl_task_bytes(task) / speeds->bytes_per_second);
}

static vcl_status run_with(cublas_worker *worker, const vcl_task *task, const vcl_memory *memory,
                           vcl_cuda_operand sides[3]) {
    vcl_cl_device *device = vcl_cl_device_of(worker->base.device);
    vcl_library_product call;
    vcl_library_product_read(task, &call);
    vcl_library_product_cut(&call, &device->base, estimate(&worker->base, task));
    int output = task->steps[task->step_count - 1].slot;
    vcl_cuda_operand *c = &sides[2];
    VCL_TRY(expose(device, task, task->steps[0].slot, memory, true, &sides[0]));
    VCL_TRY(expose(device, task, task->steps[0].slot + 1, memory, true, &sides[1]));
    VCL_TRY(expose(device, task, output, memory, call.product.mode != VCL_PRODUCT_ASSIGN, c));
    VCL_TRY(multiply(worker, &call, sides));
    return vcl_cuda_copy_back(device, c);
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    VCL_TRY(vcl_cl_context_open(vcl_cl_device_of(worker->device)));
    vcl_cuda_operand sides[3] = {0};
    vcl_status status = run_with((cublas_worker *)worker, task, memory, sides);
    vcl_cuda_release(vcl_cl_device_of(worker->device), sides, 3);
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

static vcl_status open_handle(cublas_worker *worker) {
    VCL_TRY(vcl_cuda_enter(&worker->session));
    unsigned error = worker->session.library.cublasCreate_v2(&worker->handle);
    if (error)
        worker->handle = NULL;
    else
        error = worker->session.library.cublasSetStream_v2(worker->handle, worker->session.stream);
    vcl_cuda_leave(&worker->session);
    return check_cublas(error, "start");
}

static void close_handle(cublas_worker *worker) {
    if (worker->handle && vcl_cuda_enter(&worker->session) == VCL_OK) {
        worker->session.library.cublasDestroy_v2(worker->handle);
        vcl_cuda_leave(&worker->session);
    }
    worker->handle = NULL;
}

/* A release that has no kernels for the card may start, and fail only at a product. */
static vcl_status start_and_test(void *context) {
    cublas_worker *worker = context;
    vcl_status status = open_handle(worker);
    for (vcl_dtype dtype = VCL_FLOAT32; dtype <= VCL_COMPLEX128 && status == VCL_OK; dtype++)
        status = vcl_self_test_product(&worker->base, dtype, 2, 3, 4);
    if (status != VCL_OK)
        close_handle(worker);
    return status;
}

static vcl_status start(vcl_cl_device *device) {
    cublas_worker *made = &workers[device->base.index];
    made->base = (vcl_worker){
        .name = "cublas",
        .library = made->session.library.path,
        .device = &device->base,
        .kind = &vcl_matmul_kind,
        .supports = supports,
        .run = run,
        .estimate = estimate,
    };
    VCL_TRY(vcl_cuda_open(&made->session, device, VCL_CUBLAS, start_and_test, made));
    vcl_registry_add_worker(&made->base);
    return VCL_OK;
}

void vcl_cublas_register(vcl_cl_device *device) {
    vcl_cl_optional *library = &workers[device->base.index].optional;
    *library = (vcl_cl_optional){
        {"cublas", .kind = &vcl_matmul_kind, .load_seconds = 0.35, .speed_up = 1.5},
        .start = start};
    vcl_cl_optional_register(library, device);
}
