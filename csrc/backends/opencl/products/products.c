#include "backends/opencl/products/products.h"

#include <stdio.h>
#include <string.h>

#include "backends/opencl/products/workers.h"

enum { CUBLAS, CLBLAST, LIBRARY_COUNT };

typedef struct {
    atomic_bool is_settled;
    vcl_worker *worker;
    char reason[512]; /* Why there is no worker. */
} attempt;

static const char *packages = "";
static attempt attempts[VCL_MAX_DEVICES][LIBRARY_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void vcl_products_start(const char *package_folder) {
    packages = package_folder;
}

static vcl_status load(vcl_cl_device *device, int library, vcl_worker **worker) {
    VCL_TRY(vcl_cl_context_open(device));
    attempt *tried = &attempts[vcl_cl_device_number(device)][library];
    vcl_status status = VCL_OK;
    if (!tried->is_settled) {
        pthread_mutex_lock(&lock);
        if (!tried->is_settled) {
            vcl_worker *made = NULL;
            status = library == CUBLAS ? vcl_cublas_worker(device, packages, &made)
                                       : vcl_clblast_worker(device, &made);
            tried->worker = status == VCL_OK ? made : NULL;
            (void)snprintf(tried->reason, sizeof tried->reason, "%s", vcl_status_message());
            tried->is_settled = status != VCL_MEMORY_ERROR;
        }
        pthread_mutex_unlock(&lock);
    }
    if (status == VCL_MEMORY_ERROR)
        return status;
    *worker = tried->worker;
    return *worker ? VCL_OK : vcl_fail(VCL_DEVICE_ERROR, "%s", tried->reason);
}

int vcl_products_count(vcl_device *device) {
    int count = 1;
    while (vcl_products_worker(device, count))
        count++;
    return count;
}

vcl_worker *vcl_products_worker(vcl_device *device, int number) {
    if (number == 0)
        return vcl_gemm_worker(vcl_cl_device_of(device));
    for (int library = 0; library < LIBRARY_COUNT; library++) {
        vcl_worker *worker = NULL;
        if (load(vcl_cl_device_of(device), library, &worker) == VCL_OK && --number == 0)
            return worker;
    }
    return NULL;
}

int vcl_products_loaded(vcl_device *device, vcl_worker **workers) {
    int count = 0;
    workers[count++] = vcl_products_worker(device, 0);
    for (int library = 0; library < LIBRARY_COUNT; library++) {
        const attempt *tried = &attempts[vcl_cl_device_number(vcl_cl_device_of(device))][library];
        if (tried->is_settled && tried->worker)
            workers[count++] = tried->worker;
    }
    return count;
}

vcl_status vcl_products_find(vcl_device *device, const char *name, vcl_worker **worker) {
    if (strcmp(name, "generated") != 0)
        return load(vcl_cl_device_of(device), strcmp(name, "cublas") == 0 ? CUBLAS : CLBLAST,
                    worker);
    *worker = vcl_products_worker(device, 0);
    return VCL_OK;
}
