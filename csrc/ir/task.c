#include "ir/task.h"

#include <stddef.h>

#include "base/numeric.h"
#include "ir/kinds/sparse.h"

void vcl_task_reset(vcl_task *task, vcl_task_kind kind) {
    task->kind = kind;
    task->called = NULL;
    task->option = task->ndim = 0;
    task->executable = NULL;
    task->reduced = 0;
    task->resident_rows = false;
    task->threads = 1;
    task->may_borrow = false;
    task->poll = NULL;
    task->watch = NULL;
    task->step_count = task->access_count = task->buffer_count = task->scalar_count = 0;
}

void vcl_task_reset_as_call(vcl_task *task, const vcl_kind *called) {
    vcl_task_reset(task, VCL_TASK_CALL);
    task->called = called;
}

const char *vcl_task_name(const vcl_task *task) {
    static const char *const names[] = {[VCL_TASK_MAP] = "map",
                                        [VCL_TASK_REDUCE] = "reduce",
                                        [VCL_TASK_SCAN] = "scan",
                                        [VCL_TASK_SCATTER] = "scatter"};
    return task->called ? task->called->name : names[task->kind];
}

static int sparse_cost(const vcl_task *task, const vcl_step *step) {
    int64_t rows = vcl_sparse_room(task, &task->accesses[task->steps[step->args[0]].slot]);
    int64_t length = vcl_min(vcl_sparse_entries(task, step->slot) / rows, UINT16_MAX);
    return VCL_SPARSE_ENTRY_COST * (int)(length + 2);
}

int vcl_step_cost(const vcl_task *task, const vcl_step *step) {
    switch (step->kind) {
    case VCL_STEP_SCALAR: return 0;
    case VCL_STEP_APPLY: return vcl_op_cost(step->op, task->steps[step->args[0]].dtype);
    case VCL_STEP_SCAN: return 4;
    case VCL_STEP_GATHER:
    case VCL_STEP_SCATTER: return VCL_GATHER_COST;
    case VCL_STEP_SEARCH: return VCL_SEARCH_COST;
    case VCL_STEP_SPARSE: return sparse_cost(task, step);
    case VCL_STEP_UNIFORM: return VCL_UNIFORM_COST;
    default: return 1;
    }
}

int64_t vcl_task_row_length(const vcl_task *task) {
    int64_t length = 1;
    for (int axis = 0; axis < task->ndim; axis++)
        if (vcl_axes_has(task->reduced, axis))
            length *= task->shape[axis];
    return length;
}

static int64_t bytes_reached(const vcl_task *task, const vcl_access *access) {
    int64_t bytes = vcl_dtype_size(access->dtype);
    for (int axis = 0; axis < task->ndim; axis++)
        if (access->strides[axis])
            bytes *= task->shape[axis];
    return bytes;
}

/* Neighbouring accesses, as in a stencil, meet in the cache: a buffer counts once at most. */
static int64_t bytes_read(const vcl_task *task, int buffer, const bool *is_counted) {
    int64_t bytes = 0, most = task->buffers[buffer].bytes;
    for (int i = 0; i < task->access_count && bytes < most; i++)
        if (task->accesses[i].buffer == buffer && !is_counted[i])
            bytes += bytes_reached(task, &task->accesses[i]);
    return vcl_min(bytes, most);
}

int64_t vcl_task_bytes(const vcl_task *task) {
    if (task->called && task->called->is_opaque)
        return task->shape[0];
    bool is_counted[VCL_MAX_ACCESSES] = {false};
    int64_t bytes = 0;
    if (task->called && task->called->reads_whole_buffers) {
        for (int buffer = 0; buffer < task->buffer_count; buffer++)
            bytes += task->buffers[buffer].bytes;
        return bytes;
    }
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_STORE) {
            is_counted[step->slot] = true;
            bytes += bytes_reached(task, &task->accesses[step->slot]);
        } else if (step->kind == VCL_STEP_GATHER || step->kind == VCL_STEP_SCATTER) {
            is_counted[step->slot] = true;
            bytes += vcl_task_points(task) * vcl_dtype_size(step->dtype);
        } else if (step->kind == VCL_STEP_SPARSE) {
            for (int slot = step->slot; slot < step->slot + vcl_step_accesses(step); slot++) {
                is_counted[slot] = true;
                bytes += task->buffers[task->accesses[slot].buffer].bytes;
            }
        }
    }
    for (int buffer = 0; buffer < task->buffer_count; buffer++)
        bytes += bytes_read(task, buffer, is_counted);
    return bytes;
}

double vcl_task_arithmetic(const vcl_task *task) {
    if (task->called && task->called->work)
        return task->called->work(task);
    double points = (double)vcl_task_points(task);
    double rows = points / (double)vcl_task_row_length(task), additions = 0;
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        bool folds = step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_PRODUCT;
        additions += vcl_step_cost(task, step) * (step->per_row && !folds ? rows : points);
    }
    return additions;
}

bool vcl_task_needs_float64(const vcl_task *task) {
    for (int i = 0; i < task->step_count; i++)
        if (vcl_dtype_real(task->steps[i].dtype) == VCL_FLOAT64)
            return true;
    for (int i = 0; i < task->access_count; i++)
        if (vcl_dtype_real(task->accesses[i].dtype) == VCL_FLOAT64)
            return true;
    return false;
}

bool vcl_access_equal(const vcl_access *a, const vcl_access *b, int ndim) {
    if (a->buffer != b->buffer || a->offset != b->offset || a->dtype != b->dtype)
        return false;
    for (int axis = 0; axis < ndim; axis++)
        if (a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

void vcl_access_span(const vcl_task *task, const vcl_access *access, int64_t *low, int64_t *high) {
    *low = *high = access->offset;
    for (int axis = 0; axis < task->ndim; axis++) {
        int64_t reach = (task->shape[axis] - 1) * access->strides[axis];
        *(reach < 0 ? low : high) += reach;
    }
}
