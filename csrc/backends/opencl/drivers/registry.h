/* Lists the drivers that the system's loader would open, without opening any. */
#pragma once

#include "backends/opencl/drivers/driver.h"

/* Needs vcl_cl_api_load. Returns their number. One whose file is missing has that as its finding;
 * the rest are unjudged. */
int vcl_cl_registry_read(vcl_cl_driver drivers[VCL_CL_MAX_DRIVERS]);
