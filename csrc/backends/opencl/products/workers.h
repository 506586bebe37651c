/* The three kinds of product worker, for products.c to list. */
#pragma once

#include "backends/opencl/context.h"

vcl_worker *vcl_gemm_worker(vcl_cl_device *device);

/* These load and test a library, and fail with the reason if it is absent or unfit. Calls must not
 * overlap. */
vcl_status vcl_clblast_worker(vcl_cl_device *device, vcl_worker **worker);
/* `package_folder` is where pip may have put NVIDIA's libraries. */
vcl_status vcl_cublas_worker(vcl_cl_device *device, const char *package_folder,
                             vcl_worker **worker);
