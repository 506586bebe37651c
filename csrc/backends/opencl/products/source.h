/* The source of a product's kernels: definitions, the epilogue, and the text of kernels/. */
#pragma once

#include "backends/opencl/products/plan.h"

/* The most scalars that an epilogue may use. With the most extras, they fit in 1024 bytes. */
enum { VCL_GEMM_MAX_SCALARS = 16 };

/* After their common parameters the kernels take the output's buffer and place; then, in the order
 * of the steps, a buffer and place for a LOAD, a place for an INDEX, and a value for a SCALAR. */
void vcl_gemm_write_source(const vcl_cl_device *device, const vcl_task *task,
                           const vcl_gemm_kernel *kernel, vcl_text *out);
