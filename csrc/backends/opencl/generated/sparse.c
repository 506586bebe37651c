#include "backends/opencl/generated/sparse.h"

#include "backends/opencl/generated/embedded.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "ir/kinds/sparse.h"

static const char row_functions[] = {
#include "embedded/sparse_row.cl.inc"
};
static const char kernels[] = {
#include "embedded/sparse.cl.inc"
};

/* A tile's terms take at most half the local memory that OpenCL promises. */
enum { LOCAL_BYTES = 32 << 10, MOST_SHARED_ITEMS = 7, LONE_ITEMS = 1023 };

enum { VALUE, INDEX, ITEMS }; /* The choices. */

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)task;
    return vcl_cl_device_of(worker->device)->limits.local_bytes >= LOCAL_BYTES;
}

/* An odd number of events for each item spreads a GPU's items over the banks of local memory. */
static void choose(const vcl_task *task, vcl_cl_variant *form) {
    vcl_dtype dtype = task->accesses[VCL_SPARSE_VALUES].dtype;
    int64_t room = (LOCAL_BYTES / 2 / vcl_dtype_size(dtype) / form->group - 1) | 1;
    form->choices[VALUE] = vcl_cl_sparse_dtype(dtype);
    form->choices[INDEX] = task->accesses[VCL_SPARSE_INDICES].dtype;
    form->choices[ITEMS] = (int32_t)vcl_min(room, form->group > 1 ? MOST_SHARED_ITEMS : LONE_ITEMS);
}

static void write_source(const vcl_cl_variant *form, vcl_text *out) {
    vcl_dtype dtype = form->choices[VALUE], part = vcl_dtype_real(dtype);
    vcl_text_append(out, "#define T %s\n#define R %s\n#define IS_COMPLEX %d\n#define I %s\n",
                    vcl_cl_type(dtype, 1), vcl_cl_type(part, 1), part != dtype,
                    vcl_cl_type(form->choices[INDEX], 1));
    vcl_text_append(out, "#define HELPER(f) f\n#define ITEMS %d\n%s%s", form->choices[ITEMS],
                    row_functions, kernels);
}

static vcl_status launch_all(vcl_cl_program *program, int group, const vcl_task *task,
                             const vcl_memory *memory, int64_t tiles, const vcl_memory *scratch) {
    vcl_cl_argument first_rows = VCL_CL_ARGUMENT(scratch[0]), carries = VCL_CL_ARGUMENT(scratch[1]);
    vcl_cl_argument columns = VCL_CL_ARGUMENT(task->shape[1]);
    int64_t entries = vcl_sparse_entries(task, 0), parts = tiles * task->shape[1];
    int64_t dense_count = vcl_sparse_room(task, &task->accesses[VCL_SPARSE_DENSE]);
    double seconds = vcl_cl_launch_guess_seconds(&vcl_cl_program_device(program)->base, task);

    vcl_cl_grid grid = {vcl_ceil_div(tiles + 1, group), group, .writes_only_scratch = true};
    VCL_TRY(VCL_CL_LAUNCH(program, "find_tiles", grid, first_rows, VCL_CL_ARGUMENT(tiles),
                          VCL_CL_ACCESS(VCL_SPARSE_ENDS), VCL_CL_ARGUMENT(task->shape[0])));
    grid = (vcl_cl_grid){parts, group, .seconds = seconds};
    VCL_TRY(VCL_CL_LAUNCH(program, "multiply_tiles", grid, first_rows, carries,
                          VCL_CL_ACCESS(VCL_SPARSE_RESULT), columns, VCL_CL_ACCESS(VCL_SPARSE_ENDS),
                          VCL_CL_ACCESS(VCL_SPARSE_INDICES), VCL_CL_ACCESS(VCL_SPARSE_VALUES),
                          VCL_CL_ARGUMENT(entries), VCL_CL_ACCESS(VCL_SPARSE_DENSE),
                          VCL_CL_ARGUMENT(dense_count)));
    grid = (vcl_cl_grid){.groups = vcl_ceil_div(parts, group), .group_size = group};
    return VCL_CL_LAUNCH(program, "add_carries", grid, first_rows, carries,
                         VCL_CL_ACCESS(VCL_SPARSE_RESULT), columns, VCL_CL_ACCESS(VCL_SPARSE_ENDS),
                         VCL_CL_ARGUMENT(tiles));
}

static vcl_status launch(vcl_cl_program *program, const vcl_cl_variant *form, const vcl_task *task,
                         const vcl_memory *memory) {
    int64_t events = vcl_sparse_entries(task, 0) + task->shape[0];
    int64_t tiles = vcl_ceil_div(events, (int64_t)form->group * form->choices[ITEMS]);
    vcl_cl_scratch scratch = {
        .bytes = {(tiles + 1) * (int64_t)sizeof(int64_t),
                  tiles * task->shape[1] * vcl_dtype_size(form->choices[VALUE])}};
    vcl_status status = vcl_cl_scratch_take(&scratch, program);
    if (status == VCL_OK)
        status = launch_all(program, form->group, task, memory, tiles, scratch.memory);
    vcl_cl_scratch_give(&scratch, program);
    return status;
}

void vcl_cl_sparse_register(vcl_device *device) {
    static vcl_cl_embedded self = {&vcl_sparse_kind, {'s', 'p', 'r', 's'}, supports,
                                   choose,           write_source,         .launch = launch};
    vcl_cl_embedded_register(&self, device);
}
