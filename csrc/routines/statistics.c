#include "routines/statistics.h"

#include "engine/record.h"
#include "ir/kinds/statistics.h"
#include "routines/elementwise.h"

enum { MOST_OPERANDS = 3, MOST_AXES = 3 };

typedef struct {
    const vcl_array *array;
    vcl_dtype dtype;
    int64_t strides[MOST_AXES]; /* Over the domain, once it is dense. */
} operand;

/* Adds the operands to a sketch that has its domain, and records it. If there is an `extra`, that
 * is a second output of one int64. */
static vcl_status record(vcl_sketch *sketch, const operand *operands, int count, vcl_array *result,
                         vcl_array *extra) {
    const vcl_array *arrays[MOST_OPERANDS];
    for (int i = 0; i < count; i++) {
        arrays[i] = operands[i].array;
        if (vcl_array_size(arrays[i]) == 0 || vcl_dtype_is(arrays[i]->dtype, VCL_KIND_COMPLEX))
            return vcl_fail(VCL_VALUE_ERROR, "%s needs real elements", sketch->called->name);
    }
    vcl_work work;
    vcl_array dense[MOST_OPERANDS];
    vcl_status status = vcl_work_begin(&work, arrays, count);
    int made = 0;
    while (status == VCL_OK && made < count) {
        status = vcl_as_contiguous(arrays[made], operands[made].dtype, &dense[made]);
        made += status == VCL_OK;
    }
    for (int i = 0; i < made; i++) {
        vcl_layout *layout = &vcl_sketch_add(sketch, &dense[i], dense[i].dtype)->layout;
        vcl_layout_copy(layout, &sketch->domain);
        layout->offset = dense[i].layout.offset;
        memcpy(layout->strides, operands[i].strides, sizeof operands[i].strides);
    }
    vcl_layout lone = sketch->domain;
    memset(lone.strides, 0, sizeof lone.strides);
    const vcl_input *output = extra ? vcl_sketch_add_output(sketch, VCL_INT64, &lone) : NULL;
    if (status == VCL_OK)
        status = vcl_record(&work, sketch, result);
    if (status == VCL_OK && extra) {
        vcl_record_output(result, output, extra);
        extra->layout.ndim = 0;
    }
    while (made > 0)
        vcl_array_release(&dense[--made]);
    return status;
}

/* The result follows one of the two axes. */
static vcl_status record_vector(vcl_sketch *sketch, int64_t first, int64_t second, int kept,
                                const operand *operands, int count, vcl_array *result,
                                vcl_array *extra) {
    sketch->domain = (vcl_layout){.ndim = 2, .shape = {first, second}, .strides = {!kept, kept}};
    sketch->reduced = 1U << !kept;
    VCL_TRY(record(sketch, operands, count, result, extra));
    result->layout = (vcl_layout){.ndim = 1, .shape = {kept ? second : first}, .strides = {1}};
    return VCL_OK;
}

static bool is_foldable(vcl_dtype dtype) {
    return vcl_dtype_size(dtype) >= 4 && vcl_dtype_is(dtype, VCL_KIND_SIGNED | VCL_KIND_REAL);
}

vcl_status vcl_tally(int option, const vcl_array *positions, const vcl_array *values,
                     const vcl_array *start, int64_t bins, vcl_array *result, vcl_array *highest) {
    int64_t length = vcl_array_size(positions);
    bool has_values = vcl_array_size(values) != 1, has_starts = vcl_array_size(start) != 1;
    if (bins < 1 || (has_values && vcl_array_size(values) != length) ||
        (has_starts && vcl_array_size(start) != bins) || !is_foldable(start->dtype))
        return vcl_fail(VCL_VALUE_ERROR, "the values or the bins do not suit a tally");
    VCL_TRY(vcl_layout_check_size(&(vcl_layout){.ndim = 2, .shape = {bins, length}}, 16));
    const operand operands[] = {{positions, positions->dtype, {0, 1}},
                                {values, values->dtype, {0, has_values}},
                                {start, start->dtype, {has_starts, 0}}};
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_tally_kind, option, start->dtype);
    return record_vector(&sketch, bins, length, 0, operands, 3, result, highest);
}

vcl_status vcl_place(const vcl_array *elements, const vcl_array *edges, vcl_array *result) {
    int64_t count = vcl_array_size(edges);
    if (count < 2 || count >= INT32_MAX)
        return vcl_fail(VCL_VALUE_ERROR, "there are too few edges, or too many");
    const operand operands[] = {{elements, elements->dtype, {0, 1}}, {edges, VCL_FLOAT64, {1, 0}}};
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_place_kind, 0, VCL_INT32);
    return record_vector(&sketch, count, vcl_array_size(elements), 1, operands, 2, result, NULL);
}

vcl_status vcl_select(const vcl_array *rows, const vcl_array *ranks, bool spreads_nan,
                      vcl_array *result) {
    const int64_t *shape = rows->layout.shape, *wanted = ranks->layout.shape;
    if (rows->layout.ndim != 2 || ranks->layout.ndim != 2 ||
        (wanted[0] != 1 && wanted[0] != shape[0]))
        return vcl_fail(VCL_VALUE_ERROR, "the ranks do not match the rows");
    const operand operands[] = {{rows, rows->dtype, {shape[1], 0, 1}},
                                {ranks, VCL_INT64, {wanted[0] == 1 ? 0 : wanted[1], 1, 0}}};
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_select_kind, spreads_nan, VCL_FLOAT64);
    sketch.domain = (vcl_layout){
        .ndim = 3, .shape = {shape[0], wanted[1], shape[1]}, .strides = {wanted[1], 1, 0}};
    sketch.reduced = 1U << 2;
    sketch.computed = VCL_INT64; /* It only counts, so its bits are NumPy's. */
    VCL_TRY(record(&sketch, operands, 2, result, NULL));
    result->layout.ndim = 2;
    return VCL_OK;
}

vcl_status vcl_partition(const vcl_array *rows, const vcl_array *ranks, bool as_numpy,
                         vcl_array *result) {
    const int64_t *shape = rows->layout.shape;
    if (rows->layout.ndim != 2)
        return vcl_fail(VCL_VALUE_ERROR, "expected a matrix");
    const operand operands[] = {{rows, rows->dtype, {shape[1], 0, 1}},
                                {ranks, VCL_INT64, {0, 1, 0}}};
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_partition_kind, as_numpy, rows->dtype);
    sketch.domain = (vcl_layout){.ndim = 3,
                                 .shape = {shape[0], vcl_array_size(ranks), shape[1]},
                                 .strides = {shape[1], 0, 1}};
    sketch.reduced = 1U << 1;
    sketch.computed = VCL_INT64; /* It only moves elements, so its bits are NumPy's. */
    VCL_TRY(record(&sketch, operands, 2, result, NULL));
    result->layout =
        (vcl_layout){.ndim = 2, .shape = {shape[0], shape[1]}, .strides = {shape[1], 1}};
    return VCL_OK;
}

vcl_status vcl_fold_segments(vcl_reduction reduction, const vcl_array *elements,
                             const vcl_array *starts, vcl_array *result) {
    if (!is_foldable(elements->dtype) ||
        (reduction == VCL_REDUCE_SUM && elements->dtype == VCL_INT32))
        return vcl_fail(VCL_VALUE_ERROR, "such elements have to be widened to be folded");
    const operand operands[] = {{elements, elements->dtype, {0, 1}}, {starts, VCL_INT64, {1, 0}}};
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_segments_kind, reduction, elements->dtype);
    return record_vector(&sketch, vcl_array_size(starts), vcl_array_size(elements), 0, operands, 2,
                         result, NULL);
}
