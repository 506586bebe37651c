/* Joins an OpenCL device to the modules that give it memory, transfers, waits and kernels. */
#pragma once

#include "backends/opencl/context.h"

/* Makes a device whose properties have been read "opencl:<number>". It must not move afterwards. */
void vcl_cl_device_connect(vcl_cl_device *device, int number);
