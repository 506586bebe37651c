#include "plan/locate.h"

typedef struct {
    int axis;
    int64_t length, stride;
} run;

static bool continues(const vcl_snap_recipe *recipe, const run *outer, int inner) {
    if (recipe->kind == VCL_RECIPE_CONCAT && (outer->axis == recipe->axis || inner == recipe->axis))
        return false;
    for (int i = 0; i < recipe->operand_count; i++) {
        const vcl_snap_operand *operand = &recipe->operands[i];
        if (operand->node &&
            operand->strides[outer->axis] != operand->strides[inner] * recipe->shape[inner])
            return false;
    }
    return true;
}

/* Lists the node's axes from slowest to fastest, joining those that the operands walk as one. */
static int find_runs(const vcl_snap_recipe *recipe, run *runs) {
    int sorted[VCL_MAX_DIMS], ndim = 0, count = 0;
    for (int axis = 0; axis < recipe->ndim; axis++) {
        if (recipe->shape[axis] == 1 || vcl_axes_has(recipe->reduced, axis))
            continue;
        int place = ndim++;
        for (; place > 0 && recipe->strides[sorted[place - 1]] < recipe->strides[axis]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = axis;
    }
    for (int i = 0; i < ndim; i++) {
        int axis = sorted[i];
        int64_t length = recipe->shape[axis];
        if (count > 0 && continues(recipe, &runs[count - 1], axis))
            length *= runs[--count].length;
        runs[count++] = (run){axis, length, recipe->strides[axis]};
    }
    return count;
}

/* Takes the whole multiples of `stride` out of `rest`, rounding toward zero. */
static int64_t take_digit(int64_t *rest, int64_t stride) {
    int64_t digit = stride == 1 || *rest == 0 ? *rest : *rest == stride ? 1 : *rest / stride;
    *rest -= digit * stride;
    return digit;
}

bool vcl_locate(const vcl_snap_recipe *recipe, const vcl_region *region, const vcl_path *path,
                vcl_location *location) {
    const vcl_task *nest = &region->task;
    run runs[VCL_MAX_DIMS];
    location->most_axes = region->most_axes;
    int ndim = location->ndim = nest->ndim;
    location->count = find_runs(recipe, runs);
    int64_t offset = path->offset, strides[VCL_MAX_DIMS];
    for (int axis = 0; axis < ndim; axis++)
        strides[axis] = nest->shape[axis] == 1 ? 0 : path->strides[axis];

    /* Write the offset and each stride in the mixed radix of the node's strides. The digits are
     * the coordinates as long as none of them ever carries. */
    for (int i = 0; i < location->count; i++) {
        vcl_coordinate *coordinate = &location->coordinates[i];
        coordinate->axis = runs[i].axis;
        coordinate->origin = take_digit(&offset, runs[i].stride);
        coordinate->low = coordinate->high = coordinate->origin;
        for (int axis = 0; axis < ndim; axis++) {
            coordinate->steps[axis] = take_digit(&strides[axis], runs[i].stride);
            int64_t reach = coordinate->steps[axis] * (nest->shape[axis] - 1);
            *(reach < 0 ? &coordinate->low : &coordinate->high) += reach;
        }
        if (coordinate->low < 0 || coordinate->high >= runs[i].length)
            return false;
    }
    return true;
}

void vcl_locate_operand(const vcl_location *location, const vcl_snap_operand *operand,
                        vcl_path *path) {
    path->offset = operand->offset;
    for (int axis = 0; axis < location->most_axes; axis++)
        path->strides[axis] = 0;
    for (int i = 0; i < location->count; i++) {
        const vcl_coordinate *coordinate = &location->coordinates[i];
        int64_t stride = operand->strides[coordinate->axis];
        path->offset += coordinate->origin * stride;
        for (int axis = 0; axis < location->ndim; axis++)
            path->strides[axis] += coordinate->steps[axis] * stride;
    }
}
