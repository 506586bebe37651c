/* Puts a task's loop nest in the form that task.h promises. */
#include "base/numeric.h"
#include "ir/task.h"

static bool is_reduced(const vcl_task *task, int axis) {
    return vcl_axes_has(task->reduced, axis);
}

static bool has_ordered_rows(const vcl_task *task) {
    for (int i = 0; i < task->step_count; i++)
        if (task->steps[i].kind == VCL_STEP_REDUCE &&
            vcl_reduction_gives_position(task->steps[i].op))
            return true;
    return false;
}

/* Positive if the accesses would rather have axis `a` outside `b`. Each votes with its element
 * size, and a write outweighs the reads: scattered writes cost more. */
static int64_t votes(const vcl_task *task, int a, int b) {
    int64_t total = 0;
    for (int i = 0; i < task->access_count; i++) {
        const vcl_access *access = &task->accesses[i];
        int64_t outer = vcl_abs(access->strides[a]), inner = vcl_abs(access->strides[b]);
        if (access->buffer < 0 || !outer || !inner)
            continue;
        int64_t weight = vcl_dtype_size(access->dtype);
        if (task->buffers[access->buffer].written)
            weight *= INT64_C(16) * VCL_MAX_ACCESSES;
        total += outer > inner ? weight : -weight;
    }
    return total;
}

/* Lists the axes longer than one, outermost first. */
static int order_axes(const vcl_task *task, int *order) {
    bool ordered_rows = has_ordered_rows(task);
    int count = 0;
    for (int axis = 0; axis < task->ndim; axis++) {
        if (task->shape[axis] == 1)
            continue;
        int place = count;
        for (int other = count - 1; other >= 0 && task->kind != VCL_TASK_SCATTER; other--) {
            int64_t verdict = votes(task, axis, order[other]);
            if (verdict < 0 ||
                (ordered_rows && is_reduced(task, axis) && is_reduced(task, order[other])))
                break;
            if (verdict > 0)
                place = other;
        }
        for (int other = count++; other > place; other--)
            order[other] = order[other - 1];
        order[place] = axis;
    }
    return count;
}

static bool walk_as_one(const vcl_task *task, int outer, int inner) {
    if (is_reduced(task, outer) != is_reduced(task, inner))
        return false;
    for (int i = 0; i < task->access_count; i++) {
        const int64_t *strides = task->accesses[i].strides;
        if (strides[outer] != strides[inner] * task->shape[inner])
            return false;
    }
    return true;
}

void vcl_task_simplify(vcl_task *task) {
    int order[VCL_MAX_DIMS], innermost[VCL_MAX_DIMS], ndim = 0;
    int64_t shape[VCL_MAX_DIMS];
    vcl_axes reduced = 0;
    int count = order_axes(task, order);
    for (int i = 0; i < count; i++) {
        if (i == 0 || !walk_as_one(task, order[i - 1], order[i])) {
            reduced |= (vcl_axes)is_reduced(task, order[i]) << ndim;
            shape[ndim++] = 1;
        }
        shape[ndim - 1] *= task->shape[order[i]];
        innermost[ndim - 1] = order[i];
    }
    for (int i = 0; i < task->access_count; i++) {
        int64_t *strides = task->accesses[i].strides, kept[VCL_MAX_DIMS];
        for (int axis = 0; axis < ndim; axis++)
            kept[axis] = strides[innermost[axis]];
        strides[0] = 0;
        for (int axis = 0; axis < ndim; axis++)
            strides[axis] = kept[axis];
    }
    task->shape[0] = 1;
    for (int axis = 0; axis < ndim; axis++)
        task->shape[axis] = shape[axis];
    task->ndim = ndim ? ndim : 1;
    task->reduced = reduced;
}
