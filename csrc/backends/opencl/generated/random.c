#include "backends/opencl/generated/random.h"

#include <stdlib.h>

#include "backends/opencl/generated/embedded.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/render.h"
#include "base/alloc.h"
#include "base/numeric.h"
#include "ir/kinds/random.h"

static const char kernels[] = {
#include "embedded/random.cl.inc"
};

enum {
    RUN = 32,
    /* A normal takes 1.022 units, and one unit in 3400 is asked about. These leave room for chance,
     * by over fifteen deviations at any count. */
    NUMBERS_PER_SPARE_UNIT = 32,
    SPARE_UNITS = 1024,
    UNITS_PER_QUESTION = 2048,
    SPARE_QUESTIONS = 256,
};

enum { MARKS, QUESTIONS, ANSWERS, PLACES, TOTALS };

static bool is_wide(const vcl_task *task) {
    return task->accesses[2].dtype == VCL_FLOAT64;
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return vcl_random_oracle != NULL;
}

static void choose(const vcl_task *task, vcl_cl_variant *form) {
    form->choices[0] = is_wide(task);
}

static void write_source(const vcl_cl_variant *form, vcl_text *out) {
    vcl_cl_render_pcg64(out);
    vcl_text_append(out, "#define IS_WIDE %d\n%s", form->choices[0], kernels);
}

/* A word costs about 100 narrow additions. A normal is made twice, and waits for the host. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    double count = (double)task->shape[0];
    double pass = count * (is_wide(task) ? 100 : 60) / speeds->additions32;
    double writing = (double)vcl_task_bytes(task) / speeds->bytes_per_second;
    return 4 * speeds->launch_seconds + 3 * pass + writing + count * 15e-12;
}

/* Sets `reach` to the most further units that an attempt takes; or to -1 if there were too many
 * questions. */
static vcl_status answer(vcl_device *device, const vcl_cl_scratch *scratch, bool wide,
                         int64_t *reach) {
    int64_t bytes = scratch->bytes[QUESTIONS];
    VCL_TRY(device->await(device));
    vcl_question *questions = vcl_alloc((size_t)(bytes + scratch->bytes[ANSWERS]));
    if (!questions)
        return VCL_MEMORY_ERROR;
    vcl_answer *answers = (vcl_answer *)((char *)questions + bytes);
    vcl_status status =
        vcl_cl_transfer_download(device, questions, scratch->memory[QUESTIONS], 0, bytes);
    *reach = -1;
    if (status == VCL_OK && questions->word < bytes / sizeof *questions) {
        vcl_normal_oracle ask = vcl_random_oracle;
        int64_t count = (int64_t)questions->word;
        *reach = 1;
        for (int64_t i = 0; i < count; i++) {
            answers[i] = ask(questions[i + 1], questions->state, wide);
            *reach = vcl_max(*reach, (int64_t)answers[i].units - 1);
        }
        if (count > 0)
            status = vcl_cl_transfer_upload(device, scratch->memory[ANSWERS], answers,
                                            count * (int64_t)sizeof *answers);
    }
    free(questions);
    return status;
}

static vcl_status launch_normals(vcl_cl_program *program, vcl_cl_grid grid, const vcl_task *task,
                                 const vcl_memory *memory, const vcl_cl_scratch *scratch) {
    vcl_device *device = &vcl_cl_program_device(program)->base;
    const vcl_access *at = task->accesses;
    const vcl_memory *own = scratch->memory;
    const vcl_cl_argument seed = VCL_CL_ARGUMENT(memory[at[0].buffer]),
                          stream = VCL_CL_ARGUMENT(memory[at[1].buffer]),
                          out = VCL_CL_ARGUMENT(memory[at[2].buffer]),
                          end = VCL_CL_ARGUMENT(at[3].offset), marks = VCL_CL_ARGUMENT(own[MARKS]),
                          answers = VCL_CL_ARGUMENT(own[ANSWERS]),
                          places = VCL_CL_ARGUMENT(own[PLACES]),
                          totals = VCL_CL_ARGUMENT(own[TOTALS]);
    int64_t most = scratch->bytes[ANSWERS] / (int64_t)sizeof(vcl_answer), reach;
    VCL_TRY(
        vcl_cl_transfer_upload(device, own[QUESTIONS], &(vcl_question){0}, sizeof(vcl_question)));
    grid.writes_only_scratch = true;
    VCL_TRY(VCL_CL_LAUNCH(program, "mark_units", grid, seed, stream, marks,
                          VCL_CL_ARGUMENT(own[QUESTIONS]), VCL_CL_ARGUMENT(most)));
    VCL_TRY(answer(device, scratch, is_wide(task), &reach));
    int64_t groups = reach < 0 ? 0 : grid.groups;
    if (groups)
        VCL_TRY(VCL_CL_LAUNCH(program, "find_numbers", grid, marks, answers, places, totals,
                              VCL_CL_ARGUMENT(reach)));
    vcl_cl_grid lone = {.groups = 1, .group_size = grid.group_size};
    VCL_TRY(VCL_CL_LAUNCH(program, "add_totals", lone, totals, VCL_CL_ARGUMENT(groups), out, end));
    grid.writes_only_scratch = false;
    return !groups ? VCL_OK
                   : VCL_CL_LAUNCH(program, "write_normals", grid, seed, stream, out,
                                   VCL_CL_ARGUMENT(at[2].offset), VCL_CL_ARGUMENT(task->shape[0]),
                                   out, end, marks, answers, places, totals);
}

static vcl_status launch(vcl_cl_program *program, const vcl_cl_variant *form, const vcl_task *task,
                         const vcl_memory *memory) {
    int64_t count = task->shape[0];
    int64_t units = count + count / NUMBERS_PER_SPARE_UNIT + SPARE_UNITS;
    vcl_cl_grid grid = {
        .groups = vcl_ceil_div(units, (int64_t)form->group * RUN),
        .group_size = form->group,
        .seconds = vcl_cl_launch_guess_seconds(&vcl_cl_program_device(program)->base, task)};
    int64_t runs = grid.groups * form->group;
    int64_t questions = runs * RUN / UNITS_PER_QUESTION + SPARE_QUESTIONS;
    vcl_cl_scratch scratch = {{[MARKS] = 16 * runs,
                               [QUESTIONS] = (questions + 1) * (int64_t)sizeof(vcl_question),
                               [ANSWERS] = questions * (int64_t)sizeof(vcl_answer),
                               [PLACES] = 8 * runs,
                               [TOTALS] = 8 * grid.groups},
                              {0}};
    vcl_status status = vcl_cl_scratch_take(&scratch, program);
    if (status == VCL_OK)
        status = launch_normals(program, grid, task, memory, &scratch);
    vcl_cl_scratch_give(&scratch, program);
    return status;
}

void vcl_cl_random_register(vcl_device *device) {
    static vcl_cl_embedded self = {
        &vcl_random_kind, {'r', 'a', 'n', 'd'}, supports, choose, write_source,
        launch,           .estimate = estimate};
    vcl_cl_embedded_register(&self, device);
}
