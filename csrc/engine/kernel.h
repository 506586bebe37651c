/* Running a user's kernel on arrays, in order with pending work. This releases the lock. */
#pragma once

#include "device/kernel.h"
#include "graph/array.h"

/* `arrays` has an entry for each parameter: NULL, or a contiguous array with a base that is not
 * empty. One that is written overlaps no other, unless that is the same view and written too.
 * `is_forced` says that the user chose the device. The device may still be at work on return. */
vcl_status vcl_kernel_run(vcl_kernel *kernel, vcl_call *call, const vcl_array *const *arrays,
                          bool is_forced);
