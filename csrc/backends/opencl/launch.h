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

static inline vcl_cl_range vcl_cl_range_of_groups(int64_t groups, int group_size) {
    return (vcl_cl_range){
        .ndim = 1, .global = {(size_t)(groups * group_size)}, .local = {(size_t)group_size}};
}

vcl_status vcl_cl_launch(vcl_cl_program *program, const char *kernel, vcl_cl_range range,
                         const vcl_cl_argument *arguments, int argument_count);
/* The same for a kernel that the caller made, on a device that is open. */
vcl_status vcl_cl_launch_kernel(vcl_cl_device *device, cl_kernel kernel, vcl_cl_range range,
                                const vcl_cl_argument *arguments, int argument_count);
