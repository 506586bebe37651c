#include "backends/opencl/generated/worker.h"

#include <string.h>

#include "backends/opencl/generated/arguments.h"
#include "backends/opencl/generated/sort.h"
#include "backends/opencl/generated/style.h"
#include "backends/opencl/generated/writer.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "base/numeric.h"
#include "ir/kinds/kinds.h"

/* A task with its plan and the way to its program. It points into itself, so it is not copied. */
typedef struct {
    vcl_cl_device *device;
    vcl_cl_plan plan;
    vcl_cl_sort_form sort; /* In place of the plan, for a sort. */
    vcl_cl_source source;
} job;

static bool is_sort(const vcl_task *task) {
    return task->called == &vcl_sort_kind || task->called == &vcl_argsort_kind;
}

static void count_true_elements(const vcl_task *task, vcl_task *scan) {
    vcl_dtype count = task->shape[0] > INT32_MAX ? VCL_INT64 : VCL_INT32;
    const vcl_step steps[] = {
        {.kind = VCL_STEP_LOAD, .dtype = VCL_BOOL, .slot = 0},
        {.kind = VCL_STEP_CAST, .dtype = count, .args = {0}},
        {.kind = VCL_STEP_SCAN, .dtype = count, .op = VCL_REDUCE_SUM, .args = {1}},
        {.kind = VCL_STEP_STORE, .dtype = count, .slot = 1, .args = {2}},
    };
    *scan = *task;
    scan->kind = VCL_TASK_SCAN;
    scan->called = NULL;
    scan->reduced = 1;
    scan->accesses[0].strides[0] = scan->accesses[1].strides[0] = 1;
    scan->step_count = VCL_COUNT_OF(steps);
    memcpy(scan->steps, steps, sizeof steps);
}

static void start_job(vcl_worker *worker, const vcl_task *task, job *work) {
    work->device = vcl_cl_device_of(worker->device);
    if (is_sort(task)) {
        work->source = vcl_cl_sort_source(work->device, task, &work->sort);
        return;
    }
    static _Thread_local vcl_task counting; /* What a nonzero becomes; too large for the stack. */
    bool compacts = task->called == &vcl_nonzero_kind;
    if (compacts)
        count_true_elements(task, &counting);
    vcl_cl_plan_make(work->device, compacts ? &counting : task, compacts, &work->plan);
    work->source = (vcl_cl_source){
        .key = &work->plan.form,
        .key_bytes = offsetof(vcl_cl_form, steps) + work->plan.form.step_count * sizeof(vcl_step),
        .write = vcl_cl_write_kernel,
        .context = &work->plan,
    };
}

/* Zero if the task is done in one launch. */
static int64_t scratch_bytes(const vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    if (vcl_cl_task_orders_writes(task)) {
        const vcl_access *target = &task->accesses[task->steps[task->step_count - 1].slot];
        return task->buffers[target->buffer].bytes / vcl_dtype_size(target->dtype) *
               vcl_dtype_size(vcl_cl_form_index(&plan->form));
    }
    if (!vcl_cl_form_has_rows(&plan->form) || vcl_cl_plan_parts(plan) == 1)
        return 0;
    int64_t arrays = 0;
    for (int i = 0; i < task->step_count; i++)
        arrays += vcl_cl_step_folds(&task->steps[i]) + vcl_cl_step_locates(&task->steps[i]);
    return arrays * vcl_cl_plan_parts(plan) * vcl_cl_plan_slots(plan) *
           vcl_cl_form_row_width(&plan->form) * vcl_cl_plan_fold_bytes(plan);
}

static vcl_cl_grid grid_of(const job *work, vcl_cl_stage stage) {
    const vcl_cl_plan *plan = &work->plan;
    int64_t groups = plan->outer_rows * plan->tilings[!plan->form.reduced].count;
    groups *= stage.joins_only ? 1 : vcl_cl_plan_parts(plan);
    bool has_rows = vcl_cl_form_has_rows(&plan->form);
    return (vcl_cl_grid){
        .groups = vcl_ceil_div(groups, plan->form.stack),
        .group_size = vcl_cl_form_group(&plan->form),
        .seconds =
            stage.joins_only ? 0 : vcl_cl_launch_guess_seconds(&work->device->base, plan->task),
        .writes_only_scratch =
            stage.last < (has_rows ? plan->schedule.store_pass : VCL_CL_SCATTER_WRITE),
    };
}

static vcl_status launch(const job *work, vcl_cl_program *program, vcl_cl_stage stage,
                         const vcl_memory *memory, vcl_memory scratch) {
    vcl_cl_argument arguments[VCL_MAX_BUFFERS + 2];
    int count = work->plan.task->buffer_count;
    for (int i = 0; i < count; i++)
        arguments[i] = VCL_CL_ARGUMENT(memory[i]);
    if (vcl_cl_plan_has_scratch(&work->plan))
        arguments[count++] = VCL_CL_ARGUMENT(scratch);

    char bytes[vcl_cl_arguments_bound(&work->plan)];
    size_t length = vcl_cl_arguments_fill(&work->plan, stage, bytes);
    vcl_cl_grid grid = grid_of(work, stage);
    if (!work->plan.form.is_indirect) {
        arguments[count] = (vcl_cl_argument){length, bytes};
        return vcl_cl_launch(program, "task", grid, arguments, count + 1);
    }
    cl_int error = CL_SUCCESS;
    vcl_memory stored = vcl_cl.CreateBuffer(
        work->device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, length, bytes, &error);
    VCL_TRY(vcl_cl_check(work->device, error, "store a kernel's arguments"));
    arguments[count] = VCL_CL_ARGUMENT(stored);
    vcl_status status = vcl_cl_launch(program, "task", grid, arguments, count + 1);
    vcl_cl.ReleaseMemObject(stored);
    return status;
}

static vcl_status launch_stages(const job *work, vcl_cl_program *program, const vcl_memory *memory,
                                vcl_memory scratch) {
    const vcl_cl_plan *plan = &work->plan;
    bool has_rows = vcl_cl_form_has_rows(&plan->form);
    int last = has_rows ? plan->schedule.folding_passes : VCL_CL_SCATTER_WRITE;
    if (!scratch) { /* A scan in one part has no totals to gather. */
        vcl_cl_stage whole = {.first = plan->form.kind == VCL_TASK_SCAN, .last = last};
        return launch(work, program, whole, memory, scratch);
    }
    for (int pass = 0; pass <= last; pass++) {
        vcl_cl_stage stage = {pass, pass, has_rows && pass > plan->schedule.store_pass};
        VCL_TRY(launch(work, program, stage, memory, scratch));
    }
    return VCL_OK;
}

static vcl_status run_program(const job *work, vcl_cl_program *program, const vcl_memory *memory) {
    vcl_device *device = &work->device->base;
    int64_t bytes = scratch_bytes(&work->plan);
    vcl_memory scratch = NULL;
    if (bytes)
        VCL_TRY(vcl_cl_memory_allocate(device, bytes, &scratch));
    vcl_status status = launch_stages(work, program, memory, scratch);
    if (bytes)
        vcl_cl_memory_release(device, scratch, bytes);
    return status;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    job work;
    start_job(worker, task, &work);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(work.device, &work.source, &program, NULL));
    vcl_status status = is_sort(task) ? vcl_cl_sort_run(program, &work.sort, task, memory)
                                      : run_program(&work, program, memory);
    vcl_cl_program_release(program);
    return status;
}

/* A GPU's item waits hundreds of cycles for each term of a row that it takes alone. That beats
 * sending the data to the host only if there are many rows to take side by side. On an H100 a term
 * takes 0.1 us, in which the host fetches and multiplies about 256. */
static bool has_too_few_rows(const vcl_cl_device *device, const vcl_task *task) {
    enum { MOST_TERMS_PER_ROW = 256 };
    if (!vcl_cl_task_folds_in_order(task) ||
        !vcl_cl_style_of(device, VCL_CL_FAMILY_REDUCE).is_gpu_style)
        return false;
    int64_t length = vcl_task_row_length(task);
    return length / MOST_TERMS_PER_ROW > vcl_task_points(task) / length;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    if (has_too_few_rows(vcl_cl_device_of(worker->device), task) ||
        (!worker->device->has_float64 && vcl_task_needs_float64(task)))
        return false;
    for (int i = 0; i < task->buffer_count; i++)
        if (task->buffers[i].bytes > worker->device->largest_buffer_bytes)
            return false;
    if (!vcl_cl_task_orders_writes(task))
        return true;
    job work;
    start_job(worker, task, &work);
    return scratch_bytes(&work.plan) <= worker->device->largest_buffer_bytes &&
           (!work.plan.form.is_wide ||
            vcl_cl_device_has_extension(work.device, "cl_khr_int64_extended_atomics"));
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    job work;
    start_job(worker, task, &work);
    return vcl_cl_program_is_built(work.device, &work.source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    job work;
    start_job(worker, task, &work);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(work.device, &work.source, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *source) {
    job work;
    start_job(worker, task, &work);
    work.source.write(work.source.context, source);
    return vcl_text_status(source);
}

vcl_worker vcl_cl_worker_for(vcl_device *device) {
    return (vcl_worker){
        .name = "generated",
        .device = device,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .describe = describe,
    };
}
