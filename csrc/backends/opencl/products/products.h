/* Matrix products on an OpenCL device: our own kernels, CLBlast and cuBLAS.
 *
 * A library becomes a worker only after it has passed a self-test, and is never unloaded. */
#pragma once

#include "device/device.h"

/* Loads and tests the libraries on its first call for a device. At least 1. */
int vcl_products_count(vcl_device *device);
/* Number 0 is "generated", which loads nothing. */
vcl_worker *vcl_products_worker(vcl_device *device, int number);
