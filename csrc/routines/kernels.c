#include "routines/kernels.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "engine/kernel.h"
#include "engine/record.h"
#include "ir/overlap.h"
#include "routines/elementwise.h"

/* One call's arrays: as the user gave them, and as the kernel is to see them. */
typedef struct {
    vcl_kernel *kernel;
    vcl_call *call;
    const vcl_array *given[VCL_MAX_PARAMETERS], *seen[VCL_MAX_PARAMETERS]; /* NULL if empty. */
    vcl_array *copies; /* One for each parameter; NULL until one is needed. */
} staging;

static bool is_written(const staging *self, int index) {
    return self->kernel->parameters[index].is_written;
}

typedef enum { APART, SAME_BLOCK, OVERLAPPING, IDENTICAL } relation;

static relation relate(const vcl_array *a, const vcl_array *b) {
    vcl_footprint first = {&a->layout, 0, vcl_dtype_size(a->dtype)};
    vcl_footprint second = {&b->layout, 0, vcl_dtype_size(b->dtype)};
    if (!a->base || !b->base)
        return APART;
    if (a->base != b->base) {
        const vcl_storage *one = a->base->node->storage, *other = b->base->node->storage;
        if (!one || !other || !vcl_storages_meet(one, other, &first.origin, &second.origin))
            return APART;
    }
    if (!vcl_may_overlap(first, second))
        return a->base == b->base ? APART : SAME_BLOCK;
    if (a->dtype != b->dtype || vcl_array_size(a) != vcl_array_size(b) ||
        first.origin + a->layout.offset * first.item_size !=
            second.origin + b->layout.offset * second.item_size)
        return OVERLAPPING;
    vcl_layout moved;
    vcl_layout_copy(&moved, &b->layout);
    moved.offset = a->layout.offset;
    bool is_same =
        (vcl_layout_is_contiguous(&a->layout) && vcl_layout_is_contiguous(&moved)) ||
        (vcl_layout_same_shape(&a->layout, &moved) && vcl_layout_same_elements(&a->layout, &moved));
    return is_same ? IDENTICAL : OVERLAPPING;
}

static vcl_status check_output(const staging *self, int index) {
    const vcl_parameter *parameter = &self->kernel->parameters[index];
    const vcl_array *array = self->given[index];
    const char *fault = array->is_readonly                 ? "is read-only"
                        : !array->base || array->is_scalar ? "is a scalar"
                        : vcl_array_size(array) && vcl_may_repeat(&array->layout)
                            ? "repeats elements"
                            : NULL;
    if (fault)
        return vcl_fail(VCL_VALUE_ERROR,
                        "%s() may write '%s', but the array %s; declare the pointer const, or pass "
                        "a copy",
                        self->kernel->name, parameter->declaration, fault);
    return VCL_OK;
}

/* A kernel could leave any byte in an array of bools, so it writes bytes that are then cast. */
static vcl_dtype dtype_seen(const staging *self, int index) {
    vcl_dtype dtype = self->given[index]->dtype;
    const vcl_parameter *parameter = &self->kernel->parameters[index];
    bool is_typed_as_bool = parameter->lanes > 0 && parameter->dtype == VCL_BOOL;
    return dtype == VCL_BOOL && parameter->is_written && !is_typed_as_bool ? VCL_UINT8 : dtype;
}

static bool is_only_on(const vcl_array *array, const vcl_device *device) {
    const vcl_storage *storage = array->base ? array->base->node->storage : NULL;
    return storage && !device->shares_host_memory && !storage->has_writer &&
           storage->valid == vcl_storage_place(device);
}

static vcl_status use_copy(staging *self, int index) {
    if (!self->copies)
        self->copies = vcl_alloc_zeroed((size_t)self->kernel->parameter_count * sizeof(vcl_array));
    if (!self->copies)
        return VCL_MEMORY_ERROR;
    vcl_array plain, copy;
    vcl_array_move(&plain, self->given[index]);
    plain.is_scalar = false;
    if (!plain.pin && is_only_on(&plain, self->kernel->device))
        plain.pin =
            self->kernel->device; /* Or the whole array might travel for the sake of a view. */
    VCL_TRY(vcl_copy_array(&plain, dtype_seen(self, index), VCL_ORDER_C, &copy));
    vcl_array_move(&self->copies[index], &copy);
    self->seen[index] = &self->copies[index];
    self->call->arguments[index].texture = NULL;
    return VCL_OK;
}

static vcl_status stage(staging *self, int index) {
    const vcl_array *array = self->given[index];
    bool needs_copy = !array->base || !vcl_layout_is_contiguous(&array->layout) ||
                      dtype_seen(self, index) != array->dtype;
    bool is_image = self->kernel->parameters[index].kind == VCL_PARAMETER_IMAGE;
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        if (i == index || !self->given[i] || !(is_written(self, i) || is_image))
            continue;
        relation how = relate(array, self->given[i]);
        if (!is_written(self, index)) {
            /* Two parameters may see one image in different formats, so each has its own. */
            needs_copy |= how >= OVERLAPPING && (is_written(self, i) || i < index);
        } else if (!is_written(self, i)) {
            continue;
        } else if (how == OVERLAPPING || (how == IDENTICAL && is_image)) {
            return vcl_fail(VCL_VALUE_ERROR,
                            "%s() may write both '%s' and '%s', and they overlap; declare the one "
                            "that it only reads const",
                            self->kernel->name, self->kernel->parameters[index].name,
                            self->kernel->parameters[i].name);
        } else if (how == IDENTICAL && i < index) {
            self->seen[index] = self->seen[i];
            return VCL_OK;
        } else {
            /* A device would return each of the two blocks whole, over the other's elements. */
            needs_copy |= how == SAME_BLOCK && i < index;
        }
    }
    self->seen[index] = array;
    return needs_copy ? use_copy(self, index) : VCL_OK;
}

static vcl_status stage_and_run(staging *self, bool is_forced) {
    int count = self->kernel->parameter_count;
    for (int i = 0; i < count; i++)
        if (self->given[i])
            VCL_TRY(stage(self, i));
    VCL_TRY(vcl_kernel_run(self->kernel, self->call, self->seen, is_forced));
    for (int i = 0; self->copies && i < count; i++)
        if (self->copies[i].base && is_written(self, i))
            VCL_TRY(vcl_assign(self->given[i], &self->copies[i]));
    return VCL_OK;
}

vcl_status vcl_kernel_call(vcl_kernel *kernel, vcl_call *call, const vcl_array *const *arrays,
                           bool is_forced) {
    staging self;
    self.kernel = kernel;
    self.call = call;
    self.copies = NULL;
    for (int i = 0; i < kernel->parameter_count; i++) {
        self.given[i] = arrays[i];
        self.seen[i] = NULL;
        if (!arrays[i])
            continue;
        if (is_written(&self, i))
            VCL_TRY(check_output(&self, i));
        call->arguments[i].bytes = vcl_array_size(arrays[i]) * vcl_dtype_size(arrays[i]->dtype);
        if (call->arguments[i].bytes == 0)
            self.given[i] = NULL;
    }
    if (kernel->check)
        VCL_TRY(kernel->check(kernel, call));
    if (vcl_call_items(call) == 0)
        return VCL_OK;
    vcl_status status = stage_and_run(&self, is_forced);
    for (int i = 0; self.copies && i < kernel->parameter_count; i++)
        vcl_array_release(&self.copies[i]);
    free(self.copies);
    return status;
}

static vcl_status check_texel_type(vcl_dtype dtype, vcl_dtype seen) {
    bool fits = seen == VCL_BOOL || vcl_dtypes[dtype].kind == vcl_dtypes[seen].kind ||
                (seen == VCL_FLOAT32 && vcl_dtype_size(dtype) < 4);
    if (fits)
        return VCL_OK;
    const char *suffix = seen == VCL_FLOAT32 ? "f" : seen == VCL_INT32 ? "i" : "ui";
    return vcl_fail(VCL_TYPE_ERROR, "read_image%s and write_image%s cannot use an image of %s",
                    suffix, suffix, vcl_dtypes[dtype].name);
}

vcl_status vcl_kernel_find_texels(const vcl_array *array, int ndim, vcl_dtype seen,
                                  vcl_texels *texels) {
    const vcl_layout *layout = &array->layout;
    int64_t channels = layout->ndim == ndim + 1 ? layout->shape[ndim] : layout->ndim == ndim;
    if (channels != 1 && channels != 2 && channels != 4)
        return vcl_fail(VCL_VALUE_ERROR,
                        "a %d-D image has the shape (%sheight, width), or that and 1, 2 or 4 "
                        "channels, not %s",
                        ndim, ndim == 3 ? "depth, " : "", vcl_layout_describe(layout).text);
    VCL_TRY(check_texel_type(array->dtype, seen));
    *texels = (vcl_texels){.ndim = ndim,
                           .channels = (int)channels,
                           .size = {1, 1, 1},
                           .dtype = array->dtype,
                           .is_normalised = seen == VCL_FLOAT32 && array->dtype != VCL_FLOAT32};
    for (int axis = 0; axis < ndim; axis++)
        texels->size[axis] = layout->shape[ndim - 1 - axis];
    return VCL_OK;
}
