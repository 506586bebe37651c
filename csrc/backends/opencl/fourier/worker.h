/* Fourier transforms of any length on any OpenCL device, by the kernels in kernels/fourier*.cl. */
#pragma once

#include "device/device.h"

void vcl_cl_fourier_register(vcl_device *device);
