#include "plan/draws.h"

enum { TABLE, STATE, FACTOR = STATE + 3, TERM };

/* Each is long in a kernel's source, and keeps registers throughout. */
enum { MOST_DRAWS = 8 };

/* The region's steps that make this draw; or any, for NULL. */
static int count_steps(const vcl_region *region, const vcl_snap *draw) {
    int count = 0;
    for (int i = 0; i < region->task.step_count; i++)
        count += region->task.steps[i].kind == VCL_STEP_UNIFORM &&
                 (!draw || region->links.origins[i] == draw->number);
    return count;
}

/* The axes that will keep their order, whatever the draw's is. */
static vcl_axes ordered_axes(const vcl_task *nest, const vcl_snap *folding) {
    if (nest->kind == VCL_TASK_SCATTER)
        return vcl_axes_all(nest->ndim);
    bool locates = folding && vcl_reduction_gives_position(folding->recipe->op);
    return locates ? nest->reduced : 0;
}

bool vcl_draw_suits(const vcl_region *region, const vcl_snap *folding, const vcl_snap *draw,
                    const vcl_path *path) {
    const vcl_task *nest = &region->task;
    vcl_axes ordered = ordered_axes(nest, folding);
    vcl_layout layout;
    layout.ndim = 0;
    layout.offset = 0;
    int64_t outer = INT64_MAX;
    for (int axis = 0; axis < nest->ndim; axis++) {
        int64_t stride = path->strides[axis];
        if (stride == 0 || nest->shape[axis] == 1)
            continue;
        if (stride < 0 || (vcl_axes_has(ordered, axis) && stride > outer))
            return false;
        outer = vcl_axes_has(ordered, axis) ? stride : outer;
        vcl_layout_append(&layout, nest->shape[axis], stride);
    }
    return vcl_layout_is_dense(&layout) && count_steps(region, draw) == 0;
}

static int constant_of(vcl_region *region, const vcl_snap_operand *operand) {
    return vcl_region_constant(region, operand->dtype, operand->constant);
}

static int apply(vcl_region *region, vcl_op op, int value, const vcl_snap_operand *operand) {
    vcl_step step = {.kind = VCL_STEP_APPLY, .dtype = operand->dtype, .op = op};
    step.args[0] = (uint16_t)value;
    step.args[1] = (uint16_t)constant_of(region, operand);
    return vcl_region_step(region, step);
}

int vcl_draw_fuse(vcl_region *region, const vcl_snap *draw, const vcl_path *path) {
    region->overflowed |= count_steps(region, NULL) == MOST_DRAWS;
    const vcl_snap_operand *operands = draw->recipe->operands;
    vcl_step step = {.kind = VCL_STEP_UNIFORM, .dtype = draw->dtype};
    for (int i = STATE; i < FACTOR; i++)
        step.args[i - STATE] = (uint16_t)constant_of(region, &operands[i]);
    int value = vcl_region_read(region, step, operands[TABLE].node, path);
    if (draw->recipe->operand_count == FACTOR)
        return value;
    value = apply(region, VCL_OP_MULTIPLY, value, &operands[FACTOR]);
    return apply(region, VCL_OP_ADD, value, &operands[TERM]);
}
