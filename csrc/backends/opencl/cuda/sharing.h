/* OpenCL buffers that CUDA can address too, so that its libraries work on arrays where they lie.
 *
 * OpenCL can import memory but not export it, so on an NVIDIA device the large buffers come from
 * the CUDA driver from the start. No vendor promises that this works: a device does it only after
 * a test, and falls back to ordinary buffers. The parameter "cuda.share" turns it off. */
#pragma once

#include "backends/opencl/context.h"

/* Smaller buffers are ordinary. A product of them ends before a hand-over to CUDA would. */
enum { VCL_CL_SHARED_BYTES = 16 << 20 };

/* The CUDA device that is the same GPU. Fails, with the reason, if the device cannot share. */
vcl_status vcl_cl_sharing_start(const vcl_cl_device *device, int *cuda_device);

/* NULL if the buffer is to be an ordinary one. */
cl_mem vcl_cl_sharing_create(const vcl_cl_device *device, int64_t bytes);
/* Call before releasing any buffer. */
void vcl_cl_sharing_forget(cl_mem buffer);

/* Gives the buffer's address for CUDA, or 0 if it is an ordinary one. */
vcl_status vcl_cl_sharing_address(cl_mem buffer, uint64_t *address);
