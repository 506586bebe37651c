#include "backends/opencl/products/cuda_api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numeric.h"

vcl_cuda_api vcl_cuda;

#define CONSTANT(...)
#define BIND(name, parameters)                                                                     \
    api->name = (unsigned(*) parameters)dlsym(handle, #name); /* NOLINT(*-parentheses) */          \
    if (!api->name)                                                                                \
        return vcl_fail(VCL_DEVICE_ERROR, "%s is too old: it has no " #name, file);

static vcl_status bind_driver(void *handle, const char *file, vcl_cuda_api *api) {
#define DRIVER BIND
#define CUBLAS(...)
#include "backends/opencl/products/cuda.def"
#undef DRIVER
#undef CUBLAS
    return VCL_OK;
}

static vcl_status bind_cublas(void *handle, const char *file, vcl_cublas_api *api) {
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
    VCL_TRY(bind_driver(handle, "libcuda.so.1", &vcl_cuda));
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuInit(0), "start"));
    is_loaded = true;
    return VCL_OK;
}

/* pip's copy comes before the toolkit's, because PyTorch and JAX need theirs and would be given
 * whichever was loaded first. One that is loaded already comes before both. */
enum { LOADED, FROM_PIP, FROM_LOADER, FROM_TOOLKIT, PLACE_COUNT };

static const struct {
    const char *file, *pip_folder;
} releases[] = {{"libcublas.so.13", "nvidia/cu13/lib"}, {"libcublas.so.12", "nvidia/cublas/lib"}};

static void *open_cublas(const char *package_folder, int place, int release) {
    const char *file = releases[release].file, *home = getenv("CUDA_HOME");
    char path[PATH_MAX + 64];
    if (place == FROM_PIP)
        (void)snprintf(path, sizeof path, "%s/%s/%s", package_folder, releases[release].pip_folder,
                       file);
    else if (place == FROM_TOOLKIT)
        (void)snprintf(path, sizeof path, "%s/lib64/%s", home ? home : "/usr/local/cuda", file);
    else
        (void)snprintf(path, sizeof path, "%s", file);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL | (place == LOADED ? RTLD_NOLOAD : 0));
}

static vcl_status adopt_cublas(void *handle, const char *file, vcl_cublas_api *cublas) {
    VCL_TRY(bind_cublas(handle, file, cublas));
    Dl_info origin;
    if (!dladdr((void *)cublas->cublasCreate_v2, &origin) ||
        !realpath(origin.dli_fname, cublas->path))
        (void)snprintf(cublas->path, sizeof cublas->path, "%s", file);
    return VCL_OK;
}

vcl_status vcl_cuda_find_cublas(const char *package_folder, vcl_cublas_api *cublas,
                                vcl_status (*start)(void *context), void *context) {
    bool is_tried[VCL_COUNT_OF(releases)] = {false};
    vcl_status status = vcl_fail(VCL_DEVICE_ERROR, "libcublas.so.13 and libcublas.so.12 were not "
                                                   "found; run `pip install nvidia-cublas`");
    for (int place = 0; place < PLACE_COUNT; place++) {
        for (int i = 0; i < VCL_COUNT_OF(releases); i++) {
            void *handle = is_tried[i] ? NULL : open_cublas(package_folder, place, i);
            if (!handle)
                continue;
            is_tried[i] = true;
            status = adopt_cublas(handle, releases[i].file, cublas);
            if (status == VCL_OK)
                status = start(context);
            if (status == VCL_OK || status == VCL_MEMORY_ERROR)
                return status;
            vcl_status_describe("%s: %s%s", releases[i].file, vcl_status_message(),
                                is_tried[1] ? ""
                                            : "; an older driver or card needs `pip install "
                                              "nvidia-cublas-cu12`");
        }
    }
    return status;
}

vcl_status vcl_cuda_check(unsigned error, const char *action) {
    if (error == 0)
        return VCL_OK;
    return vcl_fail(error == CUDA_ERROR_OUT_OF_MEMORY ? VCL_MEMORY_ERROR : VCL_DEVICE_ERROR,
                    "CUDA could not %s: error %u", action, error);
}
