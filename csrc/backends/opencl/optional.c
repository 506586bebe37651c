#include "backends/opencl/optional.h"

#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static vcl_status try_once(vcl_cl_optional *library, vcl_cl_device *device) {
    vcl_status status = library->start(device);
    if (status == VCL_MEMORY_ERROR)
        return status;
    (void)snprintf(library->reason, sizeof library->reason, "%s", vcl_status_message());
    library->base.is_absent = status != VCL_OK;
    library->is_settled = true;
    return VCL_OK;
}

static vcl_status load(vcl_library *base) {
    vcl_cl_optional *library = (vcl_cl_optional *)base;
    vcl_cl_device *device = vcl_cl_device_of(base->device);
    VCL_TRY(vcl_cl_context_open(device));
    if (!library->is_settled) {
        pthread_mutex_lock(&lock);
        vcl_status status = library->is_settled ? VCL_OK : try_once(library, device);
        pthread_mutex_unlock(&lock);
        VCL_TRY(status);
    }
    return base->is_absent ? vcl_fail(VCL_DEVICE_ERROR, "%s", library->reason) : VCL_OK;
}

void vcl_cl_optional_register(vcl_cl_optional *library, vcl_cl_device *device) {
    library->base.device = &device->base;
    library->base.load = load;
    library->base.speed_up *= device->base.kind == VCL_DEVICE_GPU;
    vcl_registry_add_library(&library->base);
}
