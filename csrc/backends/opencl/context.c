#include "backends/opencl/context.h"

#include <string.h>

#include "base/cpu.h"
#include "device/pool.h"

static const char *_Atomic forbidden;

bool vcl_cl_device_has_extension(const vcl_cl_device *device, const char *name) {
    const char *all = device->base.extensions;
    size_t length = strlen(name);
    for (const char *at = strstr(all, name); at && length; at = strstr(at + length, name))
        if ((at == all || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    return false;
}

bool vcl_cl_context_is_usable(void) {
    return forbidden == NULL;
}

void vcl_cl_context_forbid(const char *reason) {
    forbidden = reason;
}

vcl_status vcl_cl_check_room(int64_t mebibytes, const char *act) {
    if (vcl_cpu_has_room(mebibytes << 20))
        return VCL_OK;
    vcl_pool_empty();
    if (vcl_cpu_has_room(mebibytes << 20))
        return VCL_OK;
    return vcl_fail(VCL_MEMORY_ERROR,
                    "the memory limit leaves less than the %lld MiB that a driver needs to %s",
                    (long long)mebibytes, act);
}

vcl_status vcl_cl_check(const vcl_cl_device *device, cl_int error, const char *action) {
    if (error == CL_SUCCESS)
        return VCL_OK;
    bool is_full = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY;
    return vcl_fail(is_full ? VCL_MEMORY_ERROR : VCL_DEVICE_ERROR, "%s (%s) could not %s: %s (%d)",
                    device->base.id, device->base.name, action, vcl_cl_api_error_name(error),
                    error);
}

static vcl_status create(vcl_cl_device *device) {
    cl_int error = CL_SUCCESS;
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    device->context = vcl_cl.CreateContext(properties, 1, &device->id, NULL, NULL, &error);
    VCL_TRY(vcl_cl_check(device, error, "create a context"));
    device->queue = vcl_cl.CreateCommandQueue(device->context, device->id, 0, &error);
    if (error != CL_SUCCESS)
        vcl_cl.ReleaseContext(device->context);
    device->is_open = error == CL_SUCCESS;
    return vcl_cl_check(device, error, "create a queue");
}

vcl_status vcl_cl_context_open(vcl_cl_device *device) {
    const char *reason = forbidden;
    if (reason)
        return vcl_fail(VCL_DEVICE_ERROR, "%s cannot be used %s", device->base.id, reason);
    if (device->is_open)
        return VCL_OK;
    pthread_mutex_lock(&device->open_lock);
    vcl_status status = device->is_open ? VCL_OK : create(device);
    pthread_mutex_unlock(&device->open_lock);
    return status;
}
