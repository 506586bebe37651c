/* The worker "clblast". It uses GEMM for vectors too: CLBlast's GEMV reads the output even when
 * beta is zero, so a stale NaN would survive. */
#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/opencl/products/workers.h"

#include "backends/opencl/products/clblast_api.h"
#include "base/cpu.h"
#include "device/ledger.h"
#include "device/self_test.h"

/* Any product may be the first to need one of its kernels, and a compiler that runs out of memory
 * crashes or hangs. This is about twice what PoCL takes for them. */
enum { COMPILER_MIB = 768 };

typedef void (*routine)(void);

typedef enum { UNTESTED, FIT, UNFIT } fitness;

typedef struct {
    vcl_worker base;
    /* By floating dtype. Each takes seconds to compile, so it is tested when first needed. */
    _Atomic fitness dtypes[4];
} clblast_worker;

static routine gemm[4], gemm_batched[4];
static char library_path[PATH_MAX];
/* Before 1.6.1, CLBlast's cache of programs is not safe to use from two threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static vcl_status load(void) {
    void *handle = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return vcl_fail(VCL_DEVICE_ERROR, "%s; install libclblast1", dlerror());
    for (int i = 0; i < 8; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "CLBlast%cgemm%s", "SDCZ"[i % 4],
                       i < 4 ? "" : "StridedBatched");
        routine found = (routine)dlsym(handle, name);
        if (!found)
            return vcl_fail(VCL_DEVICE_ERROR, "libclblast.so.1 has no %s", name);
        (i < 4 ? gemm : gemm_batched)[i % 4] = found;
    }
    Dl_info origin;
    if (!dladdr((void *)gemm[0], &origin) || !realpath(origin.dli_fname, library_path))
        (void)snprintf(library_path, sizeof library_path, "libclblast.so.1");
    return VCL_OK;
}

static int enqueue(vcl_cl_device *device, const vcl_library_product *call, const vcl_memory *memory,
                   vcl_product_offsets at) {
    const vcl_product *product = &call->product;
    const vcl_batch_axis *batch = &call->batch;
    cl_mem a = memory[product->a.buffer], b = memory[product->b.buffer];
    cl_mem c = memory[product->c.buffer];
    unsigned a_form = call->a.transposed ? VCL_CLBLAST_TRANS : VCL_CLBLAST_NO_TRANS;
    unsigned b_form = call->b.transposed ? VCL_CLBLAST_TRANS : VCL_CLBLAST_NO_TRANS;
    float alpha = product->mode == VCL_PRODUCT_SUBTRACT ? -1 : 1;
    float beta = product->mode == VCL_PRODUCT_ASSIGN ? 0 : 1;
    int type = (int)product->dtype - VCL_FLOAT32;
#define CALL(Scalar, alpha, beta)                                                                  \
    (batch->length == 1                                                                            \
         ? ((VCL_CLBLAST_GEMM(Scalar))gemm[type])(                                                 \
               VCL_CLBLAST_ROW_MAJOR, a_form, b_form, product->m, product->n, product->k, alpha,   \
               a, at.a, call->a.leading, b, at.b, call->b.leading, beta, c, at.c, call->c.leading, \
               &device->queue, NULL)                                                               \
         : ((VCL_CLBLAST_GEMM_BATCHED(Scalar))gemm_batched[type])(                                 \
               VCL_CLBLAST_ROW_MAJOR, a_form, b_form, product->m, product->n, product->k, alpha,   \
               a, at.a, call->a.leading, batch->a, b, at.b, call->b.leading, batch->b, beta, c,    \
               at.c, call->c.leading, batch->c, batch->length, &device->queue, NULL))
#define CALL_COMPLEX(Pair) CALL(Pair, ((Pair){{alpha, 0}}), ((Pair){{beta, 0}}))
    switch (product->dtype) {
    case VCL_FLOAT32: return CALL(float, alpha, beta);
    case VCL_FLOAT64: return CALL(double, alpha, beta);
    case VCL_COMPLEX64: return CALL_COMPLEX(vcl_clblast_float2);
    default: return CALL_COMPLEX(vcl_clblast_double2);
    }
}

static vcl_status multiply(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    vcl_cl_device *device = vcl_cl_device_of(worker->device);
    VCL_TRY(vcl_cl_context_open(device));
    vcl_library_product call;
    vcl_library_product_read(task, &call);
    int error = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    for (int64_t i = 0; i < call.product.batch_size && !error; i += call.batch.length) {
        error = enqueue(device, &call, memory, vcl_product_locate(&call.product, i));
        if (!error)
            vcl_ledger_note_write();
    }
    pthread_mutex_unlock(&lock);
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

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    VCL_TRY(test(worker, task->steps[0].dtype));
    return multiply(worker, task, memory);
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    vcl_library_product call;
    if (!vcl_library_product_read(task, &call) || *fitness_of(worker, call.product.dtype) == UNFIT)
        return false;
    if (!vcl_cpu_has_room((int64_t)COMPILER_MIB << 20))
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

static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    vcl_product product;
    vcl_product_read(task, &product);
    double additions = vcl_task_needs_float64(task) ? speeds->additions64 : speeds->additions32;
    return 3 * speeds->launch_seconds + vcl_product_flops(&product) / additions +
           3 * (double)vcl_task_bytes(task) / speeds->bytes_per_second;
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
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .estimate = estimate,
    };
    /* A CPU driver takes ten seconds over the first kernel, too long for just listing workers. */
    return device->base.kind == VCL_DEVICE_CPU ? VCL_OK : test(*worker, VCL_FLOAT32);
}
