#include "engine/products/products.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/blas/blas.h"
#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/products/products.h"
#include "base/alloc.h"
#include "base/numeric.h"
#include "engine/products/rivals.h"
#include "engine/runtime.h"
#include "ir/product.h"

/* A smaller gain is not worth compiling a kernel for. */
static const double COMPILING_MARGIN = 1.1;

typedef enum { OUR_LOOPS, HOST_LIBRARY, ON_DEVICE, UNKNOWN } family;

static const struct {
    const char *name;
    family family;
} names[] = {
    {"simd", OUR_LOOPS},    {"openblas", HOST_LIBRARY}, {"mkl", HOST_LIBRARY},
    {"blis", HOST_LIBRARY}, {"cblas", HOST_LIBRARY},    {"generated", ON_DEVICE},
    {"clblast", ON_DEVICE}, {"cublas", ON_DEVICE},
};

static family family_of(const char *blas) {
    for (int i = 0; i < VCL_COUNT_OF(names); i++)
        if (strcmp(blas, names[i].name) == 0)
            return names[i].family;
    return strchr(blas, '/') || strstr(blas, ".so") ? HOST_LIBRARY : UNKNOWN;
}

void vcl_products_begin(const char *numpy_extension_path) {
    vcl_blas_start(numpy_extension_path);
    vcl_products_start(vcl_blas_package_folder());
    vcl_rivals_start();
}

/* Leaves `worker` NULL if the name is of another kind of device. */
static vcl_status find(vcl_device *device, const char *blas, vcl_worker **worker) {
    family kind = family_of(blas);
    *worker = NULL;
    if ((kind == ON_DEVICE) != (device->index != 0))
        return VCL_OK;
    if (kind == ON_DEVICE)
        return vcl_products_find(device, blas, worker);
    if (kind == HOST_LIBRARY)
        return vcl_blas_find(blas, worker);
    *worker = vcl_blas_native();
    return VCL_OK;
}

static bool is_brief(const vcl_device *device, const vcl_task *task) {
    return device->index == 0 && vcl_task_points(task) <= VCL_BRIEF_PRODUCT;
}

/* A library's call costs more than ours, and repays that only on a matrix of some size. */
static vcl_worker *choose_for_brief(const vcl_task *task) {
    const int64_t *sizes = &task->shape[task->ndim - 3];
    vcl_dtype dtype = task->steps[0].dtype;
    bool suits_tiles = vcl_dtype_is(dtype, VCL_KIND_REAL) && sizes[0] > 1 && sizes[1] > 1;
    if (!vcl_dtype_is(dtype, VCL_KIND_FLOATING) ||
        sizes[0] * sizes[1] * sizes[2] <= (suits_tiles ? 4096 : 128))
        return vcl_blas_native();
    vcl_worker *library = vcl_blas_default();
    return library ? library : vcl_blas_native();
}

vcl_status vcl_products_run_brief(const vcl_task *task, const vcl_memory *memory) {
    vcl_worker *worker = choose_for_brief(task);
    return worker->run(worker, task, memory);
}

static vcl_status choose_for_plain(vcl_device *device, const char *blas, const vcl_task *task,
                                   vcl_worker **worker) {
    *worker = NULL;
    if (blas && find(device, blas, worker) == VCL_MEMORY_ERROR)
        return VCL_MEMORY_ERROR;
    if (!*worker || !(*worker)->supports(*worker, task))
        *worker = is_brief(device, task) ? choose_for_brief(task) : vcl_rivals_choose(device, task);
    return VCL_OK;
}

/* The task without its epilogue, for free(); NULL if out of memory. */
static vcl_task *plain_copy(const vcl_task *task) {
    vcl_task *plain = vcl_alloc(sizeof *plain);
    if (!plain)
        return NULL;
    *plain = *task;
    plain->steps[1] = task->steps[task->step_count - 1];
    plain->steps[1].dtype = task->steps[0].dtype;
    plain->steps[1].args[0] = 0;
    plain->step_count = 2;
    return plain;
}

/* Our own kernels may be slower at the product and still win, by saving the pass after it. */
static vcl_worker *weigh_fusion(vcl_worker *best, const vcl_task *task, const vcl_task *plain) {
    vcl_device *device = best->device;
    vcl_worker *fusing = vcl_products_worker(device, 0);
    if (fusing == best || !fusing->supports(fusing, task))
        return best;
    int64_t bytes =
        vcl_task_points(task) / vcl_task_row_length(task) * vcl_dtype_size(task->steps[0].dtype);
    double pass =
        device->speeds.launch_seconds + 2 * (double)bytes / device->speeds.bytes_per_second;
    double margin = fusing->is_prepared(fusing, task) ? 1 : COMPILING_MARGIN;
    return margin * vcl_rivals_seconds(fusing, plain) < vcl_rivals_seconds(best, plain) + pass
               ? fusing
               : best;
}

vcl_status vcl_products_choose(vcl_device *device, const char *blas, const vcl_task *task,
                               vcl_worker **worker) {
    if (vcl_product_is_plain(task))
        return choose_for_plain(device, blas, task, worker);
    vcl_task *plain = plain_copy(task);
    if (!plain)
        return VCL_MEMORY_ERROR;
    vcl_status status = choose_for_plain(device, blas, plain, worker);
    if (status == VCL_OK && *worker && device->index != 0 && !blas)
        *worker = weigh_fusion(*worker, task, plain);
    free(plain);
    return status;
}

double vcl_products_seconds(vcl_worker *worker, const vcl_task *task) {
    if (vcl_product_is_plain(task) && worker->supports(worker, task))
        return is_brief(worker->device, task) ? worker->estimate(worker, task)
                                              : vcl_rivals_seconds(worker, task);
    vcl_task *plain = vcl_product_is_plain(task) ? NULL : plain_copy(task);
    double seconds = plain ? vcl_products_seconds(worker, plain) : INFINITY;
    free(plain);
    return seconds;
}

vcl_status vcl_products_run(vcl_worker **chosen, const vcl_task *task, const vcl_memory *memory,
                            bool is_forced) {
    if (is_brief((*chosen)->device, task))
        return (*chosen)->run(*chosen, task, memory);
    vcl_worker *worker = *chosen = vcl_blas_within_limit(*chosen, task);
    vcl_rivals_invest(worker, task, is_forced);
    return vcl_product_is_plain(task) ? vcl_rivals_run(worker, task, memory)
                                      : worker->run(worker, task, memory);
}

static vcl_status refuse_unknown(const char *blas) {
    vcl_text known = {0};
    for (int i = 0; i < VCL_COUNT_OF(names); i++)
        vcl_text_append(&known, "'%s', ", names[i].name);
    vcl_status_describe("unknown BLAS '%s': use %sor the path of a CBLAS library", blas,
                        known.data ? known.data : "");
    vcl_text_free(&known);
    return VCL_VALUE_ERROR;
}

/* The fastest OpenCL device that is not in the set `tried`; NULL if there is none. */
static vcl_device *fastest_untried(uint32_t tried) {
    vcl_device *best = NULL;
    for (int number = 0; number < vcl_opencl_device_count(); number++) {
        vcl_device *device = vcl_opencl_device(number);
        if (!(tried >> device->index & 1U) &&
            (!best || device->speeds.additions32 > best->speeds.additions32))
            best = device;
    }
    return best;
}

static vcl_status find_on_any_device(const char *blas, vcl_worker **worker) {
    VCL_TRY(vcl_runtime_start_opencl());
    if (vcl_opencl_device_count() == 0)
        return vcl_fail(VCL_DEVICE_ERROR, "%s", vcl_opencl_absence());
    uint32_t tried = 0;
    for (vcl_device *device = NULL; (device = fastest_untried(tried));) {
        if (find(device, blas, worker) == VCL_OK)
            return VCL_OK;
        tried |= 1U << device->index;
    }
    return find(fastest_untried(0), blas, worker); /* For the likeliest device's reason. */
}

vcl_status vcl_products_home(const char *blas, vcl_device **device) {
    family kind = family_of(blas);
    if (kind == UNKNOWN)
        return refuse_unknown(blas);
    vcl_worker *worker = NULL;
    vcl_status status = kind == ON_DEVICE ? find_on_any_device(blas, &worker)
                                          : find(vcl_host_device(), blas, &worker);
    if (status != VCL_OK)
        return vcl_fail(status, "BLAS '%s' is not available: %s", blas, vcl_status_message());
    *device = worker ? worker->device : NULL;
    return VCL_OK;
}

int vcl_products_list(vcl_worker **workers, int capacity) {
    int count = 0;
    workers[count++] = vcl_blas_native();
    for (int i = 0; i < vcl_blas_count() && count < capacity; i++)
        workers[count++] = vcl_blas_worker(i);
    for (int number = 0; number < vcl_opencl_device_count(); number++) {
        vcl_device *device = vcl_opencl_device(number);
        for (int i = 0; i < vcl_products_count(device) && count < capacity; i++)
            workers[count++] = vcl_products_worker(device, i);
    }
    return count;
}
