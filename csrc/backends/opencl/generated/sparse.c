#include "backends/opencl/generated/sparse.h"

#include "backends/opencl/generated/style.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/parameters.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/kinds/sparse.h"

static const char row_functions[] = {
#include "embedded/sparse_row.cl.inc"
};
static const char kernels[] = {
#include "embedded/sparse.cl.inc"
};

/* An odd number of events for each item spreads a GPU's items over the banks of local memory. */
enum { GPU_GROUP = 128, GPU_ITEMS = 7, CPU_ITEMS = 1024, LARGEST_TILE = 4096 };

/* A program's key, so it has no padding. */
typedef struct {
    char family[4];
    int32_t dtype, index, group, items, cuts_loops;
} form;

static void write_source(const void *context, vcl_text *out) {
    const form *self = context;
    vcl_dtype part = vcl_dtype_real(self->dtype);
    vcl_text_append(out, "#pragma OPENCL FP_CONTRACT OFF\n");
    if (part == VCL_FLOAT64)
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, self->cuts_loops);
    vcl_text_append(out, "#define T %s\n#define R %s\n#define IS_COMPLEX %d\n#define I %s\n",
                    vcl_cl_type(self->dtype, 1), vcl_cl_type(part, 1), (int)part != self->dtype,
                    vcl_cl_type(self->index, 1));
    vcl_text_append(out, "#define HELPER(f) f\n#define GROUP %d\n#define ITEMS %d\n%s%s",
                    self->group, self->items, row_functions, kernels);
}

static vcl_cl_source source_of(const vcl_worker *worker, const vcl_task *task, form *self) {
    const vcl_cl_device *device = vcl_cl_device_of(worker->device);
    vcl_dtype dtype = task->accesses[VCL_SPARSE_VALUES].dtype;
    bool is_gpu_style = vcl_cl_style_of(device, VCL_CL_FAMILY_MAP).is_gpu_style;
    int64_t room = vcl_min(device->limits.local_bytes / (vcl_dtype_size(dtype) + 4), LARGEST_TILE);
    int64_t group = vcl_cl_parameter(device, "sparse.group", is_gpu_style ? GPU_GROUP : 1);
    int64_t items = vcl_cl_parameter(device, "sparse.items", is_gpu_style ? GPU_ITEMS : CPU_ITEMS);
    group = vcl_max(vcl_min(vcl_min(group, device->limits.group_size), room / 2), 1);
    *self = (form){.family = {'s', 'p', 'r', 's'},
                   .dtype = vcl_cl_sparse_dtype(dtype),
                   .index = task->accesses[VCL_SPARSE_INDICES].dtype,
                   .group = (int32_t)group,
                   .items = (int32_t)vcl_max(vcl_min(items, room / group - 1), 1),
                   .cuts_loops = device->limits.cuts_loops};
    return (vcl_cl_source){self, sizeof *self, write_source, self, NULL};
}

typedef struct {
    const vcl_task *task;
    const vcl_memory *memory;
    vcl_cl_program *program;
    int group;
    int64_t entries, tiles;
    vcl_memory first_rows, carries;
} product;

/* A buffer, and the offset in it. */
#define ACCESS(slot)                                                                               \
    VCL_CL_ARGUMENT(self->memory[at[slot].buffer]), VCL_CL_ARGUMENT(at[slot].offset)

static vcl_status launch_all(const product *self) {
    const vcl_task *task = self->task;
    const vcl_access *at = task->accesses;
    int64_t dense_count = vcl_sparse_room(task, &at[VCL_SPARSE_DENSE]);
    const vcl_cl_argument finding[] = {VCL_CL_ARGUMENT(self->first_rows),
                                       VCL_CL_ARGUMENT(self->tiles), ACCESS(VCL_SPARSE_ENDS),
                                       VCL_CL_ARGUMENT(task->shape[0])};
    const vcl_cl_argument multiplying[] = {
        VCL_CL_ARGUMENT(self->first_rows), VCL_CL_ARGUMENT(self->carries),
        ACCESS(VCL_SPARSE_RESULT),         VCL_CL_ARGUMENT(task->shape[1]),
        ACCESS(VCL_SPARSE_ENDS),           ACCESS(VCL_SPARSE_INDICES),
        ACCESS(VCL_SPARSE_VALUES),         VCL_CL_ARGUMENT(self->entries),
        ACCESS(VCL_SPARSE_DENSE),          VCL_CL_ARGUMENT(dense_count),
    };
    const vcl_cl_argument adding[] = {
        VCL_CL_ARGUMENT(self->first_rows), VCL_CL_ARGUMENT(self->carries),
        ACCESS(VCL_SPARSE_RESULT),         VCL_CL_ARGUMENT(task->shape[1]),
        ACCESS(VCL_SPARSE_ENDS),           VCL_CL_ARGUMENT(self->tiles),
    };
    int64_t parts = self->tiles * task->shape[1];
    double seconds = vcl_cl_launch_guess_seconds(&vcl_cl_program_device(self->program)->base, task);
    vcl_cl_grid grid = {vcl_ceil_div(self->tiles + 1, self->group), self->group, 0, true};
    VCL_TRY(vcl_cl_launch(self->program, "find_tiles", grid, finding, VCL_COUNT_OF(finding)));
    grid = (vcl_cl_grid){parts, self->group, seconds, false};
    VCL_TRY(vcl_cl_launch(self->program, "multiply_tiles", grid, multiplying,
                          VCL_COUNT_OF(multiplying)));
    grid = (vcl_cl_grid){vcl_ceil_div(parts, self->group), self->group, 0, false};
    return vcl_cl_launch(self->program, "add_carries", grid, adding, VCL_COUNT_OF(adding));
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    form made;
    vcl_cl_source source = source_of(worker, task, &made);
    product self = {task, memory, .group = made.group, .entries = vcl_sparse_entries(task, 0)};
    self.tiles = vcl_ceil_div(self.entries + task->shape[0], (int64_t)made.group * made.items);
    int64_t row_bytes = (self.tiles + 1) * (int64_t)sizeof(int64_t);
    int64_t carry_bytes = self.tiles * task->shape[1] * vcl_dtype_size(made.dtype);
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &self.program, NULL));
    vcl_status status = vcl_cl_memory_allocate(worker->device, row_bytes, &self.first_rows);
    if (status == VCL_OK)
        status = vcl_cl_memory_allocate(worker->device, carry_bytes, &self.carries);
    if (status == VCL_OK)
        status = launch_all(&self);
    if (self.carries)
        vcl_cl_memory_release(worker->device, self.carries, carry_bytes);
    if (self.first_rows)
        vcl_cl_memory_release(worker->device, self.first_rows, row_bytes);
    vcl_cl_program_release(self.program);
    return status;
}

/* The chooser has checked the buffers' sizes, and that the device has the dtype. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return true;
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    form made;
    vcl_cl_source source = source_of(worker, task, &made);
    return vcl_cl_program_is_built(vcl_cl_device_of(worker->device), &source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    form made;
    vcl_cl_source source = source_of(worker, task, &made);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *text) {
    form made;
    write_source(source_of(worker, task, &made).context, text);
    return vcl_text_status(text);
}

void vcl_cl_sparse_register(vcl_device *device) {
    static vcl_worker workers[VCL_MAX_DEVICES];
    workers[device->index] = (vcl_worker){
        .name = "generated",
        .device = device,
        .kind = &vcl_sparse_kind,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .describe = describe,
    };
    vcl_registry_add_worker(&workers[device->index]);
}
