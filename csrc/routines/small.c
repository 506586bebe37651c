#include "routines/small.h"

#include "backends/host/host.h"
#include "ir/overlap.h"

enum { OUTPUT_SLOT = 3, UNCAST_SLOT = 4, CHEAP_COST = 8 };

/* The lock guards it. Only the pages that get used are ever mapped. */
static _Alignas(64) char scratch[5][VCL_SMALL_IF_DUE * sizeof(vcl_scalar) + 320];

static const void *converted(const void *data, vcl_dtype from, vcl_dtype to, int64_t count,
                             void *room) {
    if (from == to)
        return data;
    vcl_host_cast_loop(from, to)(room, &data, 0, count);
    return room;
}

static vcl_loop loop_of(const vcl_application *step) {
    return step->kind == VCL_RECIPE_MAP ? vcl_host_op_loop(step->op, step->computed)
                                        : vcl_host_cast_loop(step->computed, step->computed);
}

bool vcl_small_scalars(const vcl_application *step, vcl_array *result) {
    const void *inputs[3];
    vcl_scalar values[3], value = {0};
    for (int i = 0; i < step->count; i++) {
        const vcl_array *operand = step->operands[i];
        const char *data = operand->layout.ndim == 0 ? vcl_array_readable(operand) : NULL;
        if (!data)
            return false;
        inputs[i] =
            converted(data, operand->dtype, vcl_application_operand(step, i), 1, &values[i]);
    }
    loop_of(step)(&value, inputs, 0, 1);
    vcl_array_of_value(result, vcl_application_result(step), value);
    return true;
}

const vcl_array *vcl_small_match(const vcl_application *step) {
    const vcl_array *model = NULL;
    for (int i = 0; i < step->count; i++) {
        const vcl_array *operand = step->operands[i];
        if (!operand->base && operand->layout.ndim == 0)
            continue;
        if (!operand->base || operand->dtype != vcl_application_operand(step, i) ||
            !vcl_array_readable(operand) || !vcl_layout_is_contiguous(&operand->layout) ||
            (model && !vcl_layout_same_shape(&model->layout, &operand->layout)))
            return NULL;
        model = operand;
    }
    int64_t size = model ? vcl_array_size(model) : 0;
    return size > 1 && size <= VCL_SMALL ? model : NULL;
}

vcl_status vcl_small_apply_matched(const vcl_application *step, const vcl_array *model,
                                   vcl_device *pin, vcl_array *result) {
    const void *inputs[3];
    vcl_scalar values[3];
    unsigned uniform = 0;
    for (int i = 0; i < step->count; i++) {
        const vcl_array *operand = step->operands[i];
        uniform |= (unsigned)!operand->base << i;
        inputs[i] = converted(vcl_array_readable(operand), operand->dtype,
                              vcl_application_operand(step, i), 1, &values[i]);
    }
    char *data;
    vcl_array_begin(result, vcl_application_result(step), pin);
    vcl_layout_copy(&result->layout, &model->layout);
    vcl_layout_pack(&result->layout);
    VCL_TRY(vcl_array_allocate_host(result, &data));
    loop_of(step)(data, inputs, uniform, vcl_array_size(model));
    return VCL_OK;
}

bool vcl_small_can_apply(const vcl_sketch *sketch, bool is_due) {
    for (int i = 0; i < sketch->count; i++) {
        const vcl_array *array = sketch->inputs[i].array;
        if (!vcl_array_readable(array))
            return false;
        is_due |= array->base && vcl_node_is_shared(array->base->node);
    }
    /* Costly work of that size is worth a second thread. */
    is_due &=
        sketch->kind == VCL_RECIPE_COPY || vcl_op_cost(sketch->op, sketch->computed) <= CHEAP_COST;
    return vcl_layout_size(&sketch->domain) <= (is_due ? VCL_SMALL_IF_DUE : VCL_SMALL);
}

static bool has_strides_of(const vcl_layout *view, const vcl_layout *packed) {
    for (int axis = 0; axis < view->ndim; axis++)
        if (view->shape[axis] != 1 && view->strides[axis] != packed->strides[axis])
            return false;
    return true;
}

const void *vcl_small_dense(const vcl_array *array, const vcl_layout *view,
                            const vcl_layout *packed, vcl_dtype dtype, int slot) {
    const char *data = vcl_array_readable(array);
    if (!has_strides_of(view, packed)) {
        char *room = scratch[array->dtype == dtype ? slot : UNCAST_SLOT];
        vcl_host_copy(room, packed->strides, data, view->strides, view->shape, view->ndim,
                      vcl_dtype_size(array->dtype));
        data = room;
    }
    return converted(data, array->dtype, dtype, vcl_layout_size(view), scratch[slot]);
}

static vcl_footprint footprint_of(const vcl_array *array) {
    return (vcl_footprint){&array->layout, (int64_t)(intptr_t)array->base->node->storage->host,
                           vcl_dtype_size(array->dtype)};
}

static bool may_overlap(const vcl_array *a, const vcl_array *b) {
    return a->base && vcl_may_overlap(footprint_of(a), footprint_of(b));
}

void vcl_small_apply(const vcl_application *step, const vcl_sketch *sketch, const vcl_array *out,
                     char *data, bool is_new) {
    const vcl_layout *packed = &sketch->domain;
    const vcl_input *first = &sketch->inputs[0];
    int item_size = vcl_dtype_size(out->dtype);
    if (step->kind == VCL_RECIPE_COPY && first->array->dtype == out->dtype &&
        (is_new || !may_overlap(first->array, out))) {
        vcl_host_copy(data, out->layout.strides, vcl_array_readable(first->array),
                      first->layout.strides, packed->shape, packed->ndim, item_size);
        return;
    }

    const void *inputs[3];
    vcl_scalar values[3];
    unsigned uniform = 0;
    vcl_dtype made = vcl_application_result(step);
    bool is_direct = is_new || (made == out->dtype && has_strides_of(&out->layout, packed));
    for (int i = 0; i < step->count; i++) {
        const vcl_input *input = &sketch->inputs[i];
        const vcl_array *array = input->array;
        const char *own = vcl_array_readable(array);
        if (vcl_array_size(array) == 1) {
            uniform |= 1U << i;
            inputs[i] = &values[i];
            vcl_host_cast_loop(array->dtype, input->dtype)(&values[i], &(const void *){own}, 0, 1);
            continue;
        }
        inputs[i] = vcl_small_dense(array, &input->layout, packed, input->dtype, i);
        if (is_direct && !is_new && inputs[i] == own)
            is_direct = (own == data && vcl_dtype_size(array->dtype) == item_size) ||
                        !may_overlap(array, out);
    }
    int64_t count = vcl_layout_size(packed);
    loop_of(step)(is_direct ? data : scratch[OUTPUT_SLOT], inputs, uniform, count);
    if (!is_direct)
        vcl_host_copy(
            data, out->layout.strides,
            converted(scratch[OUTPUT_SLOT], made, out->dtype, count, scratch[UNCAST_SLOT]),
            packed->strides, packed->shape, packed->ndim, item_size);
}
