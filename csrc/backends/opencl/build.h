/* From source text to a built cl_program, by way of the disk cache. */
#pragma once

#include "backends/opencl/context.h"

/* Adds the options that keep arithmetic exact to `options`, which may be NULL. `*compiled` says
 * whether the disk cache missed. The caller owns the program. */
vcl_status vcl_cl_build(vcl_cl_device *device, const char *source, const char *options,
                        cl_program *program, bool *compiled);
