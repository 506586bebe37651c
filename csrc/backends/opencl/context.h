/* One OpenCL device: its limits, and the context and in-order queue that all its work shares.
 *
 * The `vcl_memory` of such a device is a `cl_mem`. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "backends/opencl/api.h"
#include "backends/opencl/drivers/driver.h"
#include "device/device.h"

enum { VCL_CL_VENDOR_NVIDIA = 0x10DE, VCL_CL_VENDOR_AMD = 0x1002 };

typedef struct {
    int compute_units;
    int capability;         /* NVIDIA's compute capability, times ten; else 0. */
    _Atomic int group_size; /* The most work-items in a group. */
    int vector_bytes;       /* Of a SIMD register on a CPU; 4 on most GPUs. */
    int alignment;          /* Of allocated buffers, in bytes. Wrapped ones promise nothing. */
    int64_t local_bytes;    /* Local memory for one group. */
    int64_t argument_bytes; /* For all the arguments of a kernel; at least 1024. */
    bool rounds_division;   /* float32 division and square root can be correctly rounded. */
    /* Mesa's llvmpipe lets a work-item go round its loops 65535 times in all, and then leaves each
     * after one trip, with no error. A GPU's kernels seldom get so far. */
    bool cuts_loops;
} vcl_cl_limits;

typedef struct {
    vcl_device base;
    vcl_worker worker; /* "generated" */
    const vcl_cl_driver *driver;
    cl_platform_id platform;
    cl_device_id id;
    cl_uint vendor;
    vcl_cl_limits limits;

    /* Made by vcl_cl_context_open, since on a GPU they cost time and memory. */
    cl_context context;
    cl_command_queue queue;
    atomic_bool is_open;
    pthread_mutex_t open_lock;
    pthread_mutex_t build_lock; /* Keeps threads that miss one program from all compiling it. */
} vcl_cl_device;

static inline vcl_cl_device *vcl_cl_device_of(vcl_device *device) {
    return (vcl_cl_device *)device;
}

/* The N of "opencl:N". Each module keeps its own state for a device in a table indexed by it. */
static inline int vcl_cl_device_number(const vcl_cl_device *device) {
    return device->base.index - 1;
}

bool vcl_cl_device_has_extension(const vcl_cl_device *device, const char *name);

/* Call before using the context or the queue. Fails in a forked child, and after the stop. */
vcl_status vcl_cl_context_open(vcl_cl_device *device);
/* Whether the driver may be called: false where vcl_cl_context_open fails for those reasons. */
bool vcl_cl_context_is_usable(void);
/* From now on nothing calls a driver. `reason` is a literal that ends "<device> cannot be used". */
void vcl_cl_context_forbid(const char *reason);

/* A driver ends the process when its own allocations fail. So under a memory limit it is asked to
 * `act` only if so many MiB are free, for which idle buffers are given up. */
vcl_status vcl_cl_check_room(int64_t mebibytes, const char *act);

/* VCL_OK for CL_SUCCESS; else a failure that says "<device> could not <action>: <error>". */
vcl_status vcl_cl_check(const vcl_cl_device *device, cl_int error, const char *action);
