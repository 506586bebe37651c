#include "routines/sparse.h"

#include "engine/record.h"
#include "ir/kinds/sparse.h"
#include "routines/elementwise.h"

enum { ARRAY_COUNT = VCL_SPARSE_STARTS + 1 };

static bool is_vector(const vcl_array *array, int64_t least) {
    return array->layout.ndim == 1 && array->layout.shape[0] >= least;
}

static bool can_multiply(const vcl_csr *matrix, const vcl_array *dense) {
    vcl_dtype index = matrix->indices->dtype;
    return is_vector(matrix->values, 1) && is_vector(matrix->indices, 1) &&
           is_vector(matrix->starts, 2) && vcl_array_size(dense) > 0 &&
           (dense->layout.ndim == 1 || dense->layout.ndim == 2) &&
           (index == VCL_INT32 || index == VCL_INT64) && matrix->starts->dtype == index &&
           (dense->dtype == VCL_INT64 || vcl_dtype_is(dense->dtype, VCL_KIND_FLOATING)) &&
           matrix->values->dtype == dense->dtype;
}

/* Adds a contiguous array, moved on by `shift` and by these strides along the two axes. */
static void add_input(vcl_sketch *sketch, const vcl_array *array, int shift, int down, int across) {
    vcl_layout *layout = &vcl_sketch_add(sketch, array, array->dtype)->layout;
    layout->ndim = 0;
    layout->offset += shift;
    vcl_layout_append(layout, sketch->domain.shape[0], down);
    vcl_layout_append(layout, sketch->domain.shape[1], across);
}

static vcl_status record(const vcl_work *work, const vcl_array arrays[ARRAY_COUNT], bool fuses,
                         vcl_array *result) {
    const vcl_array *dense = &arrays[VCL_SPARSE_DENSE], *starts = &arrays[VCL_SPARSE_STARTS];
    int64_t columns = dense->layout.ndim == 2 ? dense->layout.shape[1] : 1;
    vcl_sketch sketch;
    if (fuses)
        vcl_sketch_begin(&sketch, VCL_RECIPE_SPARSE, 0, dense->dtype);
    else
        vcl_sketch_begin_call(&sketch, &vcl_sparse_kind, 0, dense->dtype);
    sketch.domain = (vcl_layout){.ndim = 2, .shape = {vcl_array_size(starts) - 1, columns}};
    VCL_TRY(vcl_layout_check_size(&sketch.domain, vcl_dtype_size(dense->dtype)));
    vcl_layout_pack(&sketch.domain);
    add_input(&sketch, dense, 0, 0, 1);
    add_input(&sketch, &arrays[VCL_SPARSE_INDICES], 0, 0, 0);
    add_input(&sketch, &arrays[VCL_SPARSE_VALUES], 0, 0, 0);
    add_input(&sketch, starts, 0, 1, 0);
    add_input(&sketch, starts, 1, 1, 0);
    vcl_array pitch;
    vcl_weak_integer(columns, &pitch);
    if (fuses)
        vcl_sketch_add(&sketch, &pitch, VCL_INT64);
    VCL_TRY(vcl_record(work, &sketch, result));
    result->layout.ndim = dense->layout.ndim;
    return VCL_OK;
}

vcl_status vcl_sparse_product(const vcl_csr *matrix, const vcl_array *dense, bool fuses,
                              vcl_array *result) {
    if (!can_multiply(matrix, dense))
        return vcl_fail(VCL_VALUE_ERROR, "expected the arrays of a CSR matrix, and a dense one");
    const vcl_array *given[ARRAY_COUNT] = {dense, matrix->indices, matrix->values, matrix->starts};
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, given, ARRAY_COUNT));
    vcl_array arrays[ARRAY_COUNT];
    vcl_status status = VCL_OK;
    int made = 0;
    while (made < ARRAY_COUNT &&
           (status = vcl_as_contiguous(given[made], given[made]->dtype, &arrays[made])) == VCL_OK)
        made++;
    if (status == VCL_OK)
        status = record(&work, arrays, fuses, result);
    while (made > 0)
        vcl_array_release(&arrays[--made]);
    return status;
}
