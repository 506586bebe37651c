/* Libraries that an OpenCL device may have. Each is tried once, and never unloaded. */
#pragma once

#include "backends/opencl/context.h"
#include "device/registry.h"

typedef struct {
    vcl_library base;
    /* Loads and tests it, and registers its worker; or fails with the reason that it is absent or
     * unfit. Calls do not overlap, and only a lack of memory leads to another. */
    vcl_status (*start)(vcl_cl_device *device);

    atomic_bool is_settled;
    char reason[512]; /* Why it is absent. */
} vcl_cl_optional;

/* The name, kind, costs and `start` are set. On a CPU it will be loaded only by name. */
void vcl_cl_optional_register(vcl_cl_optional *library, vcl_cl_device *device);
