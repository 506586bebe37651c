#include "routines/apply.h"

#include "base/numeric.h"
#include "base/text.h"
#include "engine/evaluate.h"
#include "engine/write.h"
#include "routines/create.h"
#include "routines/elementwise.h"
#include "routines/order.h"
#include "routines/small.h"

static vcl_status refuse_shapes(const vcl_application *step, const vcl_array *out) {
    if (step->kind == VCL_RECIPE_COPY && out)
        return vcl_fail(VCL_VALUE_ERROR,
                        "could not broadcast input array from shape %s into shape %s",
                        vcl_layout_describe(&step->operands[0]->layout).text,
                        vcl_layout_describe(&out->layout).text);
    vcl_text shapes = {0};
    for (int i = 0; i < step->count; i++)
        vcl_text_append(&shapes, " %s", vcl_layout_describe(&step->operands[i]->layout).text);
    if (out)
        vcl_text_append(&shapes, " into an output of shape %s",
                        vcl_layout_describe(&out->layout).text);
    vcl_status_describe("%s: operands could not be broadcast together with shapes%s",
                        vcl_ops[step->op].name, shapes.data ? shapes.data : "");
    vcl_text_free(&shapes);
    return VCL_VALUE_ERROR;
}

/* Stretches the operands to the sketch's domain. Only assignment may drop leading axes. */
static bool sketch_inputs(vcl_sketch *sketch, const vcl_application *step) {
    sketch->computed = step->computed;
    for (int i = 0; i < step->count; i++) {
        const vcl_array *operand = step->operands[i];
        vcl_input *input = vcl_sketch_add(sketch, operand, vcl_application_operand(step, i));
        if ((operand->layout.ndim > sketch->domain.ndim && step->kind == VCL_RECIPE_MAP) ||
            !vcl_layout_stretch(&operand->layout, &sketch->domain, &input->layout))
            return false;
    }
    return true;
}

static void pack_domain(vcl_sketch *sketch, vcl_order order) {
    vcl_layout *domain = &sketch->domain;
    if (order == VCL_ORDER_C || domain->ndim < 2) {
        vcl_layout_pack(domain);
    } else if (order == VCL_ORDER_F) {
        vcl_layout_reverse_axes(domain);
        vcl_layout_pack(domain);
        vcl_layout_reverse_axes(domain);
    } else {
        const vcl_layout *models[VCL_MAX_INPUTS];
        vcl_axis_order axes;
        for (int i = 0; i < sketch->count; i++)
            models[i] = &sketch->inputs[i].layout;
        if (order == VCL_ORDER_KEEP)
            vcl_order_of_copy(models[0], &axes);
        else
            vcl_order_of_ufunc(models, sketch->count, domain->ndim, &axes);
        vcl_order_pack(domain, &axes);
    }
}

/* Only a task looks for floating-point faults. */
static vcl_status heed_faults(vcl_work *work, const vcl_application *step, vcl_dtype stored) {
    if (!work->target.origin.faults)
        return VCL_OK;
    if (vcl_cast_can_fault(vcl_application_result(step), stored) ||
        (step->kind == VCL_RECIPE_MAP && vcl_op_can_fault(step->op, step->computed)))
        work->allows_shortcut = false;
    for (int i = 0; i < step->count; i++)
        VCL_TRY(vcl_work_heed_cast(work, step->operands[i], vcl_application_operand(step, i)));
    return VCL_OK;
}

/* Whether a vector with gaps, such as a column, would be read along each of many rows. */
static bool is_worth_packing(const vcl_input *input, const vcl_layout *domain) {
    enum { LEAST_ROWS = 32, LEAST_POINTS = 1 << 17 };
    int64_t length = vcl_array_size(input->array), points = vcl_layout_size(domain);
    if (points < LEAST_POINTS || length < LEAST_ROWS || points / length < LEAST_ROWS)
        return false;
    for (int axis = 0; axis < domain->ndim; axis++)
        if (domain->strides[axis] == 1 && domain->shape[axis] == length)
            return vcl_abs(input->layout.strides[axis]) > 1;
    return false;
}

/* Such an operand is packed once here, rather than for every row. */
static vcl_status record_packed(const vcl_work *work, vcl_sketch *sketch, int first,
                                vcl_array *result) {
    while (first < sketch->count && !is_worth_packing(&sketch->inputs[first], &sketch->domain))
        first++;
    if (first == sketch->count)
        return vcl_record(work, sketch, result);
    vcl_input *input = &sketch->inputs[first];
    vcl_array packed;
    VCL_TRY(vcl_copy_array(input->array, input->array->dtype, VCL_ORDER_C, &packed));
    input->array = &packed;
    vcl_layout_stretch(&packed.layout, &sketch->domain, &input->layout);
    vcl_status status = vcl_evaluate_node(packed.base->node);
    if (status == VCL_OK)
        status = record_packed(work, sketch, first + 1, result);
    vcl_array_release(&packed);
    return status;
}

vcl_status vcl_apply(const vcl_application *step, vcl_order order, vcl_array *result) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, step->operands, step->count));
    VCL_TRY(heed_faults(&work, step, vcl_application_result(step)));
    const vcl_array *model =
        work.allows_shortcut && order != VCL_ORDER_F ? vcl_small_match(step) : NULL;
    if (model)
        return vcl_small_apply_matched(step, model, work.pin, result);
    vcl_dtype dtype = vcl_application_result(step);
    bool gives_scalar = step->kind == VCL_RECIPE_MAP || step->operands[0]->is_scalar;
    if (work.allows_shortcut && gives_scalar && vcl_small_scalars(step, result)) {
        result->pin = work.pin;
        return VCL_OK;
    }

    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, step->kind, step->op, dtype);
    vcl_layout *domain = &sketch.domain;
    domain->ndim = 0;
    for (int i = 0; i < step->count; i++)
        if (!vcl_layout_broadcast_shape(domain, &step->operands[i]->layout))
            return refuse_shapes(step, NULL);
    VCL_TRY(vcl_layout_check_size(domain, vcl_dtype_size(dtype)));
    sketch_inputs(&sketch, step);
    bool is_empty = vcl_layout_size(domain) == 0; /* It then has no order to pass on. */
    pack_domain(&sketch, is_empty ? VCL_ORDER_C : order);

    if (is_empty)
        return vcl_create_empty(domain, dtype, work.pin, result);
    if (work.allows_shortcut && vcl_small_can_apply(&sketch, false)) {
        char *data;
        vcl_array_begin(result, dtype, work.pin);
        vcl_layout_copy(&result->layout, domain);
        VCL_TRY(vcl_array_allocate_host(result, &data));
        vcl_small_apply(step, &sketch, result, data, true);
    } else {
        VCL_TRY(record_packed(&work, &sketch, 0, result));
    }
    result->is_scalar = gives_scalar && domain->ndim == 0;
    return VCL_OK;
}

vcl_status vcl_apply_into(const vcl_application *step, const vcl_array *out) {
    VCL_TRY(vcl_check_writable(out));
    vcl_application all = *step;
    all.operands[all.count++] = out;
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, all.operands, all.count));
    VCL_TRY(heed_faults(&work, step, out->dtype));

    vcl_sketch sketch;
    vcl_sketch_begin(&sketch, step->kind, step->op, out->dtype);
    vcl_layout_copy(&sketch.domain, &out->layout);
    if (!sketch_inputs(&sketch, step))
        return refuse_shapes(step, out);
    int64_t size = vcl_array_size(out);
    if (size == 0)
        return VCL_OK;
    const vcl_layout *model = &out->layout;
    vcl_layout_pack_like(&sketch.domain, &model, 1);

    char *data = work.allows_shortcut ? vcl_array_writable(out) : NULL;
    if (data && vcl_small_can_apply(&sketch, size < out->base->node->size ||
                                                 vcl_node_is_shared(out->base->node))) {
        vcl_small_apply(step, &sketch, out, data, false);
        return VCL_OK;
    }
    vcl_node *value;
    VCL_TRY(vcl_record_node(&work, &sketch, &value));
    vcl_status status = vcl_write(out, value);
    vcl_node_release(value);
    return status;
}
