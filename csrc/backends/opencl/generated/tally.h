/* A device's worker for tallies that count. Floating sums by atomics would not repeat their bits,
 * so those are the host's. */
#pragma once

#include "device/device.h"

void vcl_cl_tally_register(vcl_device *device);
