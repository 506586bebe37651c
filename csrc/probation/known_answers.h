/* The test of one device: a task with known results, planned, written and run as any other is. */
#pragma once

#include "backends/opencl/api.h"
#include "backends/opencl/drivers/report.h"

/* Tells of each step. Returns PASSED, or FAILED or WRONG with the status message set. `is_salted`
 * changes the source. Nothing is released, since the process is about to end. */
vcl_cl_news vcl_known_answers_check(cl_platform_id platform, cl_device_id device, const char *name,
                                    bool is_salted);
