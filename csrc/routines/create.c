#include "routines/create.h"

#include "engine/record.h"
#include "routines/elementwise.h"
#include "routines/views.h"

vcl_status vcl_create_empty(const vcl_layout *dense, vcl_dtype dtype, vcl_device *pin,
                            vcl_array *result) {
    VCL_TRY(vcl_layout_check_size(dense, vcl_dtype_size(dtype)));
    vcl_array_begin(result, dtype, pin);
    vcl_layout_copy(&result->layout, dense);
    char *data;
    /* A large one is allocated wherever it is first written. */
    return vcl_layout_size(dense) <= VCL_SMALL ? vcl_array_allocate_host(result, &data)
                                               : vcl_array_allocate(result);
}

vcl_status vcl_create_full(const vcl_layout *shape, const vcl_array *value, vcl_dtype dtype,
                           vcl_device *pin, vcl_array *result) {
    VCL_TRY(vcl_layout_check_size(shape, vcl_dtype_size(dtype)));
    VCL_TRY(vcl_check_weak_fits(value, dtype));
    /* Not a real view: a lone element is stretched where it lies, so that it stays a constant. */
    vcl_array stretched;
    vcl_array_move(&stretched, value);
    VCL_TRY(vcl_view_stretch_layout(&value->layout, shape, &stretched.layout));
    stretched.pin = pin;
    stretched.is_scalar = false;
    return vcl_copy_array(&stretched, dtype, VCL_ORDER_C, result);
}

vcl_status vcl_create_iota(int64_t length, vcl_device *pin, vcl_array *result) {
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_IOTA, 0, VCL_INT64);
    sketch.domain.ndim = 0;
    sketch.domain.offset = 0;
    vcl_layout_append(&sketch.domain, length, 1);
    VCL_TRY(vcl_layout_check_size(&sketch.domain, sizeof(int64_t)));
    vcl_work work;
    vcl_array_begin(result, VCL_INT64, pin);
    VCL_TRY(vcl_work_begin(&work, &(const vcl_array *){result}, 1));
    if (length > 0 && (length > VCL_SMALL || !work.allows_shortcut))
        return vcl_record(&work, &sketch, result);
    VCL_TRY(vcl_create_empty(&sketch.domain, VCL_INT64, pin, result));
    int64_t *data = (int64_t *)vcl_array_writable(result);
    for (int64_t i = 0; i < length; i++)
        data[i] = i;
    return VCL_OK;
}
