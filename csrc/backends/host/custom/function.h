/* A user's C function as a kernel: it runs over sub-ranges on the thread pool. */
#pragma once

#include "device/kernel.h"

/* Calls the user's function. Each of `arguments` is an array's address, or that of a value. */
typedef void (*vcl_host_entry)(int64_t begin, int64_t end, const void *const *arguments);

/* Completes a copy of `described`, which has its name, parameters and flags. */
vcl_status vcl_host_function_new(const vcl_kernel *described, vcl_host_entry entry,
                                 vcl_kernel **kernel);
