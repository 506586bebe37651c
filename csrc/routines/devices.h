/* The backends, and the devices and workers that a user's names stand for. */
#pragma once

#include "device/hooks.h"

/* Call once, before anything else in the engine. */
void vcl_devices_begin(const vcl_embedding *hooks, const char *numpy_extension_path);

/* Starts OpenCL, without holding the lock meanwhile. Only Ctrl-C makes it fail. If it `is_afresh`,
 * drivers go on probation whatever the cache says of them. */
vcl_status vcl_devices_start(bool is_afresh);
/* NULL for "auto". */
vcl_status vcl_devices_find(const char *name, vcl_device **device);

/* The worker for products that has this name, on the fastest device that has one, or that comes
 * from the library at this path. Fails with VCL_VALUE_ERROR for an unknown name, and with
 * VCL_DEVICE_ERROR and the reason for a worker that is absent or unfit. */
vcl_status vcl_devices_find_blas(const char *name, vcl_worker **worker);
/* The same for a device's library of any kind, such as "cufft". */
vcl_status vcl_devices_find_library(const char *name, vcl_worker **worker);
/* Loads every device's libraries for products. Call it without the lock. */
void vcl_devices_load_libraries(void);
