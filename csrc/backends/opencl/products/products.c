#include "backends/opencl/products/products.h"

#include <stdio.h>

#include "backends/opencl/products/workers.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"

enum { CLBLAST, CUBLAS, LIBRARY_COUNT };

typedef struct {
    vcl_library base;
    atomic_bool is_settled;
    vcl_worker *worker;
    char reason[512]; /* Why there is no worker. */
} attempt;

static const char *packages;
static attempt attempts[VCL_MAX_DEVICES][LIBRARY_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static vcl_status try_once(attempt *tried, vcl_cl_device *device) {
    vcl_worker *made = NULL;
    vcl_status status = tried == &attempts[device->base.index][CUBLAS]
                            ? vcl_cublas_worker(device, packages, &made)
                            : vcl_clblast_worker(device, &made);
    if (status == VCL_OK)
        vcl_registry_add_worker(tried->worker = made);
    (void)snprintf(tried->reason, sizeof tried->reason, "%s", vcl_status_message());
    tried->is_settled = status != VCL_MEMORY_ERROR;
    return status;
}

static vcl_status load(vcl_library *library) {
    attempt *tried = (attempt *)library;
    vcl_cl_device *device = vcl_cl_device_of(library->device);
    VCL_TRY(vcl_cl_context_open(device));
    if (!tried->is_settled) {
        pthread_mutex_lock(&lock);
        vcl_status status = tried->is_settled ? VCL_OK : try_once(tried, device);
        pthread_mutex_unlock(&lock);
        if (status == VCL_MEMORY_ERROR)
            return status;
    }
    return tried->worker ? VCL_OK : vcl_fail(VCL_DEVICE_ERROR, "%s", tried->reason);
}

/* CLBlast compiles its kernels as it loads, and seldom beats ours. */
void vcl_cl_products_register(vcl_cl_device *device, const char *package_folder) {
    static const vcl_library libraries[] = {
        [CLBLAST] = {"clblast", .load_seconds = 6, .speed_up = 1},
        [CUBLAS] = {"cublas", .load_seconds = 0.35, .speed_up = 1.5},
    };
    packages = package_folder;
    vcl_registry_add_worker(vcl_gemm_worker(device));
    for (int i = 0; i < LIBRARY_COUNT; i++) {
        vcl_library *library = &attempts[device->base.index][i].base;
        *library = libraries[i];
        library->device = &device->base;
        library->kind = &vcl_matmul_kind;
        library->load = load;
        library->speed_up *= device->base.kind == VCL_DEVICE_GPU;
        vcl_registry_add_library(library);
    }
}
