#include "routines/fourier.h"

#include "base/numeric.h"
#include "engine/record.h"
#include "ir/fourier.h"
#include "routines/elementwise.h"

static bool gives_reals(int option) {
    return option & VCL_FOURIER_HALF && option & VCL_FOURIER_INVERSE;
}

static bool is_well_formed(const vcl_array *array, int axis, int others, int64_t length,
                           int option) {
    bool is_complex = vcl_dtype_is(array->dtype, VCL_KIND_COMPLEX);
    int most_others = gives_reals(option) ? 0 : (int)vcl_min(axis, VCL_MAX_DIMS - 3);
    return others >= 0 && others <= most_others && vcl_dtype_is(array->dtype, VCL_KIND_FLOATING) &&
           vcl_array_size(array) > 0 && length > 0 &&
           array->layout.shape[axis] == vcl_fourier_count(option, length, 0) &&
           (!(option & VCL_FOURIER_HALF) || is_complex == (bool)(option & VCL_FOURIER_INVERSE));
}

/* Sees a layout as (outer, axis, inner); false if its strides do not allow that. */
static bool fold_around(const vcl_layout *layout, int axis, vcl_layout *folded) {
    *folded = (vcl_layout){.ndim = 3, .shape = {1, 1, 1}};
    for (int i = 0; i < layout->ndim; i++)
        folded->shape[(i >= axis) + (i > axis)] *= layout->shape[i];
    return vcl_layout_reshape(layout, folded);
}

/* The same with the task's nest, in which the others are split off the outer axis again. */
static void lay_over_nest(const vcl_layout *layout, int axis, int others, vcl_layout *nest) {
    vcl_layout folded;
    fold_around(layout, axis, &folded);
    *nest = (vcl_layout){.ndim = others + 1, .offset = layout->offset};
    for (int i = others; i >= 0; i--) {
        nest->shape[i] = i ? layout->shape[axis - 1 - others + i] : folded.shape[0];
        nest->strides[i] = folded.strides[0];
        folded.shape[0] /= nest->shape[i];
        folded.strides[0] *= nest->shape[i];
    }
    for (int i = 1; i < 3; i++)
        vcl_layout_append(nest, folded.shape[i], folded.strides[i]);
}

static vcl_status record(const vcl_work *work, const vcl_array *array, int axis, int others,
                         int64_t length, int option, vcl_array *result) {
    vcl_dtype dtype = gives_reals(option) ? vcl_dtype_real(array->dtype)
                                          : vcl_dtype_promote(array->dtype, VCL_COMPLEX64);
    vcl_layout layout;
    vcl_layout_copy(&layout, &array->layout);
    layout.shape[axis] = vcl_fourier_count(option, length, 1);
    VCL_TRY(vcl_layout_check_size(&layout, vcl_dtype_size(dtype)));
    vcl_layout_pack(&layout);

    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_fourier_kind, option, dtype);
    vcl_layout *input = &vcl_sketch_add(&sketch, array, array->dtype)->layout;
    lay_over_nest(&array->layout, axis, others, input);
    lay_over_nest(&layout, axis, others, &sketch.domain);
    sketch.size = vcl_layout_size(&layout);
    sketch.domain.shape[others + 1] = input->shape[others + 1] = length;
    vcl_inexact_operations += (option & VCL_FOURIER_INEXACT) != 0;
    VCL_TRY(vcl_record(work, &sketch, result));
    vcl_layout_copy(&result->layout, &layout);
    return VCL_OK;
}

vcl_status vcl_fourier(const vcl_array *array, int axis, int others, int64_t length, int option,
                       vcl_array *result) {
    if (!is_well_formed(array, axis, others, length, option))
        return vcl_fail(VCL_VALUE_ERROR, "an array of shape %s does not suit this transform",
                        vcl_layout_describe(&array->layout).text);
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &array, 1));
    vcl_layout folded;
    if (array->base && fold_around(&array->layout, axis, &folded))
        return record(&work, array, axis, others, length, option, result);
    vcl_array dense;
    VCL_TRY(vcl_as_contiguous(array, array->dtype, &dense));
    vcl_status status = record(&work, &dense, axis, others, length, option, result);
    vcl_array_release(&dense);
    return status;
}
