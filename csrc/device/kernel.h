/* A kernel that the user wrote, built for one device, and one call of it.
 *
 * A backend sees only flat runs of bytes here. Ordering with pending work, and anything strided,
 * is settled above it. */
#pragma once

#include "device/device.h"

enum { VCL_MAX_PARAMETERS = 128, VCL_NAME_BYTES = 96 };

/* In the order of pyvcl/_kernels/signature.py. */
typedef enum {
    VCL_PARAMETER_VALUE,
    VCL_PARAMETER_POINTER,
    VCL_PARAMETER_CONSTANT, /* A pointer to OpenCL's constant memory. */
    VCL_PARAMETER_LOCAL,
    VCL_PARAMETER_IMAGE,
    VCL_PARAMETER_SAMPLER,
} vcl_parameter_kind;

/* The type is a value's own, or what a pointer points to. */
typedef struct {
    char name[VCL_NAME_BYTES], declaration[VCL_NAME_BYTES]; /* For messages. */
    vcl_parameter_kind kind;
    bool is_written;
    int lanes;       /* 1, or a vector's length. 0 for a struct or void, which has no dtype. */
    vcl_dtype dtype; /* Of one lane. For an image, the type that the kernel sees its texels as. */
    bool is_half;    /* The lanes are float16, which has no dtype; `dtype` is uint16. */
    int bytes;
    int alignment; /* That a pointer's address needs. */
    int ndim;      /* Of an image. */
} vcl_parameter;

/* How an array's elements are laid out as an image. */
typedef struct {
    int ndim, channels;
    int64_t size[3]; /* Width first. */
    vcl_dtype dtype;
    bool is_normalised; /* Integers that the kernel sees as floats of at most 1. */
} vcl_texels;

/* A device's own copy of an image, kept from call to call. It starts as {0}. Whoever has claimed
 * the image's array for writing may use it. */
typedef struct {
    vcl_device *device;
    void *handle;
    vcl_texels texels;
    bool is_widened; /* It has four channels, for want of a format with fewer. */
} vcl_texture;

typedef enum {
    VCL_EDGE_CLAMP_TO_EDGE,
    VCL_EDGE_CLAMP,
    VCL_EDGE_REPEAT,
    VCL_EDGE_MIRRORED_REPEAT,
    VCL_EDGE_COUNT,
} vcl_edge;

typedef struct {
    bool is_linear, is_normalised;
    vcl_edge edge;
} vcl_sampling;

typedef struct {
    /* An array, or an image's elements: `bytes` from `offset` in a block of `block_bytes`. Host
     * memory, wrapped or not, has no offset. `memory` is NULL for an empty array. */
    vcl_memory memory;
    int64_t offset, bytes, block_bytes; /* `bytes` is also the size of local memory. */
    const void *value;
    vcl_texels texels;
    vcl_texture *texture; /* NULL if the device's copy is not to be kept. */
    vcl_sampling sampling;
} vcl_argument;

typedef struct {
    int ndim;
    int64_t size[3], local[3]; /* `local` is all zero if the user left it open. */
    int threads;
    vcl_argument *arguments; /* One for each parameter. */

    /* If this says so, `run` may stop with VCL_RAISED. Running the same call again does the rest.
     */
    bool (*is_interrupted)(void);
    void *progress; /* The backend's, between such runs. The caller frees it. */
} vcl_call;

typedef struct vcl_kernel vcl_kernel;

/* A backend's own record of a kernel begins with this, where only the engine's fields change. */
struct vcl_kernel {
    vcl_device *device;
    char name[VCL_NAME_BYTES];
    bool prints;
    _Atomic bool
        was_compiled; /* The engine's: it took a compiler, and no call has reported that yet. */
    const char *lasting_name; /* The engine's: NULL at first, then a copy that outlives it. */
    int parameter_count;
    vcl_parameter *parameters; /* Whoever made the kernel frees them. */

    /* Refuses a call that the device cannot run, before any array is touched. May be NULL. */
    vcl_status (*check)(const vcl_kernel *kernel, const vcl_call *call);
    /* Runs a call of at least one item, or queues it. Called without the graph's lock. */
    vcl_status (*run)(const vcl_kernel *kernel, vcl_call *call);
    void (*destroy)(vcl_kernel *kernel);
};

static inline int64_t vcl_call_items(const vcl_call *call) {
    int64_t items = 1;
    for (int axis = 0; axis < call->ndim; axis++)
        items *= call->size[axis];
    return items;
}
