/* The worker "generated" for products: our own kernels, for every dtype, layout and epilogue. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/products/source.h"
#include "backends/opencl/products/workers.h"
#include "base/numeric.h"
#include "device/self_test.h"

/* A work-item has an unrolled copy of the epilogue for each of its outputs. */
enum { MAX_STEPS = 32, MAX_EPILOGUE_COST = 200 };

typedef struct {
    vcl_worker base;
    /* The rows of the best tensor-core instruction that the device is known, or if it has not been
     * tested is thought, to have. */
    atomic_int tensor;
    atomic_bool is_tested, is_made;
} gemm_worker;

typedef struct {
    char family[8];
    vcl_gemm_kernel kernel;
    vcl_step steps[MAX_STEPS];
} program_key;

typedef struct {
    vcl_cl_device *device;
    const vcl_task *task;
    vcl_gemm_plan plan;
    program_key key;
    char options[32];
    vcl_cl_source source;
} job;

static void write_source(const void *context, vcl_text *source) {
    const job *work = context;
    vcl_gemm_write_source(work->device, work->task, &work->plan.kernel, source);
}

static void start_job(vcl_worker *worker, const vcl_task *task, job *work) {
    work->device = vcl_cl_device_of(worker->device);
    work->task = task;
    vcl_gemm_make_plan(work->device, task, ((gemm_worker *)worker)->tensor, &work->plan);
    work->key = (program_key){.family = "gemm", .kernel = work->plan.kernel};
    memcpy(work->key.steps, task->steps, (size_t)task->step_count * sizeof(vcl_step));
    int registers = work->plan.kernel.registers;
    if (registers)
        (void)snprintf(work->options, sizeof work->options, "-cl-nv-maxrregcount=%d", registers);
    work->source = (vcl_cl_source){&work->key, sizeof work->key, write_source, work,
                                   registers ? work->options : NULL};
}

/* No vendor promises that inline PTX works in OpenCL, so each instruction has to prove itself. */
static vcl_status test_tensor_cores(gemm_worker *worker) {
    gemm_worker candidate = {.base = worker->base, .tensor = worker->tensor, .is_tested = true};
    for (; candidate.tensor > 0; candidate.tensor -= 8) {
        vcl_status status = vcl_self_test_product(&candidate.base, VCL_FLOAT64, 40, 36, 24);
        if (status == VCL_MEMORY_ERROR)
            return status;
        if (status == VCL_OK)
            break;
    }
    worker->tensor = candidate.tensor;
    worker->is_tested = true;
    return VCL_OK;
}

static bool awaits_test(vcl_worker *worker, const job *work) {
    return work->plan.kernel.tensor && !((gemm_worker *)worker)->is_tested;
}

static vcl_status build(vcl_worker *worker, const vcl_task *task, job *work,
                        vcl_cl_program **program, bool *compiled) {
    start_job(worker, task, work);
    if (awaits_test(worker, work)) {
        VCL_TRY(test_tensor_cores((gemm_worker *)worker));
        start_job(worker, task, work);
    }
    return vcl_cl_program_get(work->device, &work->source, program, compiled);
}

/* The kernels' `place`. */
typedef struct {
    int64_t offset, outer, inner, row, column;
} place;

enum { MAX_MATRICES = 3 + VCL_PRODUCT_MAX_EXTRAS };

/* Matrices are numbered a, b, c, and then the extras. */
static int64_t stride_of(const vcl_batch_axis *axis, int number) {
    return number == 0   ? axis->a
           : number == 1 ? axis->b
           : number == 2 ? axis->c
                         : axis->extras[number - 3];
}

static const vcl_matrix *matrix_of(const vcl_product *product, int number) {
    const vcl_matrix *first[] = {&product->a, &product->b, &product->c};
    return number < 3 ? first[number] : &product->extras[number - 3];
}

/* `launch` counts through the batch axes before the last two. */
static place place_of(const vcl_product *product, int number, int64_t launch) {
    const vcl_matrix *matrix = matrix_of(product, number);
    int axes = product->batch_ndim;
    place where = {
        .offset = matrix->offset,
        .outer = axes > 1 ? stride_of(&product->batch[axes - 2], number) : 0,
        .inner = axes > 0 ? stride_of(&product->batch[axes - 1], number) : 0,
        .row = matrix->row,
        .column = matrix->column,
    };
    for (int axis = axes - 3; axis >= 0; axis--) {
        where.offset +=
            launch % product->batch[axis].length * stride_of(&product->batch[axis], number);
        launch /= product->batch[axis].length;
    }
    return where;
}

typedef struct {
    place places[MAX_MATRICES];
    vcl_cl_argument list[2 + 2 * MAX_MATRICES + VCL_GEMM_MAX_SCALARS];
    int count, matrix_count;
} arguments;

static void pass_matrix(arguments *all, const vcl_product *product, const vcl_memory *memory,
                        int64_t launch) {
    int number = all->matrix_count++, buffer = matrix_of(product, number)->buffer;
    all->places[number] = place_of(product, number, launch);
    if (buffer >= 0)
        all->list[all->count++] = VCL_CL_ARGUMENT(memory[buffer]);
    all->list[all->count++] = VCL_CL_ARGUMENT(all->places[number]);
}

static double guess_seconds(const job *work) {
    const vcl_device_speeds *speeds = &work->device->base.speeds;
    bool is_wide = vcl_dtype_size(vcl_dtype_real(work->plan.product.dtype)) == 8;
    double peak = 2 * (is_wide ? speeds->additions64 : speeds->additions32);
    double arithmetic = vcl_product_flops(&work->plan.product) / (peak * work->plan.efficiency);
    return fmax(arithmetic / (work->plan.kernel.symmetric ? 1.8 : 1),
                (double)vcl_task_bytes(work->task) / speeds->bytes_per_second);
}

static vcl_status launch_one(const job *work, vcl_cl_program *program, const vcl_memory *memory,
                             vcl_memory partial, int64_t launch) {
    const vcl_gemm_plan *plan = &work->plan;
    const vcl_task *task = work->task;
    arguments all = {.list = {VCL_CL_ARGUMENT(plan->nest)}, .count = 1};
    pass_matrix(&all, &plan->product, memory, launch);
    pass_matrix(&all, &plan->product, memory, launch);
    all.list[all.count++] = VCL_CL_ARGUMENT(partial);
    pass_matrix(&all, &plan->product, memory, launch);
    for (int i = 1; i < task->step_count - 1; i++) {
        const vcl_step *step = &task->steps[i];
        if (vcl_step_has_access(step))
            pass_matrix(&all, &plan->product, memory, launch);
        else if (step->kind == VCL_STEP_SCALAR)
            all.list[all.count++] =
                (vcl_cl_argument){(size_t)vcl_dtype_size(step->dtype), &task->scalars[step->slot]};
    }
    const vcl_gemm_nest *nest = &plan->nest;
    double share = (double)(nest->outer * nest->inner) / (double)plan->product.batch_size;
    vcl_cl_grid grid = {.groups = plan->groups,
                        .group_size = plan->kernel.group,
                        .seconds = share * guess_seconds(work)};
    VCL_TRY(vcl_cl_launch(program, "product", grid, all.list, all.count));
    if (!plan->kernel.split)
        return VCL_OK;
    int group = (int)vcl_min(work->device->limits.group_size, 64);
    int64_t outputs = nest->outer * nest->inner * nest->m * nest->n;
    grid = (vcl_cl_grid){.groups = vcl_ceil_div(outputs, group), .group_size = group};
    return vcl_cl_launch(program, "join_parts", grid, all.list, all.count);
}

static vcl_status launch_all(const job *work, vcl_cl_program *program, const vcl_memory *memory) {
    const vcl_product *product = &work->plan.product;
    const vcl_gemm_nest *nest = &work->plan.nest;
    int64_t matrices = nest->outer * nest->inner;
    int64_t bytes = nest->parts * matrices * nest->m * nest->n * vcl_dtype_size(product->dtype);
    vcl_memory partial = memory[product->c.buffer]; /* Unused unless the sums are split. */
    if (work->plan.kernel.split)
        VCL_TRY(vcl_cl_memory_allocate(&work->device->base, bytes, &partial));
    vcl_status status = VCL_OK;
    for (int64_t launch = 0; launch < product->batch_size / matrices && status == VCL_OK; launch++)
        status = launch_one(work, program, memory, partial, launch);
    if (work->plan.kernel.split)
        vcl_cl_memory_release(&work->device->base, partial, bytes);
    return status;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    job work;
    vcl_cl_program *program = NULL;
    VCL_TRY(build(worker, task, &work, &program, NULL));
    vcl_status status = launch_all(&work, program, memory);
    vcl_cl_program_release(program);
    return status;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    if (task->step_count > MAX_STEPS ||
        (!worker->device->has_float64 && vcl_task_needs_float64(task)))
        return false;
    int extras = 0, scalars = 0, cost = 0;
    for (int i = 1; i < task->step_count - 1; i++) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_LOAD || step->kind == VCL_STEP_INDEX)
            extras++;
        else if (step->kind == VCL_STEP_SCALAR)
            scalars++;
        else if (step->kind != VCL_STEP_APPLY && step->kind != VCL_STEP_CAST)
            return false;
        cost += vcl_step_cost(task, step);
    }
    return extras <= VCL_PRODUCT_MAX_EXTRAS && scalars <= VCL_GEMM_MAX_SCALARS &&
           cost <= MAX_EPILOGUE_COST;
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    job work;
    start_job(worker, task, &work);
    return !awaits_test(worker, &work) && vcl_cl_program_is_built(work.device, &work.source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    job work;
    vcl_cl_program *program = NULL;
    VCL_TRY(build(worker, task, &work, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static double estimate(vcl_worker *worker, const vcl_task *task) {
    job work;
    start_job(worker, task, &work);
    return worker->device->speeds.launch_seconds + guess_seconds(&work);
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *source) {
    job work;
    start_job(worker, task, &work);
    write_source(&work, source);
    return vcl_text_status(source);
}

/* Float64 tensor cores came with compute capability 8, and their 16-row form with 9. */
static int likely_tensor_rows(const vcl_cl_device *device) {
    return device->limits.capability >= 90 ? 16 : device->limits.capability >= 80 ? 8 : 0;
}

vcl_worker *vcl_gemm_worker(vcl_cl_device *device) {
    static gemm_worker workers[VCL_MAX_DEVICES];
    gemm_worker *worker = &workers[vcl_cl_device_number(device)];
    worker->tensor = likely_tensor_rows(device);
    worker->base = (vcl_worker){
        .name = "generated",
        .device = &device->base,
        .kind = &vcl_matmul_kind,
        .compile_multiple = 4,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .estimate = estimate,
        .describe = describe,
    };
    return &worker->base;
}
