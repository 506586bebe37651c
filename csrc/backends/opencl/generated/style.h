/* The generator's tunable numbers: defaults from the device's properties, unless the tuner or a
 * test has set the parameter "<family>.<field>", such as "map.width". Two more serve tests:
 * "gpu_style" picks a GPU's kernels and defaults on any device, and "wide" 64-bit indices. */
#pragma once

#include "backends/opencl/generated/plan.h"

typedef enum {
    VCL_CL_FAMILY_MAP,       /* One axis. */
    VCL_CL_FAMILY_GRID,      /* A map of several axes. */
    VCL_CL_FAMILY_TRANSPOSE, /* One whose operands are dense along different axes. */
    VCL_CL_FAMILY_REDUCE,
    VCL_CL_FAMILY_ROWS, /* A reduction with resident rows. */
    VCL_CL_FAMILY_SCAN,
    VCL_CL_FAMILY_SORT,
    VCL_CL_FAMILY_COUNT,
} vcl_cl_family;

vcl_cl_family vcl_cl_family_of(const vcl_task *task, bool is_transposed);
/* Every number is in a range that the device can run. */
vcl_cl_style vcl_cl_style_of(const vcl_cl_device *device, vcl_cl_family family);
bool vcl_cl_style_forces_wide(const vcl_cl_device *device);
