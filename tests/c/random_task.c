#include "random_task.h"

#include <stdlib.h>

#include "backends/host/host.h"
#include "base/numeric.h"

#define PICK(array) (array)[below(VCL_COUNT_OF(array))]

static const vcl_dtype dtypes[] = {VCL_UINT8,   VCL_INT16,   VCL_INT32,     VCL_INT64,
                                   VCL_FLOAT64, VCL_FLOAT64, VCL_COMPLEX128};

static _Thread_local uint64_t state;
static _Thread_local random_task *current;

static int below(int64_t limit) {
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((state >> 33) % (uint64_t)limit);
}

static void write_small_number(void *element, vcl_dtype dtype) {
    int64_t number = below(dtype == VCL_BOOL ? 2 : 40);
    vcl_host_cast_loop(VCL_INT64, dtype)(element, (const void *[]){&number}, 0, 1);
}

static void choose_shape(vcl_task *task) {
    static const int64_t lengths[] = {2, 3, 3, 5, 8, 17, 33, 64, 100, 257, 800, 1500, 9001, 140001};
    int64_t room = below(8) ? 20000 : 300000;
    task->ndim = 1 + below(4);
    for (int left = task->ndim, axis = below(left); left > 0; left--) {
        int64_t length = PICK(lengths);
        axis = (axis + 1) % task->ndim;
        task->shape[axis] = vcl_max(vcl_min(length, room), 1);
        room /= task->shape[axis];
    }
}

/* An access to a buffer of its own, which ends at its last element. It stays put along `still`. */
static int add_access(vcl_dtype dtype, vcl_axes still, bool written) {
    vcl_task *task = &current->task;
    vcl_access *access = &task->accesses[task->access_count];
    *access = (vcl_access){.buffer = task->buffer_count, .dtype = dtype, .offset = below(3)};
    bool plain = below(2);
    int64_t span = plain || below(3) ? 1 : 2 + below(3);
    int turn = plain || below(2) ? 0 : below(task->ndim);
    for (int i = task->ndim - 1; i >= 0; i--) {
        int axis = (i + turn) % task->ndim;
        if (vcl_axes_has(still, axis))
            continue;
        bool reversed = !plain && !below(6);
        access->strides[axis] = reversed ? -span : span;
        access->offset += reversed ? span * (task->shape[axis] - 1) : 0;
        span = span * task->shape[axis] + (plain ? 0 : below(2));
    }
    int64_t low, high, size = vcl_dtype_size(dtype);
    vcl_access_span(task, access, &low, &high);
    char *buffer = current->memory[task->buffer_count] = malloc((size_t)((high + 1) * size));
    for (int64_t i = 0; i <= high; i++)
        write_small_number(buffer + i * size, dtype);
    task->buffers[task->buffer_count++] = (vcl_task_buffer){(high + 1) * size, !written, written};
    return task->access_count++;
}

static bool stays_in_row(const vcl_task *task, const vcl_access *access) {
    for (int axis = 0; axis < task->ndim; axis++)
        if (vcl_axes_has(task->reduced, axis) && access->strides[axis])
            return false;
    return true;
}

static uint8_t add_step(vcl_step step) {
    vcl_task *task = &current->task;
    step.per_row = !vcl_step_has_access(&step) || stays_in_row(task, &task->accesses[step.slot]);
    for (int i = 0; i < vcl_step_arity(&step) && step.kind != VCL_STEP_REDUCE; i++)
        step.per_row &= task->steps[step.args[i]].per_row;
    step.per_row &= task->kind == VCL_TASK_REDUCE;
    task->steps[task->step_count] = step;
    return (uint8_t)task->step_count++;
}

static uint8_t add_cast(uint8_t value, vcl_dtype dtype) {
    if (current->task.steps[value].dtype == dtype)
        return value;
    return add_step((vcl_step){.kind = VCL_STEP_CAST, .dtype = dtype, .args = {value}});
}

static uint8_t add_leaf(vcl_dtype dtype, vcl_axes still) {
    vcl_task *task = &current->task;
    still |= below(3) ? 0 : (vcl_axes)below(16);
    vcl_step step = {.kind = VCL_STEP_LOAD, .dtype = dtype};
    switch (below(10)) {
    case 0:
        write_small_number(&task->scalars[task->scalar_count], dtype);
        step.kind = VCL_STEP_SCALAR;
        step.slot = (uint8_t)task->scalar_count++;
        return add_step(step);
    case 1:
        step = (vcl_step){.kind = VCL_STEP_INDEX, .dtype = VCL_INT64};
        step.slot = (uint8_t)add_access(VCL_UINT8, still, false);
        task->accesses[step.slot].buffer = -1;
        return add_cast(add_step(step), dtype);
    case 2:
        step.kind = VCL_STEP_GATHER;
        step.args[0] = add_leaf(VCL_INT64, still);
        break;
    case 3: return add_cast(add_leaf(below(2) ? VCL_BOOL : VCL_UINT8, still), dtype);
    default: break;
    }
    step.slot = (uint8_t)add_access(dtype, still, false);
    return add_step(step);
}

static uint8_t add_binary(uint8_t a, uint8_t b) {
    static const vcl_op ops[] = {VCL_OP_ADD, VCL_OP_SUBTRACT, VCL_OP_MAXIMUM, VCL_OP_WHERE};
    vcl_step step = {VCL_STEP_APPLY, current->task.steps[a].dtype, PICK(ops), .args = {a, b}};
    if (step.op == VCL_OP_WHERE) {
        step.args[0] = add_step((vcl_step){VCL_STEP_APPLY, VCL_BOOL, VCL_OP_LESS, .args = {a, b}});
        step.args[2] = a;
    }
    return add_step(step);
}

static uint8_t add_tree(vcl_dtype dtype, vcl_axes still) {
    uint8_t value = add_leaf(dtype, still);
    for (int more = below(4); more > 0; more--)
        value = below(2) ? add_binary(value, add_leaf(dtype, still))
                         : add_binary(add_leaf(dtype, still), value);
    return value;
}

static void add_store(uint8_t value, vcl_axes still) {
    vcl_task *task = &current->task;
    vcl_dtype dtype = task->steps[value].dtype;
    int slot = add_access(dtype, still, true);
    /* Sometimes the store overwrites one of the loads. */
    const vcl_step *load = &task->steps[below(2) ? 0 : below(task->step_count)];
    bool fits =
        load->kind == VCL_STEP_LOAD && load->dtype == dtype && !task->buffers[load->slot].written;
    for (int axis = 0; fits && axis < task->ndim; axis++)
        fits = !task->accesses[load->slot].strides[axis] == vcl_axes_has(still, axis);
    if (fits && below(2)) {
        task->accesses[slot] = task->accesses[load->slot];
        task->buffers[load->slot].written = true;
    }
    uint8_t store = add_step((vcl_step){VCL_STEP_STORE, dtype, .slot = slot, .args = {value}});
    task->steps[store].per_row = task->kind == VCL_TASK_REDUCE && still;
}

/* A floating product of many numbers overflows, so its factors are made 0 or 1. */
static uint8_t add_fold(vcl_step_kind kind, uint8_t value, vcl_reduction reduction) {
    vcl_dtype dtype = current->task.steps[value].dtype;
    if (reduction == VCL_REDUCE_PROD && vcl_dtype_is(dtype, VCL_KIND_FLOATING))
        value = add_cast(add_cast(value, VCL_BOOL), dtype);
    dtype = vcl_reduction_gives_position(reduction) ? VCL_INT64 : dtype;
    return add_step((vcl_step){kind, dtype, reduction, .args = {value}});
}

static void make_reduce(vcl_task *task, vcl_dtype dtype) {
    task->reduced = 1 + (vcl_axes)below(vcl_axes_all(task->ndim));
    uint8_t input = add_tree(dtype, 0), second = below(2) ? input : add_tree(dtype, 0);
    uint8_t total = add_fold(VCL_STEP_REDUCE, input, below(2) ? VCL_REDUCE_SUM : below(6));
    if (below(2))
        total = add_binary(total, add_tree(task->steps[total].dtype, task->reduced));
    task->resident_rows = !below(3) && vcl_task_row_length(task) <= VCL_MAX_RESIDENT_ROW;
    if (task->resident_rows)
        second = add_binary(second, add_cast(total, dtype));
    bool folds_second = below(2), stores_second = below(2) || (!folds_second && second != input);
    uint8_t sibling = folds_second ? add_fold(VCL_STEP_REDUCE, second, 2 + below(4)) : 0;
    add_store(total, task->reduced);
    if (stores_second)
        add_store(second, 0);
    if (folds_second)
        add_store(sibling, task->reduced);
}

static void make_scatter(vcl_dtype dtype) {
    uint8_t value = add_tree(dtype, 0), offset = add_leaf(VCL_INT64, 0);
    int slot = add_access(dtype, (vcl_axes)below(16), true);
    add_step((vcl_step){VCL_STEP_SCATTER, dtype, .slot = slot, .args = {value, offset}});
}

static void make_nonzero(vcl_task *task) {
    task->shape[0] = vcl_task_points(task);
    task->ndim = 1;
    for (int slot = 0; slot < 2; slot++) {
        add_access(slot ? VCL_INT64 : VCL_BOOL, 0, slot);
        task->accesses[slot].strides[0] = 1;
        task->accesses[slot].offset = 0;
    }
    task->buffers[1].bytes = 8 * (1 + below(task->shape[0]));
}

void random_task_make(random_task *made, uint64_t seed) {
    static const vcl_task_kind kinds[] = {VCL_TASK_MAP,    VCL_TASK_MAP,     VCL_TASK_REDUCE,
                                          VCL_TASK_REDUCE, VCL_TASK_REDUCE,  VCL_TASK_SCAN,
                                          VCL_TASK_SCAN,   VCL_TASK_SCATTER, VCL_TASK_CALL};
    state = seed * UINT64_C(0x9e3779b97f4a7c15);
    current = made;
    vcl_task *task = &made->task;
    vcl_task_reset(task, PICK(kinds));
    task->called = task->kind == VCL_TASK_CALL ? &vcl_nonzero_kind : NULL;
    choose_shape(task);
    vcl_dtype dtype = PICK(dtypes);
    if (task->kind == VCL_TASK_MAP) {
        uint8_t first = add_tree(dtype, 0), second = below(2) ? first : add_tree(dtype, 0);
        uint8_t both = below(2) ? second : add_binary(first, second);
        add_store(both, 0);
        if (first != both)
            add_store(first, 0);
    } else if (task->kind == VCL_TASK_REDUCE) {
        make_reduce(task, dtype);
    } else if (task->kind == VCL_TASK_SCAN) {
        task->reduced = 1U << below(task->ndim);
        add_store(add_fold(VCL_STEP_SCAN, add_tree(dtype, 0), below(4)), 0);
    } else if (task->kind == VCL_TASK_SCATTER) {
        make_scatter(dtype);
    } else {
        make_nonzero(task);
    }
    vcl_task_simplify(task);
}

void random_task_free(random_task *made) {
    for (int i = 0; i < made->task.buffer_count; i++)
        free(made->memory[i]);
}
