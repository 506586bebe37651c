/* Opens one driver, and no other. The probation program does so in the same way as we do. */
#pragma once

#include "backends/opencl/api.h"

enum { VCL_CL_MAX_PLATFORMS = 8, VCL_CL_MAX_LISTED = 32 };

typedef struct {
    int count;
    cl_platform_id platforms[VCL_CL_MAX_LISTED];
    cl_device_id devices[VCL_CL_MAX_LISTED];
} vcl_cl_listing;

/* Needs vcl_cl_api_load. Gives a handle of dlopen, which is never closed. */
vcl_status vcl_cl_platforms_open(const char *library, void **driver);
/* Its devices that are available and have a compiler. A NULL `driver` is the whole of OpenCL.
 * `beware`, unless NULL, is called before each call in which a driver may set itself up. */
vcl_status vcl_cl_platforms_list(void *driver, void (*beware)(void), vcl_cl_listing *listing);
/* The reason to give for a driver that lists none. */
const char *vcl_cl_platforms_explain_none(const char *library);
