/* Tables of the roots of unity, exp(-2 pi i k / order), which the host computes and a device keeps.
 *
 * A table begins with the first VCL_CL_FINE_ROOTS roots. If there are more, those at multiples of
 * that number follow, and any root is a product of two. If not, and the order is smooth, what
 * follows is a uint for each frequency: where the stages of a transform in place leave it. */
#pragma once

#include "backends/opencl/context.h"

enum { VCL_CL_FINE_ROOTS = 4096 };

typedef struct vcl_cl_roots vcl_cl_roots;

/* Gives a reference. `real` is the precision. */
vcl_status vcl_cl_roots_get(vcl_cl_device *device, int64_t order, vcl_dtype real,
                            vcl_cl_roots **roots);
vcl_memory vcl_cl_roots_memory(const vcl_cl_roots *roots);
/* Queued kernels keep running. NULL is ignored. */
void vcl_cl_roots_release(vcl_cl_roots *roots);
