#include "backends/opencl/memory.h"

#include <string.h>

#include "backends/opencl/cuda/sharing.h"
#include "backends/opencl/wait.h"
#include "base/alloc.h"
#include "base/numeric.h"

enum { MAX_IDLE = 256, CLASSES_PER_DOUBLING = 8, FORCED_BYTES = 1 << 20 };

typedef struct {
    cl_mem buffer;
    int64_t bytes;
} idle_buffer;

/* A buffer can be handed out again while kernels still use it, because the queue is in order. */
typedef struct {
    idle_buffer idle[MAX_IDLE]; /* Oldest first. */
    int idle_count;
    vcl_cl_memory_counters counters;
} buffer_pool;

static buffer_pool pools[VCL_MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static buffer_pool *pool_of(const vcl_cl_device *device) {
    return &pools[vcl_cl_device_number(device)];
}

/* Sizes are rounded up by at most an eighth, so that similar requests share buffers. */
static int64_t size_class(const vcl_device *device, int64_t bytes) {
    int64_t power = INT64_C(1) << (63 - __builtin_clzll((uint64_t)bytes));
    int64_t rounded =
        vcl_round_up(bytes, vcl_max(power / CLASSES_PER_DOUBLING, VCL_CL_BUFFER_GRAIN));
    return vcl_min(rounded, device->largest_buffer_bytes);
}

static int64_t idle_limit(const vcl_device *device) {
    /* A CPU device's figure is the whole machine's memory, whatever the process may use. */
    int64_t share = device->memory_bytes / 4;
    return device->kind == VCL_DEVICE_CPU ? vcl_min(share, INT64_C(512) << 20) : share;
}

static cl_mem remove_idle(buffer_pool *pool, int position) {
    idle_buffer removed = pool->idle[position];
    pool->idle_count--;
    memmove(&pool->idle[position], &pool->idle[position + 1],
            (size_t)(pool->idle_count - position) * sizeof removed);
    pool->counters.idle_bytes -= removed.bytes;
    return removed.buffer;
}

static void shrink(buffer_pool *pool, int count, int64_t bytes) {
    while (pool->idle_count && (pool->idle_count > count || pool->counters.idle_bytes > bytes)) {
        cl_mem buffer = remove_idle(pool, 0);
        vcl_cl_sharing_forget(buffer);
        vcl_cl.ReleaseMemObject(buffer);
    }
}

void vcl_cl_memory_empty_pool(vcl_cl_device *device) {
    if (!vcl_cl_context_is_usable())
        return;
    pthread_mutex_lock(&lock);
    shrink(pool_of(device), 0, 0);
    pthread_mutex_unlock(&lock);
}

/* Drivers put off allocating until first use, when failure is hard to recover from: PoCL aborts.
 * Host memory is claimed at once by a flag, and a GPU's by moving the buffer there. */
static cl_int create(const vcl_cl_device *device, int64_t bytes, cl_mem *buffer) {
    *buffer = vcl_cl_sharing_create(device, bytes);
    if (*buffer)
        return CL_SUCCESS;
    bool is_cpu = device->base.kind == VCL_DEVICE_CPU;
    cl_ulong flags = CL_MEM_READ_WRITE | (is_cpu ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int error = CL_SUCCESS;
    *buffer = vcl_cl.CreateBuffer(device->context, flags, (size_t)bytes, NULL, &error);
    if (error != CL_SUCCESS || is_cpu || bytes < FORCED_BYTES)
        return error;
    error = vcl_cl.EnqueueMigrateMemObjects(device->queue, 1, buffer,
                                            CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, NULL, NULL);
    if (error != CL_SUCCESS)
        vcl_cl.ReleaseMemObject(*buffer);
    return error;
}

static vcl_status out_of_memory(const vcl_device *device, int64_t bytes, int64_t live_bytes) {
    return vcl_fail(VCL_MEMORY_ERROR,
                    "%s (%s) has no room for %lld bytes: %lld of its %lld are in use, and one "
                    "buffer holds at most %lld",
                    device->id, device->name, (long long)bytes, (long long)live_bytes,
                    (long long)device->memory_bytes, (long long)device->largest_buffer_bytes);
}

static vcl_status take(vcl_cl_device *device, int64_t bytes, cl_mem *buffer) {
    buffer_pool *pool = pool_of(device);
    for (int i = pool->idle_count - 1; i >= 0; i--)
        if (pool->idle[i].bytes == bytes) {
            *buffer = remove_idle(pool, i);
            return VCL_OK;
        }
    int64_t room = device->base.memory_bytes - pool->counters.live_bytes - bytes;
    if (room < 0)
        return out_of_memory(&device->base, bytes, pool->counters.live_bytes);
    shrink(pool, MAX_IDLE, room);
    pool->counters.fresh_takes++;
    if (create(device, bytes, buffer) == CL_SUCCESS)
        return VCL_OK;
    shrink(pool, 0, 0);
    /* A released buffer is freed only when the work queued on it is done. */
    VCL_TRY(vcl_cl_wait_finish(&device->base));
    cl_int error = create(device, bytes, buffer);
    if (error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_RESOURCES)
        return out_of_memory(&device->base, bytes, pool->counters.live_bytes);
    return vcl_cl_check(device, error, "allocate a buffer");
}

vcl_status vcl_cl_memory_allocate(vcl_device *base, int64_t bytes, vcl_memory *memory) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    VCL_TRY(vcl_cl_context_open(device));
    if (bytes > base->largest_buffer_bytes || vcl_alloc_must_fail())
        return out_of_memory(base, bytes, vcl_cl_memory_read_counters(device).live_bytes);
    bytes = size_class(base, bytes);
    cl_mem buffer = NULL;
    pthread_mutex_lock(&lock);
    vcl_status status = take(device, bytes, &buffer);
    if (status == VCL_OK) {
        pool_of(device)->counters.live_bytes += bytes;
        pool_of(device)->counters.takes++;
        *memory = buffer;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void vcl_cl_memory_release(vcl_device *base, vcl_memory memory, int64_t bytes) {
    if (!vcl_cl_context_is_usable())
        return;
    buffer_pool *pool = pool_of(vcl_cl_device_of(base));
    bytes = size_class(base, bytes);
    pthread_mutex_lock(&lock);
    pool->counters.live_bytes -= bytes;
    pool->counters.idle_bytes += bytes;
    pool->idle[pool->idle_count++] = (idle_buffer){memory, bytes};
    shrink(pool, MAX_IDLE - 1, idle_limit(base));
    pthread_mutex_unlock(&lock);
}

vcl_cl_memory_counters vcl_cl_memory_read_counters(vcl_cl_device *device) {
    if (!vcl_cl_context_is_usable())
        return (vcl_cl_memory_counters){0};
    pthread_mutex_lock(&lock);
    vcl_cl_memory_counters counters = pool_of(device)->counters;
    pthread_mutex_unlock(&lock);
    return counters;
}

vcl_status vcl_cl_memory_wrap(vcl_device *base, void *host, int64_t bytes, bool written,
                              vcl_memory *memory) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    VCL_TRY(vcl_cl_context_open(device));
    if (bytes > base->largest_buffer_bytes)
        return out_of_memory(base, bytes, 0);
    cl_int error = CL_SUCCESS;
    cl_ulong flags = CL_MEM_USE_HOST_PTR | (written ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY);
    *memory = vcl_cl.CreateBuffer(device->context, flags, (size_t)bytes, host, &error);
    return vcl_cl_check(device, error, "use host memory");
}

/* The driver may have worked on a copy, which only mapping is sure to bring back. */
static cl_int publish(const vcl_cl_device *device, cl_mem buffer, int64_t bytes) {
    cl_int error = CL_SUCCESS;
    void *mapped = vcl_cl.EnqueueMapBuffer(device->queue, buffer, CL_FALSE, CL_MAP_READ, 0,
                                           (size_t)bytes, 0, NULL, NULL, &error);
    if (error != CL_SUCCESS)
        return error;
    error = vcl_cl.EnqueueUnmapMemObject(device->queue, buffer, mapped, 0, NULL, NULL);
    /* Mesa 22.3 keeps no record of mapping memory that it uses in place, so has none to undo. */
    return error == CL_INVALID_VALUE ? CL_SUCCESS : error;
}

vcl_status vcl_cl_memory_unwrap(vcl_device *base, vcl_memory memory, int64_t bytes, bool written) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    VCL_TRY(vcl_cl_context_open(device));
    cl_int error = written ? publish(device, memory, bytes) : CL_SUCCESS;
    vcl_cl.ReleaseMemObject(memory);
    return vcl_cl_check(device, error, "return results to host memory");
}
