#include "backends/opencl/custom/kernel.h"

#include <stdlib.h>

#include "backends/opencl/custom/images.h"
#include "backends/opencl/custom/ranges.h"
#include "backends/opencl/custom/traps.h"
#include "backends/opencl/memory.h"
#include "base/alloc.h"

typedef struct {
    vcl_kernel base;
    cl_kernel handle; /* It keeps its program alive. */
    vcl_cl_grouping grouping;
    bool may_trap;
    cl_ulong own_local_bytes, most_constant_bytes;
} custom_kernel;

/* What stands for one argument during a launch. */
typedef struct {
    void *handle;        /* A buffer, an image or a sampler. */
    vcl_memory scratch;  /* A copy of the array, or NULL. */
    vcl_texture passing; /* For an image whose texture is not kept. */
} binding;

static vcl_status check_memory(const custom_kernel *self, const vcl_call *call) {
    const vcl_cl_device *device = vcl_cl_device_of(self->base.device);
    double local_bytes = (double)self->own_local_bytes;
    for (int i = 0; i < self->base.parameter_count; i++) {
        const vcl_parameter *parameter = &self->base.parameters[i];
        const vcl_argument *argument = &call->arguments[i];
        if (parameter->kind == VCL_PARAMETER_LOCAL)
            local_bytes += (double)argument->bytes;
        else if (parameter->kind == VCL_PARAMETER_IMAGE)
            VCL_TRY(vcl_cl_images_check(device, &argument->texels));
        else if (parameter->kind == VCL_PARAMETER_CONSTANT &&
                 (cl_ulong)argument->bytes > self->most_constant_bytes)
            return vcl_fail(VCL_VALUE_ERROR,
                            "'%s' has %lld bytes, but %s has %llu of constant memory; declare it "
                            "__global const",
                            parameter->name, (long long)argument->bytes, device->base.id,
                            (unsigned long long)self->most_constant_bytes);
    }
    if (local_bytes > (double)device->limits.local_bytes)
        return vcl_fail(VCL_VALUE_ERROR, "%s needs %.0f bytes of local memory, but %s has %lld",
                        self->base.name, local_bytes, device->base.id,
                        (long long)device->limits.local_bytes);
    return VCL_OK;
}

static vcl_status check(const vcl_kernel *kernel, const vcl_call *call) {
    const custom_kernel *self = (const custom_kernel *)kernel;
    VCL_TRY(vcl_cl_grouping_check(vcl_cl_device_of(kernel->device), &self->grouping, call));
    return check_memory(self, call);
}

static vcl_status copy_view(vcl_cl_device *device, const vcl_argument *argument, cl_mem scratch,
                            bool returns) {
    size_t offset = (size_t)argument->offset;
    cl_int error = vcl_cl.EnqueueCopyBuffer(
        device->queue, returns ? scratch : argument->memory, returns ? argument->memory : scratch,
        returns ? 0 : offset, returns ? offset : 0, (size_t)argument->bytes, 0, NULL, NULL);
    return vcl_cl_check(device, error, "copy a view");
}

/* A pointer can only be the start of a buffer, so a view that starts later is copied. So is one
 * whose whole buffer would not fit in constant memory. */
static vcl_status bind_array(const custom_kernel *self, const vcl_call *call, int index,
                             binding *bindings) {
    const vcl_argument *argument = &call->arguments[index];
    binding *bound = &bindings[index];
    bound->handle = argument->memory;
    bool is_too_large = self->base.parameters[index].kind == VCL_PARAMETER_CONSTANT &&
                        (cl_ulong)argument->block_bytes > self->most_constant_bytes;
    if (!argument->memory || (argument->offset == 0 && !is_too_large))
        return VCL_OK;
    for (int i = 0; i < index; i++) {
        const vcl_argument *other = &call->arguments[i];
        if (bindings[i].scratch && other->memory == argument->memory &&
            other->offset == argument->offset && other->bytes == argument->bytes) {
            bound->handle = bindings[i].scratch;
            return VCL_OK;
        }
    }
    VCL_TRY(vcl_cl_memory_allocate(self->base.device, argument->bytes, &bound->scratch));
    bound->handle = bound->scratch;
    return copy_view(vcl_cl_device_of(self->base.device), argument, bound->scratch, false);
}

static vcl_texture *texture_of(const vcl_argument *argument, binding *bound) {
    return argument->texture ? argument->texture : &bound->passing;
}

static vcl_status bind(const custom_kernel *self, const vcl_call *call, int index,
                       binding *bindings, vcl_cl_argument *set) {
    vcl_cl_device *device = vcl_cl_device_of(self->base.device);
    const vcl_parameter *parameter = &self->base.parameters[index];
    const vcl_argument *argument = &call->arguments[index];
    binding *bound = &bindings[index];
    *set = VCL_CL_ARGUMENT(bound->handle);
    switch (parameter->kind) {
    case VCL_PARAMETER_VALUE:
        *set = (vcl_cl_argument){(size_t)parameter->bytes, argument->value};
        return VCL_OK;
    case VCL_PARAMETER_LOCAL:
        *set = (vcl_cl_argument){(size_t)argument->bytes, NULL};
        return VCL_OK;
    case VCL_PARAMETER_SAMPLER:
        return vcl_cl_sampler_get(device, argument->sampling, &bound->handle);
    case VCL_PARAMETER_IMAGE:
        VCL_TRY(vcl_cl_texture_load(device, texture_of(argument, bound), &argument->texels,
                                    argument->memory));
        bound->handle = texture_of(argument, bound)->handle;
        return VCL_OK;
    default: return bind_array(self, call, index, bindings);
    }
}

/* Returns what was written to the array, if all is well so far, and lets go of the rest. */
static vcl_status unbind(const custom_kernel *self, const vcl_call *call, int index, binding *bound,
                         vcl_status status) {
    const vcl_parameter *parameter = &self->base.parameters[index];
    const vcl_argument *argument = &call->arguments[index];
    if (status == VCL_OK && parameter->is_written && bound->scratch)
        status = copy_view(vcl_cl_device_of(self->base.device), argument, bound->scratch, true);
    if (bound->scratch)
        vcl_cl_memory_release(self->base.device, bound->scratch, argument->bytes);
    if (parameter->kind != VCL_PARAMETER_IMAGE)
        return status;
    vcl_texture *texture = texture_of(argument, bound);
    if (status == VCL_OK && parameter->is_written)
        status = vcl_cl_texture_store(texture, argument->memory);
    /* In a widened texture, the kernel has also written the channels that the image lacks. */
    if (status != VCL_OK || !argument->texture || (parameter->is_written && texture->is_widened))
        vcl_cl_texture_release(texture);
    return status;
}

static vcl_status run(const vcl_kernel *kernel, vcl_call *call) {
    const custom_kernel *self = (const custom_kernel *)kernel;
    vcl_cl_device *device = vcl_cl_device_of(kernel->device);
    VCL_TRY(vcl_cl_context_open(device));
    if (self->may_trap)
        vcl_cl_traps_guard();
    binding bindings[VCL_MAX_PARAMETERS];
    vcl_cl_argument arguments[VCL_MAX_PARAMETERS];
    vcl_status status = VCL_OK;
    int bound = 0;
    for (; bound < kernel->parameter_count && status == VCL_OK; bound++) {
        bindings[bound] = (binding){0};
        status = bind(self, call, bound, bindings, &arguments[bound]);
    }
    vcl_cl_range ranges[2];
    int count = vcl_cl_grouping_cover(device, &self->grouping, call, ranges);
    for (int i = 0; i < count && status == VCL_OK; i++)
        status = vcl_cl_launch_kernel(device, self->handle, ranges[i], arguments, bound);
    for (int i = 0; i < bound; i++)
        status = unbind(self, call, i, &bindings[i], status);
    return status;
}

static void destroy(vcl_kernel *kernel) {
    if (vcl_cl_context_is_usable())
        vcl_cl.ReleaseKernel(((custom_kernel *)kernel)->handle);
    free(kernel);
}

static vcl_status read_limits(const vcl_cl_device *device, custom_kernel *self) {
    vcl_cl.GetKernelWorkGroupInfo(self->handle, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                  sizeof self->own_local_bytes, &self->own_local_bytes, NULL);
    vcl_cl.GetDeviceInfo(device->id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
                         sizeof self->most_constant_bytes, &self->most_constant_bytes, NULL);
    return vcl_cl_grouping_read(device, self->handle, &self->grouping);
}

vcl_status vcl_cl_custom_new(const vcl_kernel *described, vcl_cl_program *program, const char *name,
                             vcl_cl_traits traits, vcl_kernel **kernel) {
    vcl_cl_device *device = vcl_cl_program_device(program);
    VCL_TRY(vcl_cl_context_open(device));
    custom_kernel *self = vcl_alloc(sizeof *self);
    if (!self)
        return VCL_MEMORY_ERROR;
    *self = (custom_kernel){.base = *described,
                            .grouping.ignores_groups = traits.ignores_groups,
                            .may_trap = traits.may_divide && device->base.kind == VCL_DEVICE_CPU};
    self->base.device = &device->base;
    self->base.check = check;
    self->base.run = run;
    self->base.destroy = destroy;
    cl_int error = CL_SUCCESS;
    self->handle = vcl_cl.CreateKernel(vcl_cl_program_handle(program), name, &error);
    if (error != CL_SUCCESS) {
        free(self);
        return vcl_cl_check(device, error, "find the kernel");
    }
    vcl_status status = read_limits(device, self);
    if (status == VCL_OK)
        *kernel = &self->base;
    else
        destroy(&self->base);
    return status;
}
