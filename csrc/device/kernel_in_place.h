/* Running a user's kernel on host memory, on the host or on a device that shares its memory. */
#pragma once

#include "device/kernel.h"

/* Runs a call whose arguments' `memory` are host addresses, and waits for it. Those that the kernel
 * cannot use where they are get a copy. Call it without the lock. */
vcl_status vcl_kernel_run_in_place(const vcl_kernel *kernel, vcl_call *call);
