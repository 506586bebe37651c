/* Queues kernels without waiting for them, unless the host has run far ahead of the device. */
#pragma once

#include "backends/opencl/program.h"

/* As for clSetKernelArg: a NULL value asks for that many bytes of local memory. */
typedef struct {
    size_t bytes;
    const void *value;
} vcl_cl_argument;

/* For a variable of the argument's own type; a buffer's is vcl_memory or cl_mem. */
#define VCL_CL_ARGUMENT(variable) ((vcl_cl_argument){sizeof(variable), &(variable)})

/* In work-items. `global` is a multiple of `local`, which the driver chooses if it is zero. PoCL
 * compiles a kernel again for each local size, so use few. */
typedef struct {
    int ndim;
    size_t global[3], local[3], offset[3];
    bool writes_only_scratch; /* So a later failure has harmed none of the task's buffers. */
} vcl_cl_range;

/* For a kernel that the caller made, on a device that is open. */
vcl_status vcl_cl_launch_kernel(vcl_cl_device *device, cl_kernel kernel, vcl_cl_range range,
                                const vcl_cl_argument *arguments, int argument_count);

/* The work-groups of one of our own kernels. */
typedef struct {
    int64_t groups;
    int group_size;
    double seconds; /* Roughly, for all of them. */
    bool writes_only_scratch;
} vcl_cl_grid;

/* Defines three macros for such a kernel. It takes LAUNCH_PARAMETERS last, uses GROUP_ID in place
 * of get_group_id(0), and ends with CHECK_LOOPS. */
void vcl_cl_launch_define(vcl_text *source, bool cuts_loops);
/* Runs the groups, in several launches if they are too many or would take too long for one. */
vcl_status vcl_cl_launch(vcl_cl_program *program, const char *kernel, vcl_cl_grid grid,
                         const vcl_cl_argument *arguments, int argument_count);

/* The time that the device's speeds give the task. */
double vcl_cl_launch_guess_seconds(const vcl_device *device, const vcl_task *task);
/* How many of `count` like units of work, which take `seconds` together, one launch may have. The
 * driver of a GPU that has a display ends a kernel after a second or more, and loses its work. */
int64_t vcl_cl_launch_share(const vcl_device *device, int64_t count, double seconds);
