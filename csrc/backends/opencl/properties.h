/* What a driver says about a device, and our first guesses at its speed. */
#pragma once

#include "backends/opencl/context.h"

/* Fills in everything that follows from `platform` and `id`. False if its names cannot be read. */
bool vcl_cl_properties_read(vcl_cl_device *device);
