/* The meaning of a task, spelled out. It borrows only the engine's loops, on single elements; the
 * Python tests check those against NumPy. */
#include <stdlib.h>
#include <string.h>

#include "backends/host/host.h"
#include "base/numeric.h"
#include "random_task.h"

typedef struct {
    const vcl_task *task;
    const vcl_memory *memory;
    int64_t points;
    vcl_scalar *values[VCL_MAX_STEPS]; /* Of each step at every point. */
} evaluation;

static int64_t position_at(const vcl_task *task, const vcl_access *access, int64_t point) {
    int64_t position = access->offset;
    for (int axis = task->ndim - 1; axis >= 0; point /= task->shape[axis--])
        position += point % task->shape[axis] * access->strides[axis];
    return position;
}

/* Counts the points of the nest along some of its axes only. */
static int64_t index_along(const vcl_task *task, vcl_axes axes, int64_t point) {
    int64_t index = 0, scale = 1;
    for (int axis = task->ndim - 1; axis >= 0; point /= task->shape[axis--]) {
        if (vcl_axes_has(axes, axis)) {
            index += point % task->shape[axis] * scale;
            scale *= task->shape[axis];
        }
    }
    return index;
}

static char *element(const evaluation *e, const vcl_step *step, int64_t point, int64_t past) {
    const vcl_access *access = &e->task->accesses[step->slot];
    int size = vcl_dtype_size(access->dtype);
    int64_t last = e->task->buffers[access->buffer].bytes / size - 1;
    int64_t position = vcl_min(vcl_max(position_at(e->task, access, point) + past, 0), last);
    return (char *)e->memory[access->buffer] + position * size;
}

static void run_point(const evaluation *e, const vcl_step *step, int64_t point, vcl_scalar *out) {
    const vcl_scalar *args[3] = {NULL};
    vcl_dtype operand = VCL_BOOL;
    for (int i = 0; i < vcl_step_arity(step); i++) {
        args[i] = &e->values[step->args[i]][point];
        operand = e->task->steps[step->args[i]].dtype;
    }
    const void *inputs[3] = {args[0], args[1], args[2]};
    size_t size = (size_t)vcl_dtype_size(step->dtype);
    switch (step->kind) {
    case VCL_STEP_LOAD: memcpy(out, element(e, step, point, 0), size); break;
    case VCL_STEP_SCALAR: *out = e->task->scalars[step->slot]; break;
    case VCL_STEP_INDEX:
        out->i64 = position_at(e->task, &e->task->accesses[step->slot], point);
        break;
    case VCL_STEP_CAST: vcl_host_cast_loop(operand, step->dtype)(out, inputs, 0, 1); break;
    case VCL_STEP_APPLY: vcl_host_op_loop(step->op, operand)(out, inputs, 0, 1); break;
    case VCL_STEP_GATHER: memcpy(out, element(e, step, point, args[0]->i64), size); break;
    case VCL_STEP_STORE: memcpy(element(e, step, point, 0), args[0], size); break;
    default: memcpy(element(e, step, point, args[1]->i64), args[0], size);
    }
}

static void run_fold(const evaluation *e, const vcl_step *step, vcl_scalar *out) {
    const vcl_task *task = e->task;
    vcl_dtype dtype = task->steps[step->args[0]].dtype;
    vcl_loop combine = vcl_host_op_loop(vcl_reductions[step->op].combine, dtype);
    struct {
        vcl_scalar total, position;
    } *rows = calloc((size_t)e->points, sizeof *rows);
    for (int64_t point = 0; point < e->points; point++) {
        int64_t row = index_along(task, ~task->reduced, point);
        int64_t place = index_along(task, task->reduced, point);
        vcl_scalar total = e->values[step->args[0]][point];
        if (place > 0)
            combine(&total, (const void *[]){&rows[row].total, &total}, 0, 1);
        if (memcmp(&total, &rows[row].total, (size_t)vcl_dtype_size(dtype)) != 0)
            rows[row].position.i64 = place;
        out[point] = rows[row].total = total;
    }
    for (int64_t point = 0; step->kind == VCL_STEP_REDUCE && point < e->points; point++) {
        int64_t row = index_along(task, ~task->reduced, point);
        out[point] = vcl_reduction_gives_position(step->op) ? rows[row].position : rows[row].total;
    }
    free(rows);
}

static void run_nonzero(const vcl_task *task, const vcl_memory *memory) {
    int64_t found = 0, room = task->buffers[1].bytes / 8;
    for (int64_t i = 0; i < task->shape[0] && found < room; i++)
        if (((const uint8_t *)memory[0])[i])
            ((int64_t *)memory[1])[found++] = i;
}

void naive_run(const vcl_task *task, const vcl_memory *memory) {
    if (task->called == &vcl_nonzero_kind)
        run_nonzero(task, memory);
    evaluation e = {task, memory, vcl_task_points(task), {NULL}};
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        e.values[i] = calloc((size_t)e.points, sizeof(vcl_scalar));
        if (step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_SCAN)
            run_fold(&e, step, e.values[i]);
        else
            for (int64_t point = 0; point < e.points; point++)
                run_point(&e, step, point, &e.values[i][point]);
    }
    for (int i = 0; i < task->step_count; i++)
        free(e.values[i]);
}
