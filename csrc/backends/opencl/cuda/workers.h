/* NVIDIA's libraries as workers of an OpenCL device. These register them, and load nothing. */
#pragma once

#include "backends/opencl/context.h"

void vcl_cublas_register(vcl_cl_device *device);
void vcl_cufft_register(vcl_cl_device *device);
void vcl_cusolver_register(vcl_cl_device *device);
