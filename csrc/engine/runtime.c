#include "engine/runtime.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/host.h"
#include "backends/opencl/drivers/pocl.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/wait.h"
#include "engine/placement/family.h"
#include "engine/products/products.h"

vcl_runtime_hooks vcl_runtime;

void vcl_runtime_start(const vcl_runtime_hooks *hooks, const char *numpy_extension_path) {
    vcl_runtime = *hooks;
    vcl_host_start();
    vcl_cl_wait_heed(hooks->is_interrupted);
    vcl_products_begin(numpy_extension_path);
    vcl_storage_leave_family = vcl_family_leave;
}

static vcl_status start_opencl(bool is_afresh) {
    vcl_cl_pocl_configure();
    while (!vcl_opencl_is_complete()) {
        void *token = vcl_runtime.unlock();
        bool is_started = vcl_opencl_start_with(
            (vcl_cl_probation){.is_afresh = is_afresh, .should_stop = vcl_runtime.is_interrupted});
        vcl_runtime.lock(token);
        if (!is_started)
            VCL_TRY(vcl_runtime.handle_interrupt());
    }
    return VCL_OK;
}

vcl_status vcl_runtime_start_opencl(void) {
    return start_opencl(false);
}

vcl_status vcl_runtime_start_opencl_afresh(void) {
    return start_opencl(true);
}

enum { SILENT, BEING_NOTED, NOTED, WARNED };

static struct {
    atomic_int state;
    char message[1024];
} failures[VCL_MAX_DEVICES];
static atomic_bool has_failures;

void vcl_runtime_note_failure(const vcl_device *device) {
    int state = SILENT;
    if (!atomic_compare_exchange_strong(&failures[device->index].state, &state, BEING_NOTED))
        return;
    (void)snprintf(failures[device->index].message, sizeof failures->message,
                   "%s failed, so the host does its work: %s", device->id, vcl_status_message());
    failures[device->index].state = NOTED;
    has_failures = true;
}

vcl_status vcl_runtime_warn_of_failures(void) {
    for (int index = 1; has_failures && index <= vcl_opencl_device_count(); index++) {
        if (failures[index].state == NOTED) {
            failures[index].state = WARNED;
            VCL_TRY(vcl_runtime.warn(failures[index].message));
        }
    }
    return VCL_OK;
}

static vcl_device *fastest_device(int count, bool gpu_only) {
    vcl_device *best = NULL;
    for (int number = 0; number < count; number++) {
        vcl_device *device = vcl_opencl_device(number);
        if ((!gpu_only || device->kind == VCL_DEVICE_GPU) &&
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

vcl_status vcl_runtime_find_device(const char *name, vcl_device **device) {
    *device = strcmp(name, "host") == 0 ? vcl_host_device() : NULL;
    if (*device || strcmp(name, "auto") == 0)
        return VCL_OK;
    bool gpu_only = strcmp(name, "gpu") == 0;
    long number = opencl_number(name);
    if (number < 0 && !gpu_only && strcmp(name, "opencl") != 0)
        return vcl_fail(VCL_VALUE_ERROR,
                        "unknown device '%s': use 'auto', 'host', 'opencl', 'opencl:N' or 'gpu'",
                        name);
    VCL_TRY(vcl_runtime_start_opencl());
    int count = vcl_opencl_device_count();
    if (count == 0)
        return vcl_fail(VCL_DEVICE_ERROR, "device '%s' is not available: %s", name,
                        vcl_opencl_absence());
    if (number < count)
        *device = number < 0 ? fastest_device(count, gpu_only) : vcl_opencl_device((int)number);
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
