/* Matrix products on any OpenCL device: our own kernels, and CLBlast. */
#pragma once

#include "backends/opencl/context.h"

/* Registers our own worker and the library, and loads nothing. */
void vcl_cl_products_register(vcl_cl_device *device);
