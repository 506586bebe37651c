#include <string.h>

#include "backends/opencl/custom/images.h"
#include "backends/opencl/opencl.h"
#include "engine/record.h"
#include "routines/devices.h"
#include "routines/kernels.h"

/* Whether a device has all that is needed. If `lacks` is not NULL, appends what it does not. */
static bool can_run(vcl_device *device, const vcl_kernel_needs *needs, vcl_text *lacks) {
    const vcl_cl_device *opencl = vcl_cl_device_of(device);
    int missing = 0;
    for (const char *name = needs->extensions; *name; name += strlen(name) + 1) {
        if (vcl_cl_device_has_extension(opencl, name))
            continue;
        if (lacks)
            vcl_text_append(lacks, "%s%s", missing ? ", " : "", name);
        missing++;
    }
    bool lacks_images = needs->images && !vcl_cl_images_are_supported(opencl);
    if (lacks_images && lacks)
        vcl_text_append(lacks, "%ssupport for images", missing ? ", " : "");
    return !missing && !lacks_images;
}

/* Says what `only` lacks, or each device if that is NULL. */
static vcl_status refuse(const char *name, const vcl_kernel_needs *needs, const vcl_device *only) {
    vcl_text lacks = {0};
    for (int number = 0; number < vcl_opencl_device_count(); number++) {
        vcl_device *device = vcl_opencl_device(number);
        if (only && device != only)
            continue;
        vcl_text_append(&lacks, "%s%s (%s) lacks ", lacks.length ? "; " : "", device->id,
                        device->name);
        can_run(device, needs, &lacks);
    }
    vcl_status_describe("%s cannot run on %s: %s", name, only ? only->id : "any device",
                        lacks.data ? lacks.data : "");
    vcl_text_free(&lacks);
    return VCL_DEVICE_ERROR;
}

/* The bytes that are only on a GPU, or are about to be computed there. */
static int64_t bytes_held(const vcl_device *device, const vcl_array *const *arrays, int count) {
    int64_t bytes = 0;
    for (int i = 0; i < count && !device->shares_host_memory; i++) {
        const vcl_node *node = arrays[i]->base ? arrays[i]->base->node : NULL;
        if (node && (node->recipe ? node->recipe->target.device == device
                                  : !node->storage->has_writer &&
                                        node->storage->valid == vcl_storage_place(device)))
            bytes += vcl_node_bytes(node);
    }
    return bytes;
}

static bool is_better(const vcl_device *a, const vcl_device *b, const vcl_kernel_needs *needs,
                      const vcl_array *const *arrays, int count) {
    if (needs->float64 && a->has_float64 != b->has_float64)
        return a->has_float64;
    int64_t lead = bytes_held(a, arrays, count) - bytes_held(b, arrays, count);
    return lead ? lead > 0 : a->speeds.additions32 > b->speeds.additions32;
}

static vcl_status choose_best(const char *name, const vcl_kernel_needs *needs,
                              const vcl_array *const *arrays, int count, vcl_device **best) {
    VCL_TRY(vcl_devices_start(false));
    int device_count = vcl_opencl_device_count();
    if (device_count == 0)
        return vcl_fail(VCL_DEVICE_ERROR, "%s needs an OpenCL device: %s", name,
                        vcl_opencl_absence());
    *best = NULL;
    for (int number = 0; number < device_count; number++) {
        vcl_device *device = vcl_opencl_device(number);
        if (can_run(device, needs, NULL) &&
            (!*best || is_better(device, *best, needs, arrays, count)))
            *best = device;
    }
    return *best ? VCL_OK : refuse(name, needs, NULL);
}

static bool is_opencl(const vcl_device *device) {
    return device && device->index != 0;
}

vcl_status vcl_kernel_choose_device(const char *name, const vcl_kernel_needs *needs,
                                    vcl_device *asked, const vcl_array *const *arrays, int count,
                                    vcl_kernel_place *place) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, arrays, count));
    if (asked && !is_opencl(asked))
        return vcl_fail(VCL_DEVICE_ERROR,
                        "%s cannot run on the host, which has neither OpenCL kernels nor images; "
                        "name an OpenCL device, or write a HostKernel",
                        name);
    if (asked && is_opencl(work.pin) && asked != work.pin)
        return vcl_fail(VCL_VALUE_ERROR,
                        "%s cannot run on %s with an array pinned to %s; move it with to_device",
                        name, asked->id, work.pin->id);
    vcl_device *forced = asked ? asked : work.target.device;
    if (is_opencl(forced)) {
        VCL_TRY(vcl_cl_context_is_usable() ? VCL_OK
                                           : vcl_cl_context_open(vcl_cl_device_of(forced)));
        *place = (vcl_kernel_place){forced, true};
        if (can_run(forced, needs, NULL))
            return VCL_OK;
        if (asked || work.pin)
            return refuse(name, needs, forced);
    }
    place->is_forced = false;
    return choose_best(name, needs, arrays, count, &place->device);
}
