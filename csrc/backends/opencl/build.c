#include "backends/opencl/build.h"

#include <stdlib.h>
#include <string.h>

#include "backends/opencl/parameters.h"
#include "base/alloc.h"
#include "base/store.h"
#include "base/threads.h"

enum {
    DEFAULT_CACHE_KIB = 256 << 10,
    COMPILER_MIB = 256, /* About twice what PoCL takes. */
};

typedef struct {
    const vcl_cl_device *device;
    cl_program program;
    const char *options;
    cl_int error;
} build_call;

static void *call_driver(void *argument) {
    build_call *call = argument;
    call->error =
        vcl_cl.BuildProgram(call->program, 1, &call->device->id, call->options, NULL, NULL);
    return NULL;
}

/* The driver's compiler runs on the caller's stack, and would overflow a small one. */
static cl_int build_program(const vcl_cl_device *device, cl_program program, const char *options) {
    build_call call = {device, program, options, CL_SUCCESS};
    return vcl_threads_call_with_room(call_driver, &call) ? call.error : CL_OUT_OF_HOST_MEMORY;
}

static vcl_status explain_failure(const vcl_cl_device *device, cl_program program) {
    size_t bytes = 0;
    vcl_cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = vcl_alloc_zeroed(bytes + 1);
    if (!log)
        return VCL_MEMORY_ERROR;
    vcl_cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    vcl_status_describe("%s (%s) could not compile a kernel:\n%s", device->base.id,
                        device->base.name, log);
    free(log);
    return VCL_COMPILE_ERROR;
}

static vcl_status compile(const vcl_cl_device *device, const char *source, const char *options,
                          cl_program *program) {
    cl_int error = CL_SUCCESS;
    *program = vcl_cl.CreateProgramWithSource(device->context, 1, &source, NULL, &error);
    VCL_TRY(vcl_cl_check(device, error, "create a program"));
    error = build_program(device, *program, options);
    if (error == CL_SUCCESS)
        return VCL_OK;
    vcl_status status = error == CL_BUILD_PROGRAM_FAILURE || error == CL_INVALID_BUILD_OPTIONS
                            ? explain_failure(device, *program)
                            : vcl_cl_check(device, error, "build a program");
    vcl_cl.ReleaseProgram(*program);
    return status;
}

static bool load_binary(const vcl_cl_device *device, const char *key, const char *options,
                        cl_program *program) {
    size_t bytes = 0;
    void *stored = vcl_store_read(VCL_STORE_KERNELS, key, &bytes);
    if (!stored)
        return false;
    const unsigned char *binary = stored;
    cl_int error = CL_SUCCESS;
    *program = vcl_cl.CreateProgramWithBinary(device->context, 1, &device->id, &bytes, &binary,
                                              NULL, &error);
    free(stored);
    if (error != CL_SUCCESS)
        return false;
    error = build_program(device, *program, options);
    if (error != CL_SUCCESS)
        vcl_cl.ReleaseProgram(*program);
    return error == CL_SUCCESS;
}

static void save_binary(cl_program program, const char *key, int64_t limit) {
    size_t bytes = 0;
    vcl_cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    void *binary = bytes ? vcl_alloc(bytes) : NULL;
    if (binary &&
        vcl_cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL) ==
            CL_SUCCESS &&
        vcl_store_write(VCL_STORE_KERNELS, key, binary, bytes) == VCL_OK)
        vcl_store_trim(VCL_STORE_KERNELS, limit);
    free(binary);
}

/* Zero if binaries are not to be kept. */
static int64_t cache_limit(vcl_cl_device *device, const char *source) {
    if (strstr(source, "#include")) /* The key would not cover the included text. */
        return 0;
    /* PoCL has a cache of its own, and compiles every kernel once more to give out a binary. */
    bool is_pocl = strstr(device->base.driver, "Portable Computing Language") != NULL;
    return INT64_C(1024) * vcl_cl_parameter(device, "cache.kib", is_pocl ? 0 : DEFAULT_CACHE_KIB);
}

static vcl_status load_or_compile(vcl_cl_device *device, const char *source, const char *options,
                                  cl_program *program, bool *compiled) {
    int64_t limit = cache_limit(device, source);
    vcl_text key = {0};
    vcl_text_append(&key, "%s\n%s\n%s\n%s", device->base.name, device->base.driver, options,
                    source);
    vcl_status status = vcl_text_status(&key);
    if (status == VCL_OK && !(limit > 0 && load_binary(device, key.data, options, program))) {
        *compiled = true;
        status = compile(device, source, options, program);
        if (status == VCL_OK && limit > 0)
            save_binary(*program, key.data, limit);
    }
    vcl_text_free(&key);
    return status;
}

vcl_status vcl_cl_build(vcl_cl_device *device, const char *source, const char *options,
                        cl_program *program, bool *compiled) {
    *compiled = false;
    VCL_TRY(vcl_cl_check_room(COMPILER_MIB, "compile a kernel"));
    vcl_text all = {0};
    /* Without -w, some compilers count their warnings on the process's standard error. */
    vcl_text_append(&all, "-w %s %s",
                    device->limits.rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "",
                    options ? options : "");
    vcl_status status = vcl_text_status(&all);
    if (status == VCL_OK)
        status = load_or_compile(device, source, all.data, program, compiled);
    vcl_text_free(&all);
    return status;
}
