/* Images and samplers for a user's kernel. An image's contents belong to an array; a texture is the
 * device's copy in its own layout, which is written back after any kernel that changes it. */
#pragma once

#include "backends/opencl/context.h"
#include "device/kernel.h"

/* Asks the driver the first time. Needs the graph's lock. */
bool vcl_cl_images_are_supported(const vcl_cl_device *device);
/* Fails if the device cannot hold an image of that size. */
vcl_status vcl_cl_images_check(const vcl_cl_device *device, const vcl_texels *texels);

/* Makes `texture` a copy of `elements` on `device`, unless it is that already. */
vcl_status vcl_cl_texture_load(vcl_cl_device *device, vcl_texture *texture,
                               const vcl_texels *texels, cl_mem elements);
/* Queues a copy the other way. */
vcl_status vcl_cl_texture_store(const vcl_texture *texture, cl_mem elements);
/* Leaves it as {0}. Queued work may still be using it. */
void vcl_cl_texture_release(vcl_texture *texture);

/* The device keeps the sampler for good. */
vcl_status vcl_cl_sampler_get(const vcl_cl_device *device, vcl_sampling sampling, void **sampler);
