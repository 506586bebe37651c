#include "backends/opencl/cuda/session.h"

#include "backends/opencl/cuda/sharing.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/wait.h"
#include "base/numeric.h"

vcl_status vcl_cuda_enter(vcl_cuda_session *session) {
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuCtxPushCurrent_v2(session->context), "enter its context"));
    pthread_mutex_lock(&session->lock);
    return VCL_OK;
}

void vcl_cuda_leave(vcl_cuda_session *session) {
    pthread_mutex_unlock(&session->lock);
    vcl_cuda.cuCtxPopCurrent_v2(&(struct CUctx_st *){NULL});
}

vcl_status vcl_cuda_take_over(vcl_cuda_session *session) {
    VCL_TRY(vcl_cl_wait_finish(&session->device->base));
    return vcl_cuda_enter(session);
}

vcl_status vcl_cuda_hand_back(vcl_cuda_session *session, vcl_status status) {
    unsigned error = vcl_cuda.cuStreamSynchronize(session->stream);
    vcl_cuda_leave(session);
    VCL_TRY(status);
    return vcl_cuda_check(error, "finish its work");
}

/* The primary context is the one that CuPy and PyTorch use, so they share its memory overhead. */
static vcl_status open_stream(vcl_cuda_session *session, int cuda_device) {
    VCL_TRY(vcl_cuda_check(vcl_cuda.cuDevicePrimaryCtxRetain(&session->context, cuda_device),
                           "make a context"));
    VCL_TRY(vcl_cuda_enter(session));
    unsigned error = vcl_cuda.cuStreamCreate(&session->stream, CU_STREAM_NON_BLOCKING);
    vcl_cuda_leave(session);
    return vcl_cuda_check(error, "make a stream");
}

typedef struct {
    vcl_cuda_session *session;
    int cuda_device;
    vcl_status (*start)(void *context);
    void *context;
} opening;

/* A context costs time and memory, so none is made until there is a library. */
static vcl_status open_and_start(void *context) {
    const opening *self = context;
    if (!self->session->stream)
        VCL_TRY(open_stream(self->session, self->cuda_device));
    return self->start(self->context);
}

vcl_status vcl_cuda_open(vcl_cuda_session *session, vcl_cl_device *device, vcl_cuda_name name,
                         vcl_status (*start)(void *context), void *context) {
    opening self = {session, 0, start, context};
    VCL_TRY(vcl_cl_sharing_start(device, &self.cuda_device));
    session->device = device;
    pthread_mutex_init(&session->lock, NULL);
    return vcl_cuda_find(name, &session->library, open_and_start, &self);
}

/* ---- Operands ---- */

static int64_t copy_bytes(const vcl_cuda_operand *operand) {
    return vcl_max(operand->bytes, VCL_CL_SHARED_BYTES);
}

static vcl_status make_copy(vcl_cl_device *device, vcl_cuda_operand *operand) {
    VCL_TRY(vcl_cl_memory_allocate(&device->base, copy_bytes(operand), &operand->copy));
    VCL_TRY(vcl_cl_sharing_address(operand->copy, &operand->address));
    if (!operand->address)
        return vcl_fail(VCL_MEMORY_ERROR, "%s has no room for memory that CUDA can use",
                        device->base.id);
    operand->address -= (uint64_t)operand->start;
    return VCL_OK;
}

vcl_status vcl_cuda_scratch(vcl_cl_device *device, int64_t bytes, vcl_cuda_operand *operand) {
    *operand = (vcl_cuda_operand){.bytes = bytes};
    return make_copy(device, operand);
}

vcl_status vcl_cuda_expose(vcl_cl_device *device, vcl_memory buffer, int64_t start, int64_t bytes,
                           bool is_read, vcl_cuda_operand *operand) {
    *operand = (vcl_cuda_operand){buffer, start, bytes, 0, NULL};
    VCL_TRY(vcl_cl_sharing_address(buffer, &operand->address));
    if (operand->address)
        return VCL_OK;
    VCL_TRY(make_copy(device, operand));
    cl_int error = is_read ? vcl_cl.EnqueueCopyBuffer(device->queue, buffer, operand->copy, start,
                                                      0, bytes, 0, NULL, NULL)
                           : CL_SUCCESS;
    return vcl_cl_check(device, error, "copy an operand for CUDA");
}

vcl_status vcl_cuda_copy_back(vcl_cl_device *device, const vcl_cuda_operand *operand) {
    if (!operand->copy)
        return VCL_OK;
    cl_int error = vcl_cl.EnqueueCopyBuffer(device->queue, operand->copy, operand->buffer, 0,
                                            operand->start, operand->bytes, 0, NULL, NULL);
    return vcl_cl_check(device, error, "copy the result from CUDA");
}

void vcl_cuda_release(vcl_cl_device *device, const vcl_cuda_operand *operands, int count) {
    for (int i = 0; i < count; i++)
        if (operands[i].copy)
            vcl_cl_memory_release(&device->base, operands[i].copy, copy_bytes(&operands[i]));
}
