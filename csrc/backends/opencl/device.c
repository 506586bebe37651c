#include "backends/opencl/device.h"

#include <stdio.h>

#include "backends/opencl/generated/worker.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/wait.h"

void vcl_cl_device_connect(vcl_cl_device *device, int number) {
    vcl_device *base = &device->base;
    base->index = number + 1;
    (void)snprintf(base->id, sizeof base->id, "opencl:%u", (unsigned)number % VCL_MAX_DEVICES);
    base->allocate = vcl_cl_memory_allocate;
    base->release = vcl_cl_memory_release;
    base->wrap = vcl_cl_memory_wrap;
    base->unwrap = vcl_cl_memory_unwrap;
    base->upload = vcl_cl_transfer_upload;
    base->download = vcl_cl_transfer_download;
    base->finish = vcl_cl_wait_finish;
    base->await = vcl_cl_wait_await;
    device->worker = vcl_cl_worker_for(base);
    pthread_mutex_init(&device->open_lock, NULL);
    pthread_mutex_init(&device->build_lock, NULL);
}
