/* Calling a user's kernel with arrays of any layout: where it runs, and what it is given. */
#pragma once

#include "device/kernel.h"
#include "graph/array.h"

typedef struct {
    const char *extensions; /* Each is terminated, and an empty one ends the list. */
    bool images;
    bool float64; /* Perhaps: a device that has it is preferred, but none is refused. */
} vcl_kernel_needs;

typedef struct {
    vcl_device *device;
    bool is_forced;
} vcl_kernel_place;

/* The OpenCL device for a call: `asked` unless that is NULL, else the arrays' pin, else the device
 * in force if it can run the kernel, else the best that can. `arrays` are those of the arguments
 * that are ours already. May release the lock. */
vcl_status vcl_kernel_choose_device(const char *name, const vcl_kernel_needs *needs,
                                    vcl_device *asked, const vcl_array *const *arrays, int count,
                                    vcl_kernel_place *place);

/* `arrays` has an entry for each parameter, NULL where it takes no array. Their dtypes fit. The
 * kernel sees each in C order, and what it reads as it was before the call. */
vcl_status vcl_kernel_call(vcl_kernel *kernel, vcl_call *call, const vcl_array *const *arrays,
                           bool is_forced);

/* How an array is an image of `ndim` dimensions, for a kernel that sees its texels as `seen`:
 * float32, int32 or uint32; or bool, if that is not known. */
vcl_status vcl_kernel_find_texels(const vcl_array *array, int ndim, vcl_dtype seen,
                                  vcl_texels *texels);
