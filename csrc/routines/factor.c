#include "routines/factor.h"

#include "choose/machine.h"
#include "device/registry.h"
#include "engine/record.h"
#include "ir/kinds/factor.h"

static bool may_have_worker(const vcl_device *device) {
    for (const vcl_library *each = vcl_registry_libraries(device); each; each = each->next)
        if (each->kind == &vcl_factor_kind && !each->is_absent)
            return true;
    return false;
}

vcl_status vcl_factor_may_move(const vcl_array *matrix, const vcl_array *sides, bool *may_move) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){matrix, sides}, 2));
    *may_move = work.target.device && may_have_worker(work.target.device);
    uint32_t candidates = work.target.device ? 0 : vcl_machine_candidates() & ~1U;
    FOR_EACH_DEVICE (index, candidates)
        *may_move |= !vcl_machine_device(index) || may_have_worker(vcl_machine_device(index));
    return VCL_OK;
}

/* Its rows lie along the first axis of the domain, and its columns along `axis`. */
static void add_matrix(vcl_sketch *sketch, const vcl_array *array, int axis) {
    vcl_layout *layout = &vcl_sketch_add(sketch, array, array->dtype)->layout;
    vcl_layout_copy(layout, &sketch->domain);
    layout->offset = array->layout.offset;
    layout->strides[0] = array->layout.strides[0];
    layout->strides[axis] = array->layout.strides[1];
    layout->strides[3 - axis] = 0;
}

static bool is_like(const vcl_array *array, const vcl_array *matrix) {
    return array->layout.ndim == 2 && vcl_array_size(array) > 1 && array->dtype == matrix->dtype &&
           vcl_dtype_real(array->dtype) == VCL_FLOAT64 &&
           array->layout.shape[0] == matrix->layout.shape[1];
}

vcl_status vcl_factor(int option, const vcl_array *matrix, const vcl_array *sides,
                      vcl_array *result) {
    if (option != VCL_FACTOR_SOLVE)
        sides = matrix;
    if (option < 0 || option >= VCL_FACTOR_OPTION_COUNT || !is_like(matrix, matrix) ||
        !is_like(sides, matrix))
        return vcl_fail(VCL_VALUE_ERROR, "expected a square matrix of float64 or complex128");
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, (const vcl_array *[]){matrix, sides}, 2));
    bool is_pair = option == VCL_FACTOR_DETERMINANT;
    int64_t rows = matrix->layout.shape[0], columns = is_pair ? 2 : sides->layout.shape[1];
    vcl_sketch sketch;
    vcl_sketch_begin_call(&sketch, &vcl_factor_kind, option, matrix->dtype);
    sketch.domain = (vcl_layout){
        .ndim = 3, .shape = {rows, columns, rows}, .strides = {is_pair ? 0 : columns, 1, 0}};
    sketch.reduced = 1U << 2 | is_pair;
    sketch.size = is_pair ? 2 : rows * columns;
    add_matrix(&sketch, matrix, 2);
    if (option == VCL_FACTOR_SOLVE)
        add_matrix(&sketch, sides, 1);
    VCL_TRY(vcl_record(&work, &sketch, result));
    result->layout = (vcl_layout){.ndim = 2, .shape = {is_pair ? 1 : rows, columns}};
    vcl_layout_pack(&result->layout);
    return VCL_OK;
}
