/* Copies between pageable host memory and a device.
 *
 * A driver copies pageable memory through its own staging area on one thread, at a tenth of what
 * the bus can carry. Large transfers go through pinned chunks of ours instead: several threads fill
 * or drain one chunk while the bus moves the others. */
#include <string.h>

#include "backends/opencl/memory.h"
#include "backends/opencl/wait.h"
#include "base/numeric.h"
#include "base/threads.h"

enum {
    CHUNK_COUNT = 3,
    CHUNK_BYTES = 16 << 20,
    LEAST_STAGED_BYTES = 2 << 20,
    PIECE_BYTES = 256 << 10,
    MAX_COPY_THREADS = 16,
};

typedef struct {
    char *bytes;    /* Pinned; mapped for the life of the process. */
    cl_event moved; /* The bus transfer that is using it, if any. */
} chunk;

static chunk chunks[VCL_MAX_DEVICES][CHUNK_COUNT];
/* One staged transfer at a time: it has all the threads and most of the memory bandwidth. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    char *to;
    const char *from;
    int64_t bytes;
} host_copy;

static void copy_piece(void *context, int64_t piece, int thread) {
    (void)thread;
    const host_copy *copy = context;
    int64_t start = piece * PIECE_BYTES;
    memcpy(copy->to + start, copy->from + start, (size_t)vcl_min(PIECE_BYTES, copy->bytes - start));
}

static void copy_in_parallel(host_copy copy) {
    vcl_threads_run(copy_piece, &copy, vcl_ceil_div(copy.bytes, PIECE_BYTES),
                    (int)vcl_min(vcl_threads_limit(), MAX_COPY_THREADS), true);
}

static bool pin(const vcl_cl_device *device, chunk *stage) {
    cl_int error = CL_SUCCESS;
    cl_mem buffer = vcl_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                        CHUNK_BYTES, NULL, &error);
    if (error != CL_SUCCESS)
        return false;
    stage->bytes =
        vcl_cl.EnqueueMapBuffer(device->queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                CHUNK_BYTES, 0, NULL, NULL, &error);
    if (!stage->bytes)
        vcl_cl.ReleaseMemObject(buffer);
    return stage->bytes != NULL;
}

/* Takes the lock and the device's chunks, or returns NULL if the driver should do the copying. */
static chunk *begin_staging(const vcl_cl_device *device, int64_t bytes) {
    if (bytes < LEAST_STAGED_BYTES)
        return NULL;
    chunk *stages = chunks[vcl_cl_device_number(device)];
    pthread_mutex_lock(&lock);
    for (int i = 0; i < CHUNK_COUNT; i++)
        if (!stages[i].bytes && !pin(device, &stages[i])) {
            pthread_mutex_unlock(&lock);
            return NULL;
        }
    return stages;
}

static cl_int await(chunk *stage) {
    if (!stage->moved)
        return CL_SUCCESS;
    cl_int error = vcl_cl.WaitForEvents(1, &stage->moved);
    vcl_cl.ReleaseEvent(stage->moved);
    stage->moved = NULL;
    return error;
}

static cl_int end_staging(chunk *stages, cl_int error) {
    for (int i = 0; i < CHUNK_COUNT; i++) {
        cl_int waited = await(&stages[i]);
        error = error == CL_SUCCESS ? waited : error;
    }
    pthread_mutex_unlock(&lock);
    return error;
}

/* Short transfers use part of each chunk, so that they too overlap the two copies. */
static int64_t step_for(int64_t bytes) {
    return vcl_min(CHUNK_BYTES, vcl_round_up(bytes / 4, LEAST_STAGED_BYTES));
}

static cl_int upload_staged(const vcl_cl_device *device, chunk *stages, cl_mem to, const char *from,
                            int64_t bytes) {
    int64_t step = step_for(bytes);
    for (int64_t start = 0; start < bytes; start += step) {
        chunk *stage = &stages[start / step % CHUNK_COUNT];
        int64_t length = vcl_min(step, bytes - start);
        cl_int error = await(stage);
        if (error != CL_SUCCESS)
            return error;
        copy_in_parallel((host_copy){stage->bytes, from + start, length});
        error = vcl_cl.EnqueueWriteBuffer(device->queue, to, CL_FALSE, (size_t)start,
                                          (size_t)length, stage->bytes, 0, NULL, &stage->moved);
        if (error != CL_SUCCESS)
            return error;
        vcl_cl.Flush(device->queue);
    }
    return CL_SUCCESS;
}

static cl_int download_staged(const vcl_cl_device *device, chunk *stages, char *to, cl_mem from,
                              int64_t offset, int64_t bytes) {
    int64_t step = step_for(bytes);
    int64_t requested = 0;
    for (int64_t start = 0; start < bytes; start += step) {
        for (; requested < vcl_min(bytes, start + CHUNK_COUNT * step); requested += step) {
            chunk *stage = &stages[requested / step % CHUNK_COUNT];
            cl_int error = vcl_cl.EnqueueReadBuffer(
                device->queue, from, CL_FALSE, (size_t)(offset + requested),
                (size_t)vcl_min(step, bytes - requested), stage->bytes, 0, NULL, &stage->moved);
            if (error != CL_SUCCESS)
                return error;
        }
        vcl_cl.Flush(device->queue);
        chunk *stage = &stages[start / step % CHUNK_COUNT];
        cl_int error = await(stage);
        if (error != CL_SUCCESS)
            return error;
        copy_in_parallel((host_copy){to + start, stage->bytes, vcl_min(step, bytes - start)});
    }
    return CL_SUCCESS;
}

/* A transfer waits for the work before it, so its error may be that work's. */
static vcl_status check_transfer(vcl_cl_device *device, cl_int error, const char *action) {
    if (error == CL_SUCCESS)
        return VCL_OK;
    if (error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        return vcl_cl_wait_check(device, error);
    VCL_TRY(vcl_cl_wait_finish(&device->base));
    return vcl_cl_check(device, error, action);
}

vcl_status vcl_cl_transfer_upload(vcl_device *base, vcl_memory to, const void *from,
                                  int64_t bytes) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    VCL_TRY(vcl_cl_context_open(device));
    chunk *stages = begin_staging(device, bytes);
    cl_int error = stages ? end_staging(stages, upload_staged(device, stages, to, from, bytes))
                          : vcl_cl.EnqueueWriteBuffer(device->queue, to, CL_TRUE, 0, (size_t)bytes,
                                                      from, 0, NULL, NULL);
    return check_transfer(device, error, "receive data");
}

vcl_status vcl_cl_transfer_download(vcl_device *base, void *to, vcl_memory from, int64_t offset,
                                    int64_t bytes) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    VCL_TRY(vcl_cl_context_open(device));
    chunk *stages = begin_staging(device, bytes);
    cl_int error =
        stages ? end_staging(stages, download_staged(device, stages, to, from, offset, bytes))
               : vcl_cl.EnqueueReadBuffer(device->queue, from, CL_TRUE, (size_t)offset,
                                          (size_t)bytes, to, 0, NULL, NULL);
    return check_transfer(device, error, "send data");
}
