/* The OpenCL backend: the devices of the drivers that pass probation, and kernels generated from
 * tasks. Nothing touches a driver before vcl_opencl_start. */
#pragma once

#include "backends/opencl/drivers/probation.h"
#include "device/device.h"

/* `package_folder` is where pip installs packages, and lasts. Each device registers as it is found.
 */
void vcl_opencl_register(const char *package_folder);
void vcl_opencl_register_device(vcl_device *device);

/* Puts the drivers on probation, loads those that pass, and lists their devices. Only the first
 * call works; others wait for it. Having no device is no failure. False if it was told to stop,
 * which leaves the work to the next call. One that spares CPU drivers is incomplete: a later one
 * adds their devices, at the end of the list. */
bool vcl_opencl_start(vcl_cl_probation how);
/* Whether a start has finished, and whether it left no driver unjudged. Neither waits. */
bool vcl_opencl_is_started(void);
bool vcl_opencl_is_complete(void);
/* The part of the start that went on probation, which later processes are spared. */
double vcl_opencl_probation_seconds(void);

/* Zero before the start, and in a child forked after it. */
int vcl_opencl_device_count(void);
vcl_device *vcl_opencl_device(int number);
/* Why there are no devices, and what to do about it. */
const char *vcl_opencl_absence(void);
/* A clause for each driver that gave no device, with its reason. Each begins with "; ". */
const char *vcl_opencl_unused_drivers(void);
/* Every registered driver; returns their number. */
int vcl_opencl_drivers(const vcl_cl_driver **list);

/* The worker "generated" of a device, for every task but products. */
vcl_worker *vcl_opencl_worker(vcl_device *device);

/* Turns every later release into a no-op, and every use into an error: drivers crash when they are
 * called, or still at work, while the C library runs its exit handlers. */
void vcl_opencl_stop(bool drains);
