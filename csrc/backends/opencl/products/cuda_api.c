#include "backends/opencl/products/cuda_api.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numeric.h"

vcl_cuda_api vcl_cuda;

#define CONSTANT(...)
#define BIND(name, parameters)                                                                     \
    vcl_cuda.name = (unsigned(*) parameters)dlsym(handle, #name); /* NOLINT(*-parentheses) */      \
    if (!vcl_cuda.name)                                                                            \
        return vcl_fail(VCL_DEVICE_ERROR, "%s is too old: it has no " #name, file);

static vcl_status bind_driver(void *handle, const char *file) {
#define DRIVER BIND
#define CUBLAS(...)
#include "backends/opencl/products/cuda.def"
#undef DRIVER
#undef CUBLAS
    return VCL_OK;
}

static vcl_status bind_cublas(void *handle, const char *file) {
#define DRIVER(...)
#define CUBLAS BIND
#include "backends/opencl/products/cuda.def"
#undef DRIVER
#undef CUBLAS
    return VCL_OK;
}

vcl_status vcl_cuda_load_driver(void) {
    static bool is_loaded;
    if (is_loaded)
        return VCL_OK;
    void *handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return vcl_fail(VCL_DEVICE_ERROR, "%s", dlerror());
    VCL_TRY(bind_driver(handle, "libcuda.so.1"));
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuInit(0), "start"));
    is_loaded = true;
    return VCL_OK;
}

/* pip's copy comes before the toolkit's, because PyTorch and JAX need theirs and would be given
 * whichever was loaded first. One that is loaded already comes before both. */
static void *open_cublas(const char *package_folder) {
    static const char *const files[] = {"libcublas.so.13", "libcublas.so.12"};
    static const char *const pip_folders[] = {"nvidia/cu13/lib", "nvidia/cublas/lib"};
    const char *home = getenv("CUDA_HOME");
    void *handle = NULL;
    for (int place = 0; place < 4; place++) {
        for (int i = 0; i < VCL_COUNT_OF(files) && !handle; i++) {
            char path[PATH_MAX + 64];
            if (place == 1)
                (void)snprintf(path, sizeof path, "%s/%s/%s", package_folder, pip_folders[i],
                               files[i]);
            else if (place == 3)
                (void)snprintf(path, sizeof path, "%s/lib64/%s", home ? home : "/usr/local/cuda",
                               files[i]);
            else
                (void)snprintf(path, sizeof path, "%s", files[i]);
            handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | (place == 0 ? RTLD_NOLOAD : 0));
        }
    }
    return handle;
}

vcl_status vcl_cuda_load_cublas(const char *package_folder, const char **path) {
    static char found[PATH_MAX];
    *path = found;
    if (found[0])
        return VCL_OK;
    void *handle = open_cublas(package_folder);
    if (!handle)
        return vcl_fail(VCL_DEVICE_ERROR, "libcublas.so.13 and libcublas.so.12 were not found; "
                                          "run `pip install nvidia-cublas`");
    VCL_TRY(bind_cublas(handle, "cuBLAS"));
    Dl_info origin;
    if (!dladdr((void *)vcl_cuda.cublasCreate_v2, &origin) || !realpath(origin.dli_fname, found))
        (void)snprintf(found, sizeof found, "libcublas.so");
    return VCL_OK;
}

vcl_status vcl_cuda_check(unsigned error, const char *action) {
    if (error == 0)
        return VCL_OK;
    return vcl_fail(error == CUDA_ERROR_OUT_OF_MEMORY ? VCL_MEMORY_ERROR : VCL_DEVICE_ERROR,
                    "CUDA could not %s: error %u", action, error);
}
