#include "routines/fourier.h"

#include "engine/record.h"
#include "ir/fourier.h"
#include "routines/elementwise.h"

static bool is_well_formed(const vcl_array *array, int axis, int64_t length, int option) {
    bool is_complex = vcl_dtype_is(array->dtype, VCL_KIND_COMPLEX);
    return vcl_dtype_is(array->dtype, VCL_KIND_FLOATING) && vcl_array_size(array) > 0 &&
           length > 0 && array->layout.shape[axis] == vcl_fourier_count(option, length, 0) &&
           (!(option & VCL_FOURIER_HALF) || is_complex == (bool)(option & VCL_FOURIER_INVERSE));
}

/* Sees a layout as (outer, axis, inner); false if its strides do not allow that. */
static bool fold_around(const vcl_layout *layout, int axis, vcl_layout *folded) {
    *folded = (vcl_layout){.ndim = 3, .shape = {1, 1, 1}};
    for (int i = 0; i < layout->ndim; i++)
        folded->shape[(i >= axis) + (i > axis)] *= layout->shape[i];
    return vcl_layout_reshape(layout, folded);
}

static vcl_status record(const vcl_work *work, const vcl_array *array, int axis, int64_t length,
                         int option, vcl_array *result) {
    bool gives_reals = option & VCL_FOURIER_HALF && option & VCL_FOURIER_INVERSE;
    vcl_dtype dtype =
        gives_reals ? vcl_dtype_real(array->dtype) : vcl_dtype_promote(array->dtype, VCL_COMPLEX64);
    vcl_layout layout;
    vcl_layout_copy(&layout, &array->layout);
    layout.shape[axis] = vcl_fourier_count(option, length, 1);
    VCL_TRY(vcl_layout_check_size(&layout, vcl_dtype_size(dtype)));
    vcl_layout_pack(&layout);

    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_fourier_kind, option, dtype);
    vcl_layout *input = &vcl_sketch_add(&sketch, array, array->dtype)->layout;
    fold_around(&array->layout, axis, input);
    input->offset = array->layout.offset;
    fold_around(&layout, axis, &sketch.domain);
    vcl_layout_pack(&sketch.domain);
    sketch.size = vcl_layout_size(&layout);
    sketch.domain.shape[1] = input->shape[1] = length;
    vcl_inexact_operations += (option & VCL_FOURIER_INEXACT) != 0;
    VCL_TRY(vcl_record(work, &sketch, result));
    vcl_layout_copy(&result->layout, &layout);
    return VCL_OK;
}

vcl_status vcl_fourier(const vcl_array *array, int axis, int64_t length, int option,
                       vcl_array *result) {
    if (!is_well_formed(array, axis, length, option))
        return vcl_fail(VCL_VALUE_ERROR, "an array of shape %s does not suit this transform",
                        vcl_layout_describe(&array->layout).text);
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, &array, 1));
    vcl_layout folded;
    if (array->base && fold_around(&array->layout, axis, &folded))
        return record(&work, array, axis, length, option, result);
    vcl_array dense;
    VCL_TRY(vcl_as_contiguous(array, array->dtype, &dense));
    vcl_status status = record(&work, &dense, axis, length, option, result);
    vcl_array_release(&dense);
    return status;
}
