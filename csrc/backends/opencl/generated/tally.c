#include "backends/opencl/generated/tally.h"

#include <string.h>

#include "backends/opencl/generated/embedded.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "ir/kinds/statistics.h"

static const char kernels[] = {
#include "embedded/tally.cl.inc"
};

enum {
    GROUPS_PER_UNIT = 8,
    LEAST_SPAN = 512,
    VALUES_PER_LOCAL_BIN = 4,    /* With fewer, passing a group's bins on costs what they saved. */
    MOST_LOCAL_BYTES = 33 << 10, /* On a GPU, more would leave room for too few groups. */
    SPARE_LOCAL_BYTES = 256,
};

enum { POSITION, VALUE, BIN, REDUCTION }; /* The form's choices. */
enum { TOPS, LIMBS };                     /* The scratch. */

static bool is_real(const vcl_cl_variant *form) {
    return vcl_dtype_is(form->choices[BIN], VCL_KIND_REAL);
}

static bool is_sum(const vcl_cl_variant *form) {
    return form->choices[REDUCTION] == VCL_REDUCE_SUM;
}

static int count_limbs(const vcl_cl_variant *form) {
    if (is_real(form))
        return is_sum(form) ? 4 : 3;
    return is_sum(form) ? vcl_dtype_size(form->choices[BIN]) / 4 : 1;
}

/* Values are folded as bits, so only widening one could flush it. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    const vcl_access *at = task->accesses;
    bool widens = at[1].dtype == VCL_FLOAT32 && at[3].dtype != VCL_FLOAT32;
    return !vcl_dtype_is(at[0].dtype, VCL_KIND_FLOATING) && task->shape[0] < INT32_MAX &&
           task->shape[1] < UINT32_MAX && !(widens && worker->device->flushes_subnormals) &&
           16 * task->shape[0] <= worker->device->largest_buffer_bytes;
}

static void choose(const vcl_task *task, vcl_cl_variant *form) {
    form->choices[POSITION] = task->accesses[0].dtype;
    form->choices[VALUE] = task->accesses[1].dtype;
    form->choices[BIN] = task->accesses[3].dtype;
    form->choices[REDUCTION] = task->option & ~VCL_TALLY_WRAPS;
}

static void write_source(const vcl_cl_variant *form, vcl_text *out) {
    const int32_t *choices = form->choices;
    vcl_text_append(out, "#define POSITION %s\n#define VALUE %s\n#define T %s\n",
                    vcl_cl_type(choices[POSITION], 1), vcl_cl_type(choices[VALUE], 1),
                    vcl_cl_type(choices[BIN], 1));
    vcl_text_append(out, "#define IS_WIDE %d\n#define IS_REAL %d\n#define LIMBS %d\n",
                    vcl_dtype_size(choices[BIN]) == 8, is_real(form), count_limbs(form));
    vcl_text_append(out, "#define IS_SUM %d\n#define IS_MIN %d\n%s", is_sum(form),
                    choices[REDUCTION] == VCL_REDUCE_MIN, kernels);
}

/* An atomic takes about as long as moving 32 bytes. */
static double estimate(vcl_worker *worker, const vcl_task *task) {
    const vcl_device_speeds *speeds = &worker->device->speeds;
    double atomics = vcl_dtype_is(task->accesses[3].dtype, VCL_KIND_REAL) ? 3 : 1;
    double bytes = (double)vcl_task_bytes(task) + 32 * atomics * (double)task->shape[1];
    return 2 * speeds->launch_seconds + bytes / speeds->bytes_per_second;
}

typedef struct {
    vcl_cl_program *program;
    const vcl_cl_variant *form;
    const vcl_task *task;
    const vcl_memory *memory;
    vcl_cl_scratch scratch;
} tally;

static vcl_status launch_over(const tally *self, const char *kernel, int64_t count,
                              int64_t least_span, const vcl_cl_argument *others, int other_count) {
    enum { SHARED = 7, MOST_OTHERS = 9 };
    const vcl_cl_device *device = vcl_cl_program_device(self->program);
    const vcl_access *at = self->task->accesses;
    int64_t span = vcl_ceil_div(count, (int64_t)device->limits.compute_units * GROUPS_PER_UNIT);
    span = vcl_round_up(vcl_max(span, least_span), LEAST_SPAN);
    /* No sum of all the values can reach the largest finite exponent from this one. */
    int32_t most_exponent = (at[3].dtype == VCL_FLOAT64 ? 0x7FE : 0xFE) - 1 -
                            (64 - __builtin_clzll((uint64_t)self->task->shape[1]));
    vcl_cl_argument arguments[SHARED + MOST_OTHERS] = {
        VCL_CL_ARGUMENT(count),
        VCL_CL_ARGUMENT(span),
        VCL_CL_ARGUMENT(self->scratch.memory[TOPS]),
        VCL_CL_ARGUMENT(self->scratch.memory[LIMBS]),
        VCL_CL_ARGUMENT(self->memory[at[3].buffer]),
        VCL_CL_ARGUMENT(at[4].offset),
        VCL_CL_ARGUMENT(most_exponent),
    };
    memcpy(arguments + SHARED, others, (size_t)other_count * sizeof *others);
    vcl_cl_grid grid = {.groups = vcl_ceil_div(count, span),
                        .group_size = self->form->group,
                        .seconds = vcl_cl_launch_guess_seconds(&device->base, self->task)};
    return vcl_cl_launch(self->program, kernel, grid, arguments, SHARED + other_count);
}

static vcl_status pass_over_bins(const tally *self, const char *kernel) {
    const vcl_access *at = self->task->accesses;
    const vcl_cl_argument arguments[] = {
        VCL_CL_ARGUMENT(self->memory[at[2].buffer]), VCL_CL_ARGUMENT(at[2].offset),
        VCL_CL_ARGUMENT(at[2].strides[0]), VCL_CL_ARGUMENT(at[3].offset)};
    return launch_over(self, kernel, self->task->shape[0], 1, arguments, VCL_COUNT_OF(arguments));
}

/* It keeps so many words for each bin. */
static vcl_status pass_over_values(const tally *self, const char *kernel, int words) {
    const vcl_access *at = self->task->accesses;
    int64_t bins = self->task->shape[0], length = self->task->shape[1];
    int64_t turn = self->task->option & VCL_TALLY_WRAPS ? bins : 0;
    int64_t room = vcl_cl_program_device(self->program)->limits.local_bytes - SPARE_LOCAL_BYTES;
    bool fits = 4 * words * bins <= vcl_min(room, self->form->group > 1 ? MOST_LOCAL_BYTES : room);
    int32_t local_bins = fits && length >= VALUES_PER_LOCAL_BIN * bins ? (int32_t)bins : 0;
    const vcl_cl_argument arguments[] = {
        VCL_CL_ARGUMENT(self->memory[at[0].buffer]),
        VCL_CL_ARGUMENT(at[0].offset),
        VCL_CL_ARGUMENT(self->memory[at[1].buffer]),
        VCL_CL_ARGUMENT(at[1].offset),
        VCL_CL_ARGUMENT(at[1].strides[1]),
        VCL_CL_ARGUMENT(bins),
        VCL_CL_ARGUMENT(turn),
        {4 * (size_t)vcl_max(words * local_bins, 1), NULL},
        VCL_CL_ARGUMENT(local_bins),
    };
    return launch_over(self, kernel, length, VALUES_PER_LOCAL_BIN * local_bins, arguments,
                       VCL_COUNT_OF(arguments));
}

static vcl_status launch_passes(const tally *self, bool has_tops) {
    VCL_TRY(pass_over_bins(self, "start_bins"));
    if (has_tops)
        VCL_TRY(pass_over_values(self, "find_tops", 1));
    VCL_TRY(pass_over_values(self, "fold_values", count_limbs(self->form)));
    return pass_over_bins(self, "finish_bins");
}

static vcl_status launch(vcl_cl_program *program, const vcl_cl_variant *form, const vcl_task *task,
                         const vcl_memory *memory) {
    bool has_tops = is_real(form) || !is_sum(form);
    tally self = {program, form, task, memory,
                  .scratch.bytes = {[TOPS] = has_tops ? 4 * task->shape[0] : 4,
                                    [LIMBS] = 4 * count_limbs(form) * task->shape[0]}};
    vcl_status status = vcl_cl_scratch_take(&self.scratch, program);
    if (status == VCL_OK)
        status = launch_passes(&self, has_tops);
    vcl_cl_scratch_give(&self.scratch, program);
    return status;
}

void vcl_cl_tally_register(vcl_device *device) {
    static vcl_cl_embedded self = {
        &vcl_tally_kind, {'t', 'a', 'l', 'y'}, supports, choose, write_source,
        launch,          .estimate = estimate};
    vcl_cl_embedded_register(&self, device);
}
