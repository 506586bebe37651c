/* Matrix products on an OpenCL device: our own kernels, CLBlast and cuBLAS.
 *
 * A library becomes a worker only after it has passed a self-test, and is never unloaded. Every
 * function here may be called from any thread. */
#pragma once

#include "device/device.h"

/* Remembers where pip installs packages, which must outlive every later call. Loads nothing. */
void vcl_products_start(const char *package_folder);

/* Loads and tests the libraries on its first call for a device. At least 1. */
int vcl_products_count(vcl_device *device);
/* Number 0 is "generated", which loads nothing. */
vcl_worker *vcl_products_worker(vcl_device *device, int number);
/* Lists those that are loaded already, of which there are at most 3, and returns their number. */
int vcl_products_loaded(vcl_device *device, vcl_worker **workers);

/* Loads only "generated", "clblast" or "cublas". If it is absent or unfit, fails with
 * VCL_DEVICE_ERROR and the reason. */
vcl_status vcl_products_find(vcl_device *device, const char *name, vcl_worker **worker);
