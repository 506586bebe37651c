#include "backends/opencl/custom/images.h"

#include <string.h>

#include "backends/opencl/memory.h"

enum { WIDE_CHANNELS = 4 };

static int64_t limit_of(const vcl_cl_device *device, cl_uint property) {
    size_t limit = 0;
    vcl_cl.GetDeviceInfo(device->id, property, sizeof limit, &limit, NULL);
    return (int64_t)limit;
}

bool vcl_cl_images_are_supported(const vcl_cl_device *device) {
    static uint32_t asked, supported;
    uint32_t bit = 1U << device->base.index;
    if (!(asked & bit) && vcl_cl_context_is_usable()) {
        cl_uint answer = CL_FALSE;
        vcl_cl.GetDeviceInfo(device->id, CL_DEVICE_IMAGE_SUPPORT, sizeof answer, &answer, NULL);
        asked |= bit;
        supported |= answer ? bit : 0;
    }
    return (supported & bit) != 0;
}

vcl_status vcl_cl_images_check(const vcl_cl_device *device, const vcl_texels *texels) {
    static const char *const sides[] = {"wide", "high", "deep"};
    static const cl_uint properties[2][3] = {
        {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT},
        {CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH}};
    for (int axis = 0; axis < texels->ndim; axis++) {
        int64_t limit = limit_of(device, properties[texels->ndim - 2][axis]);
        if (texels->size[axis] > limit)
            return vcl_fail(VCL_VALUE_ERROR, "a %d-D image on %s is at most %lld %s, not %lld",
                            texels->ndim, device->base.id, (long long)limit, sides[axis],
                            (long long)texels->size[axis]);
    }
    return VCL_OK;
}

static cl_uint channel_type(const vcl_texels *texels) {
    bool normalised = texels->is_normalised;
    switch (texels->dtype) {
    case VCL_INT8: return normalised ? CL_SNORM_INT8 : CL_SIGNED_INT8;
    case VCL_INT16: return normalised ? CL_SNORM_INT16 : CL_SIGNED_INT16;
    case VCL_INT32: return CL_SIGNED_INT32;
    case VCL_UINT8: return normalised ? CL_UNORM_INT8 : CL_UNSIGNED_INT8;
    case VCL_UINT16: return normalised ? CL_UNORM_INT16 : CL_UNSIGNED_INT16;
    case VCL_UINT32: return CL_UNSIGNED_INT32;
    default: return CL_FLOAT;
    }
}

static cl_int create(const vcl_cl_device *device, vcl_texture *texture, int channels) {
    const vcl_texels *texels = &texture->texels;
    cl_uint order = channels == 1 ? CL_R : channels == 2 ? CL_RG : CL_RGBA;
    cl_image_format format = {order, channel_type(texels)};
    cl_image_desc shape = {
        .image_type = texels->ndim == 2 ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_IMAGE3D,
        .image_width = (size_t)texels->size[0],
        .image_height = (size_t)texels->size[1],
        .image_depth = (size_t)texels->size[2],
    };
    /* As for a buffer, this makes a CPU's driver allocate now, while it can still report failure.
     */
    cl_ulong flags = device->base.kind == VCL_DEVICE_CPU ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_int error = CL_SUCCESS;
    texture->is_widened = channels != texels->channels;
    texture->handle = vcl_cl.CreateImage(device->context, CL_MEM_READ_WRITE | flags, &format,
                                         &shape, NULL, &error);
    return error;
}

static cl_int copy(const vcl_texture *texture, cl_mem buffer, bool loads) {
    cl_command_queue queue = vcl_cl_device_of(texture->device)->queue;
    const int64_t *size = texture->texels.size;
    size_t origin[3] = {0}, region[3] = {(size_t)size[0], (size_t)size[1], (size_t)size[2]};
    return loads ? vcl_cl.EnqueueCopyBufferToImage(queue, buffer, texture->handle, 0, origin,
                                                   region, 0, NULL, NULL)
                 : vcl_cl.EnqueueCopyImageToBuffer(queue, texture->handle, buffer, origin, region,
                                                   0, 0, NULL, NULL);
}

/* The channels that an image lacks read as 0, but for the fourth, which reads as 1. */
static cl_int fill_missing(const vcl_texture *texture, cl_mem wide, size_t bytes) {
    const vcl_texels *texels = &texture->texels;
    size_t item = (size_t)vcl_dtype_size(texels->dtype);
    int value_bits = 8 * (int)item - vcl_dtype_is(texels->dtype, VCL_KIND_SIGNED);
    vcl_scalar one = {.u32 = texels->is_normalised ? (1U << value_bits) - 1 : 1};
    if (texels->dtype == VCL_FLOAT32)
        one.f32 = 1;
    char texel[WIDE_CHANNELS * sizeof(float)] = {0};
    memcpy(texel + (WIDE_CHANNELS - 1) * item, &one, item);
    return vcl_cl.EnqueueFillBuffer(vcl_cl_device_of(texture->device)->queue, wide, texel,
                                    WIDE_CHANNELS * item, 0, bytes, 0, NULL, NULL);
}

/* Copies each texel as a row of a rectangle, between narrow rows and wide ones. */
static cl_int copy_channels(const vcl_texture *texture, cl_mem narrow, cl_mem wide, bool loads) {
    const vcl_texels *texels = &texture->texels;
    size_t item = (size_t)vcl_dtype_size(texels->dtype);
    size_t narrow_row = (size_t)texels->channels * item, wide_row = WIDE_CHANNELS * item;
    size_t rows = (size_t)(texels->size[0] * texels->size[1] * texels->size[2]);
    size_t origin[3] = {0}, region[3] = {narrow_row, rows, 1};
    return vcl_cl.EnqueueCopyBufferRect(vcl_cl_device_of(texture->device)->queue,
                                        loads ? narrow : wide, loads ? wide : narrow, origin,
                                        origin, region, loads ? narrow_row : wide_row, 0,
                                        loads ? wide_row : narrow_row, 0, 0, NULL, NULL);
}

static vcl_status transfer(const vcl_texture *texture, cl_mem elements, bool loads) {
    vcl_cl_device *device = vcl_cl_device_of(texture->device);
    if (!texture->is_widened)
        return vcl_cl_check(device, copy(texture, elements, loads), "copy an image");
    const int64_t *size = texture->texels.size;
    int64_t bytes =
        size[0] * size[1] * size[2] * WIDE_CHANNELS * vcl_dtype_size(texture->texels.dtype);
    vcl_memory wide;
    VCL_TRY(vcl_cl_memory_allocate(&device->base, bytes, &wide));
    cl_int error = loads ? fill_missing(texture, wide, (size_t)bytes) : copy(texture, wide, false);
    if (error == CL_SUCCESS)
        error = copy_channels(texture, elements, wide, loads);
    if (error == CL_SUCCESS && loads)
        error = copy(texture, wide, true);
    vcl_cl_memory_release(&device->base, wide, bytes);
    return vcl_cl_check(device, error, "copy an image");
}

vcl_status vcl_cl_texture_load(vcl_cl_device *device, vcl_texture *texture,
                               const vcl_texels *texels, cl_mem elements) {
    /* The rest of `texels` follows from these and the array, which never changes its shape. */
    if (texture->device == &device->base && texture->texels.ndim == texels->ndim &&
        texture->texels.is_normalised == texels->is_normalised)
        return VCL_OK;
    vcl_cl_texture_release(texture);
    vcl_texture made = {.device = &device->base, .texels = *texels};
    cl_int error = create(device, &made, texels->channels);
    /* Only four channels are promised. PoCL has no format with two, and calls it another error. */
    if (error != CL_SUCCESS && texels->channels != WIDE_CHANNELS)
        error = create(device, &made, WIDE_CHANNELS);
    VCL_TRY(vcl_cl_check(device, error, "create an image"));
    vcl_status status = transfer(&made, elements, true);
    *texture = made;
    if (status != VCL_OK)
        vcl_cl_texture_release(texture);
    return status;
}

vcl_status vcl_cl_texture_store(const vcl_texture *texture, cl_mem elements) {
    return transfer(texture, elements, false);
}

void vcl_cl_texture_release(vcl_texture *texture) {
    if (texture->handle && vcl_cl_context_is_usable())
        vcl_cl.ReleaseMemObject(texture->handle);
    *texture = (vcl_texture){0};
}

vcl_status vcl_cl_sampler_get(const vcl_cl_device *device, vcl_sampling sampling, void **sampler) {
    static const cl_uint modes[VCL_EDGE_COUNT] = {CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP,
                                                  CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT};
    static cl_sampler samplers[VCL_MAX_DEVICES][2][2][VCL_EDGE_COUNT];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    cl_sampler *slot =
        &samplers[device->base.index][sampling.is_linear][sampling.is_normalised][sampling.edge];
    cl_int error = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!*slot)
        *slot =
            vcl_cl.CreateSampler(device->context, sampling.is_normalised, modes[sampling.edge],
                                 sampling.is_linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &error);
    *sampler = *slot;
    pthread_mutex_unlock(&lock);
    return vcl_cl_check(device, error, "create a sampler");
}
