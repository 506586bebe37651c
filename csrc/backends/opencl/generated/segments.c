#include "backends/opencl/generated/segments.h"

#include "backends/opencl/generated/embedded.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "ir/kinds/statistics.h"

static const char kernels[] = {
#include "embedded/segments.cl.inc"
};

enum { BLOCK = 16, RESULTS_FOR_A_LONE_ITEM = 256 };
enum { DTYPE, IS_PLACE, REDUCTION }; /* The form's choices. */

static int results_per_item(const vcl_cl_variant *form) {
    return form->group == 1 ? RESULTS_FOR_A_LONE_ITEM : 1;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    return task->accesses[0].dtype != VCL_FLOAT32 || !worker->device->flushes_subnormals;
}

static void choose(const vcl_task *task, vcl_cl_variant *form) {
    vcl_dtype dtype = task->accesses[0].dtype;
    bool is_place = task->called == &vcl_place_kind;
    bool wraps = !is_place && task->option == VCL_REDUCE_SUM && dtype == VCL_INT64;
    form->choices[DTYPE] = wraps ? VCL_UINT64 : (int32_t)dtype;
    form->choices[IS_PLACE] = is_place;
    form->choices[REDUCTION] = task->option;
}

static void write_source(const vcl_cl_variant *form, vcl_text *out) {
    const int32_t *choices = form->choices;
    vcl_text_append(out, "#define T %s\n#define BLOCK %d\n#define EACH %d\n",
                    vcl_cl_type(choices[DTYPE], 1), BLOCK, results_per_item(form));
    vcl_text_append(out, "#define IS_PLACE %d\n#define IS_SUM %d\n#define IS_MIN %d\n%s",
                    choices[IS_PLACE], choices[REDUCTION] == VCL_REDUCE_SUM,
                    choices[REDUCTION] == VCL_REDUCE_MIN, kernels);
}

static vcl_cl_grid grid_for(vcl_cl_program *program, const vcl_cl_variant *form,
                            const vcl_task *task, int64_t results) {
    return (vcl_cl_grid){
        .groups = vcl_ceil_div(results, (int64_t)form->group * results_per_item(form)),
        .group_size = form->group,
        .seconds = vcl_cl_launch_guess_seconds(&vcl_cl_program_device(program)->base, task)};
}

static vcl_status launch_place(vcl_cl_program *program, const vcl_cl_variant *form,
                               const vcl_task *task, const vcl_memory *memory) {
    return VCL_CL_LAUNCH(program, "place", grid_for(program, form, task, task->shape[1]),
                         VCL_CL_ACCESS(0), VCL_CL_ACCESS(1), VCL_CL_ACCESS(2),
                         VCL_CL_ARGUMENT(task->shape[1]), VCL_CL_ARGUMENT(task->shape[0]));
}

static vcl_status launch_levels(vcl_cl_program *program, const vcl_cl_variant *form,
                                const vcl_task *task, const vcl_memory *memory, vcl_memory levels) {
    vcl_memory from = memory[task->accesses[0].buffer];
    int64_t from_at = task->accesses[0].offset, level_at = 0;
    for (int64_t count = task->shape[1] / BLOCK; count >= 2; count /= BLOCK) {
        vcl_cl_grid grid = grid_for(program, form, task, count);
        grid.writes_only_scratch = true;
        VCL_TRY(VCL_CL_LAUNCH(program, "fold_blocks", grid, VCL_CL_ARGUMENT(from),
                              VCL_CL_ARGUMENT(from_at), VCL_CL_ARGUMENT(levels),
                              VCL_CL_ARGUMENT(level_at), VCL_CL_ARGUMENT(count)));
        from = levels;
        from_at = level_at;
        level_at += count;
    }
    return VCL_CL_LAUNCH(program, "fold_segments", grid_for(program, form, task, task->shape[0]),
                         VCL_CL_ACCESS(0), VCL_CL_ACCESS(1), VCL_CL_ACCESS(2),
                         VCL_CL_ARGUMENT(task->shape[0]), VCL_CL_ARGUMENT(task->shape[1]),
                         VCL_CL_ARGUMENT(levels));
}

static vcl_status launch_segments(vcl_cl_program *program, const vcl_cl_variant *form,
                                  const vcl_task *task, const vcl_memory *memory) {
    int64_t entries = task->shape[1] / (BLOCK - 1) + 1;
    vcl_cl_scratch scratch = {.bytes = {entries * vcl_dtype_size(task->accesses[0].dtype)}};
    vcl_status status = vcl_cl_scratch_take(&scratch, program);
    if (status == VCL_OK)
        status = launch_levels(program, form, task, memory, scratch.memory[0]);
    vcl_cl_scratch_give(&scratch, program);
    return status;
}

void vcl_cl_segments_register(vcl_device *device) {
    static vcl_cl_embedded both[] = {
        {&vcl_segments_kind,
         {'s', 'e', 'g', 's'},
         supports,
         choose,
         write_source,
         .launch = launch_segments},
        {&vcl_place_kind,
         {'s', 'e', 'g', 's'},
         supports,
         choose,
         write_source,
         .launch = launch_place},
    };
    for (int i = 0; i < VCL_COUNT_OF(both); i++)
        vcl_cl_embedded_register(&both[i], device);
}
