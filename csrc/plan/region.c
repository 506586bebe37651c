#include "plan/region.h"

#include <string.h>

void vcl_region_begin(vcl_region *region, vcl_task_kind kind, const vcl_snap *root) {
    region->overflowed = region->has_merged = false;
    region->origin = root;
    vcl_task_reset(&region->task, kind);
}

/* Claims the next entry of a table, or entry 0 if it is full. */
static int next_entry(vcl_region *region, int *count, int capacity) {
    if (*count < capacity)
        return (*count)++;
    region->overflowed = true;
    return 0;
}

static int buffer_of(vcl_region *region, vcl_snap *holder) {
    vcl_task *task = &region->task;
    for (int buffer = 0; buffer < task->buffer_count; buffer++)
        if (region->holders[buffer] == holder)
            return buffer;
    int buffer = next_entry(region, &task->buffer_count, VCL_MAX_BUFFERS);
    region->holders[buffer] = holder;
    task->buffers[buffer] = (vcl_task_buffer){.bytes = holder->bytes};
    return buffer;
}

int vcl_region_access(vcl_region *region, vcl_snap *holder, vcl_dtype dtype, const vcl_path *path,
                      bool written) {
    vcl_task *task = &region->task;
    int slot = next_entry(region, &task->access_count, VCL_MAX_ACCESSES);
    vcl_access *access = &task->accesses[slot];
    access->buffer = holder ? buffer_of(region, holder) : -1;
    access->dtype = dtype;
    access->offset = path->offset;
    for (int axis = 0; axis < region->most_axes; axis++)
        access->strides[axis] = path->strides[axis];
    if (holder) {
        task->buffers[access->buffer].written |= written;
        task->buffers[access->buffer].read |= !written;
    }
    return slot;
}

static bool same_value(const vcl_region *region, int a, int b) {
    const vcl_step *x = &region->task.steps[a], *y = &region->task.steps[b];
    return a == b || (x->kind == VCL_STEP_SCALAR && y->kind == VCL_STEP_SCALAR &&
                      region->links.constants[x->slot] == region->links.constants[y->slot]);
}

static bool same_step(const vcl_region *region, const vcl_step *a, const vcl_step *b) {
    if (a->op != b->op || a->dtype != b->dtype || a->slot != b->slot)
        return false;
    for (int i = 0; i < vcl_step_arity(a); i++)
        if (!same_value(region, a->args[i], b->args[i]))
            return false;
    return true;
}

static int append_step(vcl_region *region, vcl_step step) {
    int index = next_entry(region, &region->task.step_count, VCL_MAX_STEPS);
    region->task.steps[index] = step;
    region->links.origins[index] = region->origin->number;
    region->links.faults[index] = region->origin->recipe->faults;
    return index;
}

int vcl_region_step(vcl_region *region, vcl_step step) {
    const vcl_task *task = &region->task;
    /* An equal step would have come after its arguments; or after a scalar's twin. */
    int first = vcl_step_arity(&step) > 0 && task->steps[step.args[0]].kind != VCL_STEP_SCALAR
                    ? step.args[0] + 1
                    : 0;
    for (int i = first; i < task->step_count && !region->overflowed; i++) {
        if (task->steps[i].kind == step.kind && same_step(region, &task->steps[i], &step)) {
            region->has_merged |= vcl_step_arity(&step) > 0;
            return i;
        }
    }
    return append_step(region, step);
}

int vcl_region_read(vcl_region *region, vcl_step step, vcl_snap *holder, const vcl_path *path) {
    vcl_task *task = &region->task;
    vcl_dtype dtype = step.kind == VCL_STEP_SEARCH ? task->steps[step.args[0]].dtype : step.dtype;
    int slot = vcl_region_access(region, holder, dtype, path, false);
    step.slot = (uint16_t)slot;
    for (int other = 0; other < slot; other++) {
        if (vcl_access_equal(&task->accesses[other], &task->accesses[slot], task->ndim)) {
            task->access_count--;
            step.slot = (uint16_t)other;
            break;
        }
    }
    return vcl_region_step(region, step);
}

/* Equal scalars keep their own slots: a kernel's structure must not depend on their values. */
int vcl_region_constant(vcl_region *region, vcl_dtype dtype, int constant) {
    int slot = next_entry(region, &region->task.scalar_count, VCL_MAX_SCALARS);
    region->links.constants[slot] = (uint16_t)constant;
    return append_step(region, (vcl_step){.kind = VCL_STEP_SCALAR, .dtype = dtype, .slot = slot});
}

int vcl_region_cast(vcl_region *region, int step, vcl_dtype dtype) {
    if (region->task.steps[step].dtype == dtype)
        return step;
    return vcl_region_step(region,
                           (vcl_step){.kind = VCL_STEP_CAST, .dtype = dtype, .args = {step}});
}

/* Merging two steps can leave the scalars of one unused. */
static void drop_unused_scalars(vcl_region *region) {
    vcl_task *task = &region->task;
    vcl_task_links *links = &region->links;
    bool used[VCL_MAX_STEPS];
    memset(used, 0, (size_t)task->step_count);
    for (int i = 0; i < task->step_count; i++)
        for (int arg = 0; arg < vcl_step_arity(&task->steps[i]); arg++)
            used[task->steps[i].args[arg]] = true;
    uint16_t moved_to[VCL_MAX_STEPS];
    int count = task->step_count;
    task->step_count = task->scalar_count = 0;
    for (int i = 0; i < count; i++) {
        vcl_step step = task->steps[i];
        if (step.kind == VCL_STEP_SCALAR) {
            if (!used[i])
                continue;
            links->constants[task->scalar_count] = links->constants[step.slot];
            step.slot = (uint16_t)task->scalar_count++;
        }
        for (int arg = 0; arg < vcl_step_arity(&step); arg++)
            step.args[arg] = moved_to[step.args[arg]];
        moved_to[i] = (uint16_t)task->step_count;
        links->origins[task->step_count] = links->origins[i];
        links->faults[task->step_count] = links->faults[i];
        task->steps[task->step_count++] = step;
    }
}

static bool moves_along_rows(const vcl_task *task, const vcl_step *step) {
    if (!vcl_step_has_access(step))
        return false;
    for (int axis = 0; axis < task->ndim; axis++)
        if (vcl_axes_has(task->reduced, axis) && task->accesses[step->slot].strides[axis])
            return true;
    return false;
}

static void mark_rows(vcl_task *task) {
    bool after_fold[VCL_MAX_STEPS];
    for (int i = 0; i < task->step_count; i++) {
        vcl_step *step = &task->steps[i];
        bool folds = step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_PRODUCT;
        bool per_row = !moves_along_rows(task, step), uses_fold = false;
        for (int arg = 0; arg < vcl_step_arity(step); arg++) {
            per_row &= task->steps[step->args[arg]].per_row;
            uses_fold |= after_fold[step->args[arg]];
        }
        step->per_row = per_row || folds;
        after_fold[i] = uses_fold || folds;
        task->resident_rows |= uses_fold && (folds || !per_row);
    }
}

static bool can_fault(const vcl_task *task, const vcl_step *step) {
    vcl_dtype from = task->steps[step->args[0]].dtype;
    switch (step->kind) {
    case VCL_STEP_APPLY: return vcl_op_can_fault(step->op, from);
    case VCL_STEP_CAST: return vcl_cast_can_fault(from, step->dtype);
    default: return vcl_dtype_is(step->dtype, VCL_KIND_FLOATING) && step->op <= VCL_REDUCE_PROD;
    }
}

static void keep_possible_faults(const vcl_task *task, vcl_task_links *links) {
    links->is_watched = false;
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        if (links->faults[i] &&
            (vcl_step_has_access(step) || vcl_step_arity(step) == 0 || !can_fault(task, step)))
            links->faults[i] = 0;
        links->is_watched |= links->faults[i] != 0;
    }
}

void vcl_region_finish(vcl_region *region) {
    vcl_task *task = &region->task;
    if (region->has_merged && task->scalar_count > 1)
        drop_unused_scalars(region);
    keep_possible_faults(task, &region->links);
    if (task->kind == VCL_TASK_REDUCE || task->kind == VCL_TASK_CALL)
        mark_rows(task);
    if (task->kind != VCL_TASK_CALL)
        vcl_task_simplify(task);
}
