#include "routines/devices.h"

#include <stdlib.h>
#include <string.h>

#include "backends/blas/blas.h"
#include "backends/host/host.h"
#include "backends/host/numerics/numerics.h"
#include "backends/host/random/worker.h"
#include "backends/opencl/drivers/pocl.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/wait.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/kinds/kinds.h"

void vcl_devices_begin(const vcl_embedding *hooks, const char *numpy_extension_path) {
    vcl_hooks = *hooks;
    vcl_host_register();
    vcl_host_numerics_register();
    vcl_host_register_random();
    vcl_blas_register(numpy_extension_path);
    vcl_opencl_register(vcl_blas_package_folder());
    vcl_cl_wait_heed(hooks->is_interrupted);
}

vcl_status vcl_devices_start(bool is_afresh) {
    vcl_cl_pocl_configure();
    while (!vcl_opencl_is_complete()) {
        void *token = vcl_hooks.unlock();
        bool is_started = vcl_opencl_start(
            (vcl_cl_probation){.is_afresh = is_afresh, .should_stop = vcl_hooks.is_interrupted});
        vcl_hooks.lock(token);
        if (!is_started)
            VCL_TRY(vcl_hooks.handle_interrupt());
    }
    return VCL_OK;
}

static vcl_device *fastest_device(uint32_t passed_over, bool gpu_only) {
    vcl_device *best = NULL;
    for (int number = 0; number < vcl_opencl_device_count(); number++) {
        vcl_device *device = vcl_opencl_device(number);
        if (!(passed_over >> device->index & 1U) && (!gpu_only || device->kind == VCL_DEVICE_GPU) &&
            (!best || device->speeds.additions32 > best->speeds.additions32))
            best = device;
    }
    return best;
}

/* The N of "opencl:N", or -1. */
static long opencl_number(const char *name) {
    static const char prefix[] = "opencl:";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return -1;
    const char *digits = name + strlen(prefix);
    return *digits && !digits[strspn(digits, "0123456789")] ? strtol(digits, NULL, 10) : -1;
}

vcl_status vcl_devices_find(const char *name, vcl_device **device) {
    *device = strcmp(name, "host") == 0 ? vcl_host_device() : NULL;
    if (*device || strcmp(name, "auto") == 0)
        return VCL_OK;
    bool gpu_only = strcmp(name, "gpu") == 0;
    long number = opencl_number(name);
    if (number < 0 && !gpu_only && strcmp(name, "opencl") != 0)
        return vcl_fail(VCL_VALUE_ERROR,
                        "unknown device '%s': use 'auto', 'host', 'opencl', 'opencl:N' or 'gpu'",
                        name);
    VCL_TRY(vcl_devices_start(false));
    int count = vcl_opencl_device_count();
    if (count == 0)
        return vcl_fail(VCL_DEVICE_ERROR, "device '%s' is not available: %s", name,
                        vcl_opencl_absence());
    if (number < count)
        *device = number < 0 ? fastest_device(0, gpu_only) : vcl_opencl_device((int)number);
    if (*device)
        return VCL_OK;
    vcl_text others = {0};
    for (int i = 0; i < count; i++)
        vcl_text_append(&others, ", %s (%s)", vcl_opencl_device(i)->id, vcl_opencl_device(i)->name);
    vcl_status_describe("device '%s' is not available; the devices here are host%s%s", name,
                        others.data ? others.data : "", vcl_opencl_unused_drivers());
    vcl_text_free(&others);
    return VCL_DEVICE_ERROR;
}

static vcl_status find_on(const vcl_device *device, const char *name, vcl_worker **worker) {
    const vcl_kind *kind = &vcl_matmul_kind;
    for (vcl_library *each = vcl_registry_libraries(device); each; each = each->next) {
        if (each->name && strcmp(each->name, name) == 0) {
            VCL_TRY(each->load(each));
            kind = each->kind;
        }
    }
    *worker = vcl_registry_workers(device);
    while (*worker && ((*worker)->kind != kind || strcmp((*worker)->name, name) != 0))
        *worker = (*worker)->next;
    return VCL_OK;
}

static vcl_status find_on_any_device(const char *name, vcl_worker **worker) {
    VCL_TRY(vcl_devices_start(false));
    if (vcl_opencl_device_count() == 0)
        return vcl_fail(VCL_DEVICE_ERROR, "%s", vcl_opencl_absence());
    uint32_t tried = 0;
    for (vcl_device *device; (device = fastest_device(tried, false)); tried |= 1U << device->index)
        if (find_on(device, name, worker) == VCL_OK)
            return VCL_OK;
    return find_on(fastest_device(0, false), name, worker); /* For the likeliest device's reason. */
}

vcl_status vcl_devices_find_blas(const char *name, vcl_worker **worker) {
    static const char *const names[] = {"simd",  "openblas",  "mkl",     "blis",
                                        "cblas", "generated", "clblast", "cublas"};
    enum { FIRST_ON_DEVICE = 5 };
    int known = 0;
    while (known < VCL_COUNT_OF(names) && strcmp(name, names[known]) != 0)
        known++;
    bool is_path = known == VCL_COUNT_OF(names);
    if (is_path && !strchr(name, '/') && !strstr(name, ".so")) {
        vcl_text list = {0};
        for (int i = 0; i < VCL_COUNT_OF(names); i++)
            vcl_text_append(&list, "'%s', ", names[i]);
        vcl_status_describe("unknown BLAS '%s': use %sor the path of a CBLAS library", name,
                            list.data ? list.data : "");
        vcl_text_free(&list);
        return VCL_VALUE_ERROR;
    }
    vcl_status status = known == 0 ? find_on(vcl_host_device(), name, worker)
                        : is_path || known < FIRST_ON_DEVICE ? vcl_blas_find(name, worker)
                                                             : find_on_any_device(name, worker);
    return status == VCL_OK
               ? status
               : vcl_fail(status, "BLAS '%s' is not available: %s", name, vcl_status_message());
}

vcl_status vcl_devices_find_library(const char *name, vcl_worker **worker) {
    VCL_TRY(find_on_any_device(name, worker));
    return *worker ? VCL_OK : vcl_fail(VCL_VALUE_ERROR, "unknown library '%s'", name);
}

void vcl_devices_load_libraries(void) {
    for (int index = 0; index < vcl_registry_device_count(); index++)
        for (vcl_library *each = vcl_registry_libraries(vcl_registry_device(index)); each;
             each = each->next)
            if (each->kind == &vcl_matmul_kind)
                (void)each->load(each);
}
