/* The worker "generated": plans a task, finds or writes its kernel, and launches it. */
#pragma once

#include "device/device.h"

vcl_worker vcl_cl_worker_for(vcl_device *device);
