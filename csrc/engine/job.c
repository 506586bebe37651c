#include "engine/job.h"

#include <string.h>

#include "base/alloc.h"

vcl_job *vcl_job_new(vcl_task_kind kind) {
    vcl_job *job = vcl_alloc(sizeof *job);
    if (job) {
        job->next = NULL;
        job->overflowed = false;
        job->origin = (vcl_origin){0};
        vcl_task_reset(&job->task, kind);
    }
    return job;
}

/* Claims the next entry of a table, or entry 0 if it is full. */
static int next_entry(vcl_job *job, int *count, int capacity) {
    if (*count < capacity)
        return (*count)++;
    job->overflowed = true;
    return 0;
}

static int buffer_of(vcl_job *job, vcl_storage *storage) {
    vcl_task *task = &job->task;
    for (int buffer = 0; buffer < task->buffer_count; buffer++)
        if (job->storages[buffer] == storage)
            return buffer;
    int buffer = next_entry(job, &task->buffer_count, VCL_MAX_BUFFERS);
    job->storages[buffer] = storage;
    task->buffers[buffer] = (vcl_task_buffer){.bytes = storage->bytes};
    return buffer;
}

int vcl_job_access(vcl_job *job, vcl_storage *storage, vcl_dtype dtype, const vcl_path *path,
                   bool written) {
    vcl_task *task = &job->task;
    int slot = next_entry(job, &task->access_count, VCL_MAX_ACCESSES);
    vcl_access *access = &task->accesses[slot];
    access->buffer = storage ? buffer_of(job, storage) : -1;
    access->dtype = dtype;
    access->offset = path->offset;
    memcpy(access->strides, path->strides, sizeof access->strides);
    if (storage) {
        task->buffers[access->buffer].written |= written;
        task->buffers[access->buffer].read |= !written;
    }
    return slot;
}

static bool same_value(const vcl_task *task, int a, int b) {
    const vcl_step *x = &task->steps[a], *y = &task->steps[b];
    return a == b ||
           (x->kind == VCL_STEP_SCALAR && y->kind == VCL_STEP_SCALAR && x->dtype == y->dtype &&
            memcmp(&task->scalars[x->slot], &task->scalars[y->slot],
                   (size_t)vcl_dtype_size(x->dtype)) == 0);
}

static bool same_step(const vcl_task *task, const vcl_step *a, const vcl_step *b) {
    if (a->op != b->op || a->dtype != b->dtype || a->slot != b->slot)
        return false;
    for (int i = 0; i < vcl_step_arity(a); i++)
        if (!same_value(task, a->args[i], b->args[i]))
            return false;
    return true;
}

int vcl_job_step(vcl_job *job, vcl_step step) {
    vcl_task *task = &job->task;
    for (int i = 0; i < task->step_count && !job->overflowed; i++)
        if (task->steps[i].kind == step.kind && same_step(task, &task->steps[i], &step))
            return i;
    int index = next_entry(job, &task->step_count, VCL_MAX_STEPS);
    task->steps[index] = step;
    job->origins[index] = job->origin;
    return index;
}

int vcl_job_read(vcl_job *job, vcl_step step, vcl_storage *storage, const vcl_path *path) {
    vcl_task *task = &job->task;
    vcl_dtype dtype = step.kind == VCL_STEP_SEARCH ? task->steps[step.args[0]].dtype : step.dtype;
    int slot = vcl_job_access(job, storage, dtype, path, false);
    step.slot = (uint8_t)slot;
    for (int other = 0; other < slot; other++) {
        if (vcl_access_equal(&task->accesses[other], &task->accesses[slot], task->ndim)) {
            task->access_count--;
            step.slot = (uint8_t)other;
            break;
        }
    }
    return vcl_job_step(job, step);
}

/* Equal scalars keep their own slots: a kernel's structure must not depend on their values. */
int vcl_job_scalar(vcl_job *job, vcl_dtype dtype, vcl_scalar value) {
    int slot = next_entry(job, &job->task.scalar_count, VCL_MAX_SCALARS);
    job->task.scalars[slot] = value;
    return vcl_job_step(job, (vcl_step){.kind = VCL_STEP_SCALAR, .dtype = dtype, .slot = slot});
}

int vcl_job_cast(vcl_job *job, int step, vcl_dtype dtype) {
    if (job->task.steps[step].dtype == dtype)
        return step;
    return vcl_job_step(job, (vcl_step){.kind = VCL_STEP_CAST, .dtype = dtype, .args = {step}});
}

/* Merging two steps can leave the scalars of one unused. */
static void drop_unused_scalars(vcl_job *job) {
    vcl_task *task = &job->task;
    bool used[VCL_MAX_STEPS] = {false};
    for (int i = 0; i < task->step_count; i++)
        for (int arg = 0; arg < vcl_step_arity(&task->steps[i]); arg++)
            used[task->steps[i].args[arg]] = true;
    uint8_t moved_to[VCL_MAX_STEPS];
    int count = task->step_count;
    task->step_count = task->scalar_count = 0;
    for (int i = 0; i < count; i++) {
        vcl_step step = task->steps[i];
        if (step.kind == VCL_STEP_SCALAR) {
            if (!used[i])
                continue;
            task->scalars[task->scalar_count] = task->scalars[step.slot];
            step.slot = (uint8_t)task->scalar_count++;
        }
        for (int arg = 0; arg < vcl_step_arity(&step); arg++)
            step.args[arg] = moved_to[step.args[arg]];
        moved_to[i] = (uint8_t)task->step_count;
        job->origins[task->step_count] = job->origins[i];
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

static void watch_steps(vcl_job *job) {
    vcl_task *task = &job->task;
    vcl_fault_log *watch = &job->watch;
    atomic_init(&watch->count, 0);
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        bool computes = !vcl_step_has_access(step) && vcl_step_arity(step) > 0;
        unsigned faults = job->origins[i].faults;
        watch->wanted[i] = faults && computes && can_fault(task, step) ? faults : 0;
        atomic_init(&watch->found[i], 0);
        atomic_init(&watch->suspected[i], 0);
        atomic_init(&watch->searches[i], 0);
        if (watch->wanted[i])
            task->watch = watch;
    }
}

void vcl_job_finish(vcl_job *job) {
    vcl_task *task = &job->task;
    if (task->scalar_count > 1)
        drop_unused_scalars(job);
    watch_steps(job);
    if (task->kind == VCL_TASK_REDUCE || task->kind == VCL_TASK_MATMUL)
        mark_rows(task);
    if (task->kind != VCL_TASK_MATMUL)
        vcl_task_simplify(task);
}
