/* A library's use of the GPU behind an OpenCL device.
 *
 * The two interfaces cannot wait for each other, so a worker finishes OpenCL's work, runs, and
 * finishes. An operand that CUDA cannot address is copied, on the device, to a buffer that it can.
 */
#pragma once

#include "backends/opencl/context.h"
#include "backends/opencl/cuda/api.h"

/* The GPU takes this long to switch from one interface to the other and back. */
static const double VCL_CUDA_HAND_OVER_SECONDS = 3e-4;

typedef struct {
    vcl_cl_device *device;
    vcl_cuda_library library;
    struct CUctx_st *context;
    struct CUstream_st *stream;
    pthread_mutex_t lock; /* A library's handles serve one thread at a time. */
} vcl_cuda_session;

/* Finds a copy of the library for which `start`, given the session, succeeds. */
vcl_status vcl_cuda_open(vcl_cuda_session *session, vcl_cl_device *device, vcl_cuda_name name,
                         vcl_status (*start)(void *context), void *context);

/* Any call of the library lies between these two, */
vcl_status vcl_cuda_enter(vcl_cuda_session *session);
void vcl_cuda_leave(vcl_cuda_session *session);
/* or between these, if it uses buffers. The second returns `status` if that is a failure. */
vcl_status vcl_cuda_take_over(vcl_cuda_session *session);
vcl_status vcl_cuda_hand_back(vcl_cuda_session *session, vcl_status status);

/* A range of a buffer, as CUDA sees it. Start from {0}, and release it whatever fails. */
typedef struct {
    cl_mem buffer;
    int64_t start, bytes;
    uint64_t address; /* Of the buffer's first byte, or of where that would be in the copy. */
    vcl_memory copy;  /* NULL if the buffer itself is shared. */
} vcl_cuda_operand;

vcl_status vcl_cuda_expose(vcl_cl_device *device, vcl_memory buffer, int64_t start, int64_t bytes,
                           bool is_read, vcl_cuda_operand *operand);
/* One that is only a `copy`, with nothing in it yet. */
vcl_status vcl_cuda_scratch(vcl_cl_device *device, int64_t bytes, vcl_cuda_operand *operand);
/* Brings what CUDA has written to the buffer. */
vcl_status vcl_cuda_copy_back(vcl_cl_device *device, const vcl_cuda_operand *operand);
void vcl_cuda_release(vcl_cl_device *device, const vcl_cuda_operand *operands, int count);

static inline void *vcl_cuda_pointer(const vcl_cuda_operand *operand, int64_t byte) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the device's.
    return (void *)(uintptr_t)(operand->address + (uint64_t)byte);
}
