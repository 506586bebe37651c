#include "backends/opencl/cuda/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numeric.h"

vcl_cuda_api vcl_cuda;
const char *vcl_cuda_package_folder = "";

enum { IN_DRIVER = -1 };

static const struct {
    int owner;
    const char *name;
    size_t offset;
} functions[] = {
#define DRIVER(name, parameters) {IN_DRIVER, #name, offsetof(vcl_cuda_api, name)},
#define LIBRARY(owner, name, parameters) {VCL_##owner, #name, offsetof(vcl_cuda_library, name)},
#include "backends/opencl/cuda/cuda.def"
};

/* Gives one of the addresses too. */
static vcl_status bind(void *handle, const char *file, int owner, void *table, void **address) {
    for (int i = 0; i < VCL_COUNT_OF(functions); i++) {
        if (functions[i].owner != owner)
            continue;
        if (!(*address = dlsym(handle, functions[i].name)))
            return vcl_fail(VCL_DEVICE_ERROR, "%s is too old: it has no %s", file,
                            functions[i].name);
        memcpy((char *)table + functions[i].offset, (const void *)address, sizeof *address);
    }
    return VCL_OK;
}

vcl_status vcl_cuda_load_driver(void) {
    static bool is_loaded;
    if (is_loaded)
        return VCL_OK;
    void *handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return vcl_fail(VCL_DEVICE_ERROR, "%s", dlerror());
    VCL_TRY(bind(handle, "libcuda.so.1", IN_DRIVER, &vcl_cuda, &(void *){NULL}));
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuInit(0), "start"));
    is_loaded = true;
    return VCL_OK;
}

/* pip's copy comes before the toolkit's, because PyTorch and JAX need theirs and would be given
 * whichever was loaded first. One that is loaded already comes before both. */
enum { LOADED, FROM_PIP, FROM_LOADER, FROM_TOOLKIT, PLACE_COUNT };
enum { CUDA_13, CUDA_12, RELEASE_COUNT };
enum { MOST_NEEDS = 4 };

typedef struct {
    const char *file, *pip_folder;
    /* What it depends on in pip's other folders, in order. Not every release knows where they are.
     */
    const char *needs[MOST_NEEDS];
} release;

static const struct {
    const char *package;
    release releases[RELEASE_COUNT];
} libraries[] = {
    [VCL_CUBLAS] = {"nvidia-cublas",
                    {{"libcublas.so.13", "cu13", {NULL}}, {"libcublas.so.12", "cublas", {NULL}}}},
    [VCL_CUFFT] = {"nvidia-cufft",
                   {{"libcufft.so.12", "cu13", {NULL}}, {"libcufft.so.11", "cufft", {NULL}}}},
    [VCL_CUSOLVER] = {"nvidia-cusolver",
                      {{"libcusolver.so.12", "cu13", {NULL}},
                       {"libcusolver.so.11",
                        "cusolver",
                        {"nvjitlink/lib/libnvJitLink.so.12", "cusparse/lib/libcusparse.so.12",
                         "cublas/lib/libcublasLt.so.12", "cublas/lib/libcublas.so.12"}}}},
};

static void open_needs(const release *wanted) {
    for (int i = 0; i < MOST_NEEDS && wanted->needs[i]; i++) {
        char path[PATH_MAX + 64];
        (void)snprintf(path, sizeof path, "%s/nvidia/%s", vcl_cuda_package_folder,
                       wanted->needs[i]);
        if (!dlopen(strrchr(path, '/') + 1, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD))
            (void)dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
}

/* Sets the status message if a file is there and cannot be loaded. */
static void *open_from(int place, const release *wanted) {
    const char *file = wanted->file, *home = getenv("CUDA_HOME");
    char path[PATH_MAX + 64];
    if (place == FROM_PIP)
        (void)snprintf(path, sizeof path, "%s/nvidia/%s/lib/%s", vcl_cuda_package_folder,
                       wanted->pip_folder, file);
    else if (place == FROM_TOOLKIT)
        (void)snprintf(path, sizeof path, "%s/lib64/%s", home ? home : "/usr/local/cuda", file);
    else
        (void)snprintf(path, sizeof path, "%s", file);
    bool is_there = strchr(path, '/') && access(path, F_OK) == 0;
    if (is_there && place == FROM_PIP)
        open_needs(wanted);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | (place == LOADED ? RTLD_NOLOAD : 0));
    if (is_there && !handle)
        vcl_status_describe("%s cannot be loaded: %s", path, dlerror());
    return handle;
}

static vcl_status adopt(void *handle, const char *file, vcl_cuda_name name,
                        vcl_cuda_library *library) {
    void *address = NULL;
    VCL_TRY(bind(handle, file, name, library, &address));
    Dl_info origin;
    if (!dladdr(address, &origin) || !realpath(origin.dli_fname, library->path))
        (void)snprintf(library->path, sizeof library->path, "%s", file);
    return VCL_OK;
}

vcl_status vcl_cuda_find(vcl_cuda_name name, vcl_cuda_library *library,
                         vcl_status (*start)(void *context), void *context) {
    const release *releases = libraries[name].releases;
    const char *package = libraries[name].package;
    bool is_tried[RELEASE_COUNT] = {false};
    vcl_status status = vcl_fail(VCL_DEVICE_ERROR, "%s and %s were not found; run `pip install %s`",
                                 releases[CUDA_13].file, releases[CUDA_12].file, package);
    for (int place = 0; place < PLACE_COUNT; place++) {
        for (int i = 0; i < RELEASE_COUNT; i++) {
            void *handle = is_tried[i] ? NULL : open_from(place, &releases[i]);
            if (!handle)
                continue;
            is_tried[i] = true;
            status = adopt(handle, releases[i].file, name, library);
            if (status == VCL_OK)
                status = start(context);
            if (status == VCL_OK || status == VCL_MEMORY_ERROR)
                return status;
            vcl_status_describe("%s: %s", releases[i].file, vcl_status_message());
            if (!is_tried[CUDA_12])
                vcl_status_describe("%s; an older driver or card needs `pip install %s-cu12`",
                                    vcl_status_message(), package);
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
