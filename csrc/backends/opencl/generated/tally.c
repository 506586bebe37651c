#include "backends/opencl/generated/tally.h"

#include "backends/opencl/generated/style.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/kinds/statistics.h"

static const char tally_kernels[] = {
#include "embedded/tally.cl.inc"
};

enum { LOCAL_BINS = 2048, GROUPS_PER_UNIT = 8, LEAST_SPAN = 2 * LOCAL_BINS, MOST_SPAN = 1 << 30 };

/* A program's key, so it has no padding. */
typedef struct {
    char family[4];
    int32_t dtype, group, cuts_loops;
} form;

static void write_source(const void *context, vcl_text *out) {
    const form *own = context;
    vcl_cl_launch_define(out, own->cuts_loops);
    vcl_text_append(out, "#define POSITION %s\n#define GROUP %d\n#define LOCAL_BINS %d\n%s",
                    vcl_cl_type(own->dtype, 1), own->group, LOCAL_BINS, tally_kernels);
}

static vcl_cl_source source_of(const vcl_worker *worker, const vcl_task *task, form *own) {
    const vcl_cl_device *device = vcl_cl_device_of(worker->device);
    vcl_dtype dtype = task->accesses[0].dtype;
    *own = (form){.family = {'t', 'a', 'l', 'y'},
                  .dtype = dtype == VCL_BOOL ? VCL_UINT8 : (int32_t)dtype,
                  .group = vcl_cl_style_of(device, VCL_CL_FAMILY_SORT).group,
                  .cuts_loops = device->limits.cuts_loops};
    return (vcl_cl_source){
        .key = own, .key_bytes = sizeof *own, .write = write_source, .context = own};
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    const vcl_access *at = task->accesses;
    return (task->option & ~VCL_TALLY_WRAPS) == VCL_REDUCE_SUM && at[1].strides[1] == 0 &&
           !vcl_dtype_is(at[0].dtype, VCL_KIND_FLOATING) && at[1].dtype == VCL_INT64 &&
           at[3].dtype == VCL_INT64 && task->shape[0] < INT32_MAX &&
           vcl_cl_device_of(worker->device)->limits.local_bytes > 4 * LOCAL_BINS + 64;
}

/* Both kernels take the outputs, `count` and a span first. */
static vcl_status launch(vcl_cl_program *program, const char *kernel, int group,
                         const vcl_task *task, const vcl_memory *memory, int64_t count,
                         const vcl_cl_argument *others, int other_count) {
    enum { SHARED = 5, MOST_OTHERS = 6 };
    const vcl_cl_device *device = vcl_cl_program_device(program);
    int64_t span = vcl_ceil_div(count, (int64_t)device->limits.compute_units * GROUPS_PER_UNIT);
    span = vcl_min(vcl_max(span, LEAST_SPAN), MOST_SPAN);
    vcl_cl_argument arguments[SHARED + MOST_OTHERS] = {
        VCL_CL_ARGUMENT(memory[task->accesses[3].buffer]),
        VCL_CL_ARGUMENT(task->accesses[3].offset),
        VCL_CL_ARGUMENT(task->accesses[4].offset),
        VCL_CL_ARGUMENT(count),
        VCL_CL_ARGUMENT(span),
    };
    for (int i = 0; i < other_count; i++)
        arguments[SHARED + i] = others[i];
    vcl_cl_grid grid = {.groups = vcl_ceil_div(count, span),
                        .group_size = group,
                        .seconds = vcl_cl_launch_guess_seconds(&device->base, task)};
    return vcl_cl_launch(program, kernel, grid, arguments, SHARED + other_count);
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    form own;
    vcl_cl_source source = source_of(worker, task, &own);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, NULL));
    const vcl_access *at = task->accesses;
    int64_t bins = task->shape[0], turn = task->option & VCL_TALLY_WRAPS ? bins : 0;
    const vcl_cl_argument starting[] = {VCL_CL_ARGUMENT(memory[at[2].buffer]),
                                        VCL_CL_ARGUMENT(at[2].offset),
                                        VCL_CL_ARGUMENT(at[2].strides[0])};
    const vcl_cl_argument counting[] = {
        VCL_CL_ARGUMENT(memory[at[0].buffer]),
        VCL_CL_ARGUMENT(at[0].offset),
        VCL_CL_ARGUMENT(memory[at[1].buffer]),
        VCL_CL_ARGUMENT(at[1].offset),
        VCL_CL_ARGUMENT(bins),
        VCL_CL_ARGUMENT(turn),
    };
    vcl_status status = launch(program, "start_bins", own.group, task, memory, bins, starting,
                               VCL_COUNT_OF(starting));
    if (status == VCL_OK)
        status = launch(program, "count_positions", own.group, task, memory, task->shape[1],
                        counting, VCL_COUNT_OF(counting));
    vcl_cl_program_release(program);
    return status;
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    form own;
    vcl_cl_source source = source_of(worker, task, &own);
    return vcl_cl_program_is_built(vcl_cl_device_of(worker->device), &source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    form own;
    vcl_cl_source source = source_of(worker, task, &own);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

void vcl_cl_tally_register(vcl_device *device) {
    static vcl_worker workers[VCL_MAX_DEVICES];
    workers[device->index] = (vcl_worker){.name = "generated",
                                          .device = device,
                                          .kind = &vcl_tally_kind,
                                          .supports = supports,
                                          .run = run,
                                          .is_prepared = is_prepared,
                                          .prepare = prepare};
    vcl_registry_add_worker(&workers[device->index]);
}
