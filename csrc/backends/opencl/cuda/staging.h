/* Queues the kernels of kernels/staging.cl. `real` is the precision. */
#pragma once

#include "backends/opencl/context.h"
#include "kernels/staging.h"

vcl_status vcl_cuda_stage(vcl_cl_device *device, vcl_dtype real, vcl_memory from, vcl_memory to,
                          staging how, double scale);
/* Of float64. */
vcl_status vcl_cuda_measure(vcl_cl_device *device, vcl_memory from, vcl_memory to, int64_t lines,
                            int64_t length);
