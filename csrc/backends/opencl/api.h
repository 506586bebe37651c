/* Our own declarations of OpenCL, filled in from the ICD loader at run time, so that building
 * needs no OpenCL headers and running needs no driver. `vcl_cl.Finish(queue)` is clFinish. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
// NOLINTBEGIN(bugprone-reserved-identifier): the tags are the standard's.
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef struct _cl_sampler *cl_sampler;
// NOLINTEND(bugprone-reserved-identifier)

typedef struct {
    cl_uint image_channel_order, image_channel_data_type;
} cl_image_format;

typedef struct {
    cl_uint image_type;
    size_t image_width, image_height, image_depth, image_array_size;
    size_t image_row_pitch, image_slice_pitch;
    cl_uint num_mip_levels, num_samples;
    cl_mem buffer;
} cl_image_desc;

enum {
#define CONSTANT(name, value) name = (value),
#define FAILURE(name, value) name = (value),
#define FUNCTION(...)
#include "backends/opencl/api.def"
#undef CONSTANT
#undef FAILURE
#undef FUNCTION
};

typedef struct {
#define CONSTANT(...)
#define FAILURE(...)
#define FUNCTION(result, name, parameters) result(*name) parameters; // NOLINT(*-macro-parentheses)
#include "backends/opencl/api.def"
#undef CONSTANT
#undef FAILURE
#undef FUNCTION
} vcl_cl_api;

extern vcl_cl_api vcl_cl;

#define VCL_CL_LOADER "libOpenCL.so.1"

/* Opens the loader and fills `vcl_cl`. That loads no driver yet; see drivers/driver.h. */
vcl_status vcl_cl_api_load(const char *library);
/* Its handle of dlopen and its file. NULL and empty if there is only a preloaded OpenCL. */
void *vcl_cl_api_loader(void);
const char *vcl_cl_api_loader_path(void);
/* Any other function of the loader, or NULL. */
void *vcl_cl_api_symbol(const char *name);
/* "CL_OUT_OF_RESOURCES" and the like. */
const char *vcl_cl_api_error_name(cl_int error);
