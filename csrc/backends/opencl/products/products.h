/* Matrix products on an OpenCL device: our own kernels, CLBlast and cuBLAS.
 *
 * A library becomes a worker only after it has passed a self-test, and is never unloaded. */
#pragma once

#include "backends/opencl/context.h"

/* Registers our own worker and the libraries, and loads nothing. `package_folder` is where pip
 * installs packages, and lasts. A library that is absent or unfit fails to load, with
 * VCL_DEVICE_ERROR and the reason. */
void vcl_cl_products_register(vcl_cl_device *device, const char *package_folder);
