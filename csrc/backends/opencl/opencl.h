/* The OpenCL backend: devices found through the ICD loader, and kernels generated from tasks.
 * Nothing touches a driver before vcl_opencl_start. */
#pragma once

#include "device/device.h"

/* Opens the loader and lists the devices. Only the first call works; others wait for it. Having no
 * device is no failure. */
void vcl_opencl_start(void);
/* Whether vcl_opencl_start has finished. Never waits. */
bool vcl_opencl_is_started(void);

/* Zero before the start, and in a child forked after it. */
int vcl_opencl_device_count(void);
vcl_device *vcl_opencl_device(int number);
/* Why there are no devices, and what to do about it. */
const char *vcl_opencl_absence(void);

/* The worker "generated" of a device, for every kind of task but products. */
vcl_worker *vcl_opencl_worker(vcl_device *device);

/* Drains the queues and turns every later release into a no-op: drivers crash when they are
 * called while the process exits. */
void vcl_opencl_stop(void);
