/* Device memory: a pool of buffers, host memory wrapped without a copy, and transfers. These are
 * the functions of `vcl_device`, which says what each does; workers take their scratch space from
 * vcl_cl_memory_allocate and release it as soon as their kernels are queued. */
#pragma once

#include "backends/opencl/context.h"

/* Allocated buffers can be read up to the next multiple of this many bytes. */
enum { VCL_CL_BUFFER_GRAIN = 256 };

vcl_status vcl_cl_memory_allocate(vcl_device *device, int64_t bytes, vcl_memory *memory);
void vcl_cl_memory_release(vcl_device *device, vcl_memory memory, int64_t bytes);
vcl_status vcl_cl_memory_wrap(vcl_device *device, void *host, int64_t bytes, bool written,
                              vcl_memory *memory);
vcl_status vcl_cl_memory_unwrap(vcl_device *device, vcl_memory memory, int64_t bytes, bool written);
vcl_status vcl_cl_transfer_upload(vcl_device *device, vcl_memory to, const void *from,
                                  int64_t bytes);
vcl_status vcl_cl_transfer_download(vcl_device *device, void *to, vcl_memory from, int64_t offset,
                                    int64_t bytes);

/* Returns every idle buffer to the driver. */
void vcl_cl_memory_empty_pool(vcl_cl_device *device);

typedef struct {
    int64_t live_bytes, idle_bytes;
    int64_t takes, fresh_takes; /* All buffers allocated, and those that were not reused. */
} vcl_cl_memory_counters;

vcl_cl_memory_counters vcl_cl_memory_read_counters(vcl_cl_device *device);
