/* What the engine knows of this backend: how to start it, and then its devices and workers. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/opencl/cuda/api.h"
#include "backends/opencl/cuda/workers.h"
#include "backends/opencl/drivers/pocl.h"
#include "backends/opencl/fourier/worker.h"
#include "backends/opencl/generated/numerics.h"
#include "backends/opencl/generated/random.h"
#include "backends/opencl/generated/segments.h"
#include "backends/opencl/generated/sparse.h"
#include "backends/opencl/generated/tally.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/products/products.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"

/* OpenCL takes long to say that there is no GPU, and the kernel's device files say it at once. */
static bool has_gpu_files(void) {
    static const char *const paths[] = {"/dev/nvidiactl", "/dev/nvidia0", "/dev/dri",
                                        "/dev/kfd",       "/dev/dxg",     "/dev/accel",
                                        "/dev/mali0",     "/dev/nvmap",   "/dev/kgsl-3d0"};
    for (int i = 0; i < VCL_COUNT_OF(paths); i++)
        if (access(paths[i], F_OK) == 0)
            return true;
    return false;
}

static void describe_drivers(vcl_text *text) {
    static const char *const variables[] = {"OCL_ICD_VENDORS",      "OCL_ICD_FILENAMES",
                                            "OPENCL_VENDOR_PATH",   "CONDA_PREFIX",
                                            "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};
    struct stat vendors = {0};
    (void)stat("/etc/OpenCL/vendors", &vendors);
    vcl_text_append(text, "files %d\nvendors %lld\n", has_gpu_files(), (long long)vendors.st_mtime);
    for (int i = 0; i < VCL_COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        vcl_text_append(text, "%s %s\n", variables[i], value ? value : "unset");
    }
}

static bool has_set_aside(void) {
    const vcl_cl_driver *drivers;
    for (int i = vcl_opencl_drivers(&drivers); i-- > 0;)
        if (!vcl_cl_verdict_admits(drivers[i].finding.verdict) &&
            drivers[i].finding.verdict != VCL_CL_EMPTY)
            return true;
    return false;
}

/* PoCL takes seconds to pass probation, and `auto` wants only GPUs. */
static bool start(bool (*should_stop)(void), double *once_seconds) {
    bool is_started =
        vcl_opencl_is_started() ||
        vcl_opencl_start((vcl_cl_probation){.should_stop = should_stop, .spares_cpus = true});
    *once_seconds = vcl_opencl_probation_seconds();
    return is_started;
}

void vcl_opencl_register(const char *package_folder) {
    static const vcl_backend backend = {.prepare = vcl_cl_pocl_configure,
                                        .start = start,
                                        .is_started = vcl_opencl_is_started,
                                        .seems_to_have_gpu = has_gpu_files,
                                        .describe_drivers = describe_drivers,
                                        .has_set_aside = has_set_aside};
    vcl_cuda_package_folder = package_folder;
    vcl_registry_add_backend(&backend);
}

void vcl_opencl_register_device(vcl_device *device) {
    static const vcl_kind *const kinds[] = {NULL, &vcl_sort_kind, &vcl_argsort_kind,
                                            &vcl_nonzero_kind};
    static vcl_worker workers[VCL_MAX_DEVICES][VCL_COUNT_OF(kinds)];
    for (int i = 0; i < VCL_COUNT_OF(kinds); i++) {
        vcl_worker *worker = &workers[device->index][i];
        *worker = *vcl_opencl_worker(device);
        worker->kind = kinds[i];
        vcl_registry_add_worker(worker);
    }
    vcl_cl_tally_register(device);
    vcl_cl_segments_register(device);
    vcl_cl_random_register(device);
    vcl_cl_numerics_register(device);
    vcl_cl_sparse_register(device);
    vcl_cl_fourier_register(device);
    vcl_cl_products_register(vcl_cl_device_of(device));
    vcl_cublas_register(vcl_cl_device_of(device));
    vcl_cufft_register(vcl_cl_device_of(device));
    vcl_cusolver_register(vcl_cl_device_of(device));
    vcl_registry_add_device(device);
}
