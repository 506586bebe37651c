#include "device/kernel_in_place.h"

#include <string.h>

#include "base/numeric.h"
#include "device/pool.h"

typedef struct {
    char *original;
    char *block; /* From the pool, if the kernel works on a copy. */
    int64_t block_bytes;
    char *used;
    bool is_wrapped;
} placed;

static bool is_same(const vcl_call *call, const placed *places, int a, int b) {
    return places[a].original == places[b].original &&
           call->arguments[a].bytes == call->arguments[b].bytes;
}

/* Drivers forbid wrappings that overlap. Only arrays that are read can come to this. */
static bool overlaps_a_wrapping(const vcl_call *call, const placed *places, int index) {
    const char *start = places[index].original, *end = start + call->arguments[index].bytes;
    for (int i = 0; i < index; i++)
        if (places[i].is_wrapped && places[i].used < end &&
            start < places[i].used + call->arguments[i].bytes)
            return true;
    return false;
}

static vcl_status place(const vcl_kernel *kernel, vcl_call *call, placed *places, int index) {
    vcl_argument *argument = &call->arguments[index];
    placed *self = &places[index];
    int64_t alignment = 1;
    for (int i = 0; i < kernel->parameter_count; i++) {
        if (is_same(call, places, i, index) && i < index) {
            argument->memory = call->arguments[i].memory;
            return VCL_OK;
        }
        if (is_same(call, places, i, index))
            alignment = vcl_max(alignment, kernel->parameters[i].alignment);
    }
    self->used = self->original;
    if ((uintptr_t)self->original % alignment != 0 || overlaps_a_wrapping(call, places, index)) {
        self->block_bytes = argument->bytes + alignment;
        self->block = vcl_pool_take(self->block_bytes);
        if (!self->block)
            return VCL_MEMORY_ERROR;
        self->used = self->block + -(uintptr_t)self->block % alignment;
        argument->memory = memcpy(self->used, self->original, (size_t)argument->bytes);
    }
    if (kernel->device->index == 0)
        return VCL_OK;
    VCL_TRY(kernel->device->wrap(kernel->device, self->used, argument->bytes,
                                 kernel->parameters[index].is_written, &argument->memory));
    self->is_wrapped = true;
    return VCL_OK;
}

static void unplace(const vcl_kernel *kernel, const vcl_call *call, const placed *self, int index) {
    const vcl_argument *argument = &call->arguments[index];
    bool is_written = kernel->parameters[index].is_written;
    if (self->block && is_written)
        memcpy(self->original, self->used, (size_t)argument->bytes);
    if (self->block)
        vcl_pool_give(self->block, self->block_bytes);
}

/* Waits for the kernel too. */
static vcl_status unwrap_all(const vcl_kernel *kernel, const vcl_call *call, const placed *places) {
    vcl_device *device = kernel->device;
    vcl_status status = VCL_OK;
    for (int i = 0; i < kernel->parameter_count; i++) {
        const vcl_argument *argument = &call->arguments[i];
        vcl_status unwrapped = places[i].is_wrapped
                                   ? device->unwrap(device, argument->memory, argument->bytes,
                                                    kernel->parameters[i].is_written)
                                   : VCL_OK;
        status = status == VCL_OK ? unwrapped : status;
    }
    VCL_TRY(device->finish(device));
    return status;
}

vcl_status vcl_kernel_run_in_place(const vcl_kernel *kernel, vcl_call *call) {
    placed places[VCL_MAX_PARAMETERS];
    int count = kernel->parameter_count;
    for (int i = 0; i < count; i++)
        places[i] = (placed){.original = call->arguments[i].memory};
    vcl_status status = VCL_OK;
    for (int i = 0; i < count && status == VCL_OK; i++)
        if (places[i].original)
            status = place(kernel, call, places, i);
    if (status == VCL_OK)
        status = kernel->run(kernel, call);
    vcl_status unwrapped = kernel->device->index == 0 ? VCL_OK : unwrap_all(kernel, call, places);
    for (int i = 0; i < count; i++)
        unplace(kernel, call, &places[i], i);
    return status == VCL_OK ? unwrapped : status;
}
