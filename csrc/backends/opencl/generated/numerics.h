/* A device's workers for the kinds of ir/kinds/numerics.h. */
#pragma once

#include "device/device.h"

void vcl_cl_numerics_register(vcl_device *device);
