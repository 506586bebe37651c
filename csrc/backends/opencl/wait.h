/* Waiting for a device. Every wait tells the ledger how the work went. */
#pragma once

#include "backends/opencl/context.h"

/* The `finish` and `await` of vcl_device. */
vcl_status vcl_cl_wait_finish(vcl_device *device);
vcl_status vcl_cl_wait_await(vcl_device *device);

/* Waits for a command, unless the user interrupts, and releases its event. */
vcl_status vcl_cl_wait_for(vcl_cl_device *device, cl_event event);

/* For the result of some other call that waits. An error condemns the work that was queued. */
vcl_status vcl_cl_wait_check(const vcl_cl_device *device, cl_int error);

/* Says how to tell that the user has interrupted. Call it before the start, if at all. */
void vcl_cl_wait_heed(bool (*is_interrupted)(void));
