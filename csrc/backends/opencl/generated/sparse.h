/* A device's worker for the kind "sparse". */
#pragma once

#include "device/device.h"

void vcl_cl_sparse_register(vcl_device *device);
