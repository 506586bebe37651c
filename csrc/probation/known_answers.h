/* The test of one device: a kernel that uses what ours rely on, and whose results are known. */
#pragma once

#include "backends/opencl/api.h"
#include "backends/opencl/drivers/report.h"

/* Tells of each step. Returns PASSED, or FAILED or WRONG with the status message set. `salt` goes
 * into the source. Nothing is released, since the process is about to end. */
vcl_cl_news vcl_known_answers_check(cl_platform_id platform, cl_device_id device, const char *name,
                                    const char *salt);
