#include "routines/numerics.h"

#include "engine/record.h"
#include "ir/kinds/numerics.h"
#include "routines/elementwise.h"

enum { MOST_VECTORS = 3 };

/* Makes the domain, whose first `kept` axes are the dense result's. */
static void lay_out(vcl_sketch *sketch, const int64_t *shape, int ndim, int kept) {
    sketch->domain.ndim = kept;
    for (int axis = 0; axis < kept; axis++)
        sketch->domain.shape[axis] = shape[axis];
    vcl_layout_pack(&sketch->domain);
    for (int axis = kept; axis < ndim; axis++) {
        vcl_layout_append(&sketch->domain, shape[axis], 0);
        sketch->reduced |= 1U << axis;
    }
}

/* Adds an input whose own axes lie along these of the domain. */
static void add_along(vcl_sketch *sketch, const vcl_array *array, const int *axes) {
    vcl_layout *layout = &vcl_sketch_add(sketch, array, array->dtype)->layout;
    vcl_layout_copy(layout, &sketch->domain);
    layout->offset = array->layout.offset;
    for (int axis = 0; axis < layout->ndim; axis++)
        layout->strides[axis] = 0;
    for (int own = 0; own < array->layout.ndim; own++)
        layout->strides[axes[own]] = array->layout.strides[own];
}

/* Each operand becomes a dense vector along one axis of the domain. */
static vcl_status record_vectors(vcl_sketch *sketch, const vcl_array *const *operands,
                                 const int *axes, int count, vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, operands, count));
    vcl_array dense[MOST_VECTORS];
    vcl_status status = VCL_OK;
    int made = 0;
    for (; made < count; made++) {
        if ((status = vcl_as_contiguous(operands[made], sketch->dtype, &dense[made])) != VCL_OK)
            break;
        dense[made].layout.ndim = 0;
        vcl_layout_append(&dense[made].layout, sketch->domain.shape[axes[made]], 1);
        add_along(sketch, &dense[made], &axes[made]);
    }
    if (status == VCL_OK)
        status = vcl_record(&work, sketch, result);
    while (made > 0)
        vcl_array_release(&dense[--made]);
    return status;
}

static bool is_vector(const vcl_array *array, int64_t least) {
    return array->layout.ndim == 1 && array->layout.shape[0] >= least;
}

vcl_status vcl_interp(const vcl_array *x, const vcl_array *xp, const vcl_array *fp,
                      vcl_array *result) {
    if (vcl_array_size(x) == 0 || !is_vector(xp, 2) ||
        !vcl_layout_same_shape(&xp->layout, &fp->layout))
        return vcl_fail(VCL_VALUE_ERROR, "interp needs points, and two or more pairs of knots");
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_interp_kind, 0, VCL_FLOAT64);
    lay_out(&sketch, (int64_t[]){vcl_array_size(x), vcl_array_size(xp)}, 2, 1);
    VCL_TRY(record_vectors(&sketch, (const vcl_array *[]){x, xp, fp}, (int[]){0, 1, 1}, 3, result));
    vcl_layout_copy(&result->layout, &x->layout);
    vcl_layout_pack(&result->layout);
    return VCL_OK;
}

vcl_status vcl_correlate(const vcl_array *a, const vcl_array *taps, bool leads, int64_t count,
                         vcl_array *result) {
    int64_t length = vcl_array_size(a), tap_count = vcl_array_size(taps);
    if (!is_vector(taps, 1) || !is_vector(a, tap_count) || count <= length - tap_count ||
        count >= length + tap_count || a->dtype != taps->dtype ||
        (a->dtype != VCL_INT64 && !vcl_dtype_is(a->dtype, VCL_KIND_REAL)))
        return vcl_fail(VCL_VALUE_ERROR, "these vectors cannot be correlated");
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_correlate_kind, leads, a->dtype);
    lay_out(&sketch, (int64_t[]){count, length, tap_count}, 3, 1);
    VCL_TRY(record_vectors(&sketch, (const vcl_array *[]){a, taps}, (int[]){1, 2}, 2, result));
    result->layout.ndim = 1;
    return VCL_OK;
}

static bool is_batch(const vcl_array *array, const vcl_array *matrices) {
    const int64_t *shape = array->layout.shape;
    return array->dtype == VCL_FLOAT64 && array->layout.ndim == 3 && vcl_array_size(array) > 0 &&
           shape[0] == matrices->layout.shape[0] && shape[1] == matrices->layout.shape[2] &&
           shape[2] <= VCL_MATRICES_MOST_ROWS;
}

vcl_status vcl_factor_matrices(int option, const vcl_array *matrices, const vcl_array *sides,
                               vcl_array *result) {
    int operation = option % VCL_MATRICES_NARROW;
    if (operation != VCL_MATRICES_SOLVE)
        sides = matrices;
    if (option < 0 || !is_batch(matrices, matrices) || !is_batch(sides, matrices))
        return vcl_fail(VCL_VALUE_ERROR, "expected batches of small matrices of float64");
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){matrices, sides}, 2));
    const int64_t *shape = sides->layout.shape;
    bool is_number = operation == VCL_MATRICES_DETERMINANT;
    int kept = is_number ? 1 : 3;
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_matrices_kind, option, VCL_FLOAT64);
    lay_out(&sketch, (int64_t[]){shape[0], shape[1], is_number ? 1 : shape[2], shape[1]}, 4, kept);
    add_along(&sketch, matrices, (int[]){0, 1, 3});
    if (operation == VCL_MATRICES_SOLVE)
        add_along(&sketch, sides, (int[]){0, 1, 2});
    VCL_TRY(vcl_record(&work, &sketch, result));
    result->layout.ndim = kept;
    return VCL_OK;
}
