#include "routines/look_up.h"

#include "engine/record.h"
#include "routines/elementwise.h"

static vcl_status record_gather(const vcl_array *table, const vcl_array *offsets,
                                vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){table, offsets}, 2));
    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, VCL_RECIPE_GATHER, 0, table->dtype);
    sketch.computed = VCL_INT64;
    vcl_layout_copy(&sketch.domain, &offsets->layout);
    vcl_layout_pack(&sketch.domain);
    vcl_layout *first = &vcl_sketch_add(&sketch, table, table->dtype)->layout;
    first->shape[0] = sketch.domain.shape[0];
    first->strides[0] = 0;
    vcl_sketch_add(&sketch, offsets, VCL_INT64);
    return vcl_record(&work, &sketch, result);
}

vcl_status vcl_look_up(const vcl_array *table, const vcl_array *positions, vcl_array *result) {
    int64_t length = vcl_array_size(table);
    if (table->layout.ndim != 1 || table->layout.strides[0] != 1 || length < 2 ||
        (length & (length - 1)) || positions->layout.ndim != 1 || positions->dtype != VCL_INT64 ||
        vcl_array_size(positions) == 0)
        return vcl_fail(VCL_VALUE_ERROR, "expected a table and a vector of positions");
    vcl_array offsets, mask;
    vcl_array_alias(&offsets, positions);
    vcl_weak_integer(length - 1, &mask);
    VCL_TRY(vcl_map_update(VCL_OP_BITWISE_AND, &offsets, &mask));
    vcl_status status = record_gather(table, &offsets, result);
    vcl_array_release(&offsets);
    return status;
}
