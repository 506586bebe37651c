/* The workers for the kinds `segments` and `place`, by the kernels of kernels/segments.cl. */
#pragma once

#include "device/device.h"

void vcl_cl_segments_register(vcl_device *device);
