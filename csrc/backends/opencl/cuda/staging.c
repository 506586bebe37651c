#include "backends/opencl/cuda/staging.h"

#include "backends/opencl/launch.h"
#include "base/numeric.h"

static const char header_source[] = {
#include "embedded/staging.h.inc"
};
static const char kernel_source[] = {
#include "embedded/staging.cl.inc"
};

/* There are few lines to measure, and small groups spread them over the device. */
enum { STAGING_GROUP = 256, MEASURING_GROUP = 32 };

static void write_source(const void *context, vcl_text *out) {
    bool is_wide = *(const vcl_dtype *)context == VCL_FLOAT64;
    if (is_wide)
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, false);
    vcl_text_append(out, "#define R %s\n#define int64_t long\n%s%s", is_wide ? "double" : "float",
                    header_source, kernel_source);
}

static vcl_status launch(vcl_cl_device *device, vcl_dtype real, const char *kernel, int64_t items,
                         int group, const vcl_cl_argument arguments[4]) {
    const char key[] = {'s', 't', 'a', 'g', 'e', (char)real};
    vcl_cl_source source = {key, sizeof key, write_source, .context = &real};
    vcl_cl_program *program;
    VCL_TRY(vcl_cl_program_get(device, &source, &program, NULL));
    group = (int)vcl_min(group, device->limits.group_size);
    vcl_cl_grid grid = {.groups = vcl_ceil_div(items, group), .group_size = group};
    vcl_status status = vcl_cl_launch(program, kernel, grid, arguments, 4);
    vcl_cl_program_release(program);
    return status;
}

vcl_status vcl_cuda_stage(vcl_cl_device *device, vcl_dtype real, vcl_memory from, vcl_memory to,
                          staging how, double scale) {
    float narrow = (float)scale;
    const vcl_cl_argument arguments[] = {
        VCL_CL_ARGUMENT(from), VCL_CL_ARGUMENT(to), VCL_CL_ARGUMENT(how),
        real == VCL_FLOAT64 ? VCL_CL_ARGUMENT(scale) : VCL_CL_ARGUMENT(narrow)};
    int64_t items = how.shape[0] * how.shape[1] * how.shape[2];
    return launch(device, real, "stage", items, STAGING_GROUP, arguments);
}

vcl_status vcl_cuda_measure(vcl_cl_device *device, vcl_memory from, vcl_memory to, int64_t lines,
                            int64_t length) {
    const vcl_cl_argument arguments[] = {VCL_CL_ARGUMENT(from), VCL_CL_ARGUMENT(to),
                                         VCL_CL_ARGUMENT(lines), VCL_CL_ARGUMENT(length)};
    return launch(device, VCL_FLOAT64, "measure", lines, MEASURING_GROUP, arguments);
}
