#include "backends/opencl/api.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/numeric.h"

vcl_cl_api vcl_cl;

/* Never closed: drivers do not survive being unloaded. */
static void *loader;

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define CONSTANT(...)
#define FAILURE(...)
#define FUNCTION(result, name, parameters) {"cl" #name, offsetof(vcl_cl_api, name)},
#include "backends/opencl/api.def"
#undef FAILURE
#undef FUNCTION
};

void *vcl_cl_api_symbol(const char *name) {
    /* Tools such as Oclgrind preload their own OpenCL, which has to win over the loader's. */
    void *preloaded = dlsym(RTLD_DEFAULT, name);
    return preloaded || !loader ? preloaded : dlsym(loader, name);
}

void *vcl_cl_api_loader(void) {
    return loader;
}

const char *vcl_cl_api_loader_path(void) {
    struct link_map *object = NULL;
    return loader && dlinfo(loader, RTLD_DI_LINKMAP, (void *)&object) == 0 ? object->l_name : "";
}

vcl_status vcl_cl_api_load(const char *library) {
    loader = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!loader) /* Now, since looking for a symbol clears the linker's message. */
        vcl_status_describe("the OpenCL loader cannot be opened (%s); on Debian and Ubuntu it is "
                            "in the package ocl-icd-libopencl1",
                            dlerror());
    if (!loader && !vcl_cl_api_symbol("clGetPlatformIDs"))
        return VCL_DEVICE_ERROR;
    for (int i = 0; i < VCL_COUNT_OF(functions); i++) {
        void *address = vcl_cl_api_symbol(functions[i].name);
        if (!address)
            return vcl_fail(VCL_DEVICE_ERROR, "the OpenCL loader lacks %s; OpenCL 1.2 is needed",
                            functions[i].name);
        memcpy((char *)&vcl_cl + functions[i].offset, (const void *)&address, sizeof address);
    }
    return VCL_OK;
}

const char *vcl_cl_api_error_name(cl_int error) {
    switch (error) {
#define FAILURE(name, value)                                                                       \
    case name:                                                                                     \
        return #name;
#define FUNCTION(...)
#include "backends/opencl/api.def"
    default: return "an OpenCL error";
    }
}
