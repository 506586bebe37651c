/* The worker for the kind of ir/kinds/random.h, by the kernels of kernels/random.cl. */
#pragma once

#include "device/device.h"

void vcl_cl_random_register(vcl_device *device);
