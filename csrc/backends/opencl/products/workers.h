/* The two kinds of product worker, for products.c to list. */
#pragma once

#include "backends/opencl/context.h"

vcl_worker *vcl_gemm_worker(vcl_cl_device *device);

/* Loads and tests the library, and fails with the reason if it is absent or unfit. Calls must not
 * overlap. */
vcl_status vcl_clblast_worker(vcl_cl_device *device, vcl_worker **worker);
