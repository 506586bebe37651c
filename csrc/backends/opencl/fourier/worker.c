#include "backends/opencl/fourier/worker.h"

#include <string.h>

#include "backends/opencl/fourier/lengths.h"
#include "backends/opencl/fourier/programs.h"
#include "backends/opencl/fourier/roots.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/fourier.h"

enum { LONGEST = 1 << 29 }; /* The kernels count along a line in 32 bits. */

static int64_t point_bytes(const vcl_task *task) {
    return 2 * (int64_t)vcl_dtype_size(vcl_dtype_real(task->accesses[1].dtype));
}

/* ---- Passes ---- */

typedef struct {
    vcl_memory memory;
    fourier_access access;
} array;

/* Lines of one length, and two buffers that their passes go back and forth between. */
typedef struct {
    int64_t outer, length, inner;
    vcl_cl_fourier_style style;
    int pass_count;
    int64_t factors[VCL_CL_MOST_FOURIER_PASSES];
    int64_t bytes;
    vcl_memory scratch[2];
} batch;

typedef struct transform {
    vcl_cl_device *device;
    const vcl_task *task;
    /* If this is set, it is shown each pass's program, and nothing is allocated or run. */
    vcl_status (*visit)(const struct transform *self, const vcl_cl_source *source);
    void *findings;
    vcl_dtype real;
    vcl_fourier_step step;
    batch data, filter;
    vcl_cl_roots *turns, *chirps;
    vcl_memory filter_spectrum;
} transform;

/* What the first pass of a series does as it loads, and its last as it stores. */
typedef struct {
    uint32_t loading, storing;
    double scale;
    const array *result; /* NULL leaves it in scratch space. */
} series;

static int64_t length_computed(const vcl_fourier_step *step) {
    int64_t length = step->shape[1];
    return vcl_cl_fourier_is_smooth(length) ? length : vcl_cl_fourier_padded(length);
}

static batch batch_of(const transform *self, int64_t outer, int64_t inner) {
    batch made = {.outer = outer, .length = length_computed(&self->step), .inner = inner};
    made.style = vcl_cl_fourier_style_of(self->device, self->real, made.length, outer * inner);
    int64_t most = vcl_cl_fourier_longest_pass(&made.style, made.length, inner);
    made.pass_count = vcl_cl_fourier_split(made.length, most, made.factors);
    made.bytes = outer * made.length * inner * point_bytes(self->task);
    return made;
}

static vcl_status launch(const transform *self, vcl_cl_program *program, int group,
                         const fourier_pass *pass, const array *from, const array *to,
                         double scale) {
    vcl_cl_roots *table;
    VCL_TRY(vcl_cl_roots_get(self->device, pass->length, self->real, &table));
    /* The first of these stands in for those that are not read. */
    vcl_memory roots = vcl_cl_roots_memory(table), source = from->memory ? from->memory : roots;
    vcl_memory turns = self->turns ? vcl_cl_roots_memory(self->turns) : roots;
    vcl_memory chirps = self->chirps ? vcl_cl_roots_memory(self->chirps) : roots;
    vcl_memory filter = self->filter_spectrum ? self->filter_spectrum : roots;
    float narrow = (float)scale;
    const vcl_cl_argument arguments[] = {
        VCL_CL_ARGUMENT(source),
        VCL_CL_ARGUMENT(to->memory),
        VCL_CL_ARGUMENT(roots),
        VCL_CL_ARGUMENT(turns),
        VCL_CL_ARGUMENT(chirps),
        VCL_CL_ARGUMENT(filter),
        VCL_CL_ARGUMENT(*pass),
        self->real == VCL_FLOAT64 ? VCL_CL_ARGUMENT(scale) : VCL_CL_ARGUMENT(narrow),
    };
    vcl_cl_grid grid = {
        .groups = vcl_ceil_div(pass->lines, 1 << pass->width_bits),
        .group_size = group,
        .seconds = vcl_cl_launch_guess_seconds(&self->device->base, self->task),
    };
    vcl_status status =
        vcl_cl_launch(program, "run_pass", grid, arguments, VCL_COUNT_OF(arguments));
    vcl_cl_roots_release(table);
    return status;
}

static vcl_status run_pass(const transform *self, const batch *lines, fourier_pass pass,
                           const array *from, const array *to, double scale) {
    vcl_cl_fourier_form form;
    vcl_cl_source source = vcl_cl_fourier_fit(self->device, &lines->style, &pass, &form);
    if (self->visit)
        return self->visit(self, &source);
    vcl_cl_program *program;
    VCL_TRY(vcl_cl_program_get(self->device, &source, &program, NULL));
    vcl_status status = launch(self, program, form.group, &pass, from, to, scale);
    vcl_cl_program_release(program);
    return status;
}

/* Transforms `*current`, and makes it the result. */
static vcl_status run_series(const transform *self, const batch *lines, series how,
                             array *current) {
    int64_t points = self->step.shape[1], done = 1;
    for (int i = 0; i < lines->pass_count; done *= lines->factors[i++]) {
        bool is_last = i + 1 == lines->pass_count, is_final = is_last && how.result;
        array spare = {lines->scratch[current->memory && current->memory == lines->scratch[0]],
                       {0, {lines->length * lines->inner, lines->inner, 1}}};
        const array *to = is_final ? how.result : &spare;
        int64_t length = lines->factors[i], spread = lines->length / length;
        fourier_pass pass = {
            .from = current->access,
            .to = to->access,
            .lines = lines->outer * spread * lines->inner,
            .inner = lines->inner,
            .length = (uint32_t)length,
            .spread = (uint32_t)spread,
            .done = (uint32_t)done,
            .points = (uint32_t)points,
            .kept = is_final ? vcl_fourier_count(self->step.option, points, 1) : lines->length,
            .actions = (i == 0 ? how.loading : 0) | (is_last ? how.storing : 0),
        };
        VCL_TRY(run_pass(self, lines, pass, current, to, is_last ? how.scale : 1));
        *current = *to;
    }
    return VCL_OK;
}

static array array_of(const vcl_access *access, const vcl_memory *memory) {
    const int64_t *strides = access->strides;
    return (array){memory[access->buffer], {access->offset, {strides[0], strides[1], strides[2]}}};
}

static vcl_status run_all(transform *self, const vcl_memory *memory) {
    const vcl_fourier_step *step = &self->step;
    array current = array_of(&step->accesses[0], memory);
    array result = array_of(&step->accesses[1], memory);
    bool is_half = step->option & VCL_FOURIER_HALF;
    series whole = {.scale = step->scale, .result = &result};
    if (step->option & VCL_FOURIER_INVERSE) {
        whole.loading = SWAPS_FIRST | (is_half ? LOADS_HALF : 0);
        whole.storing = SWAPS_LAST | (is_half ? STORES_REALS : 0);
    }
    if (vcl_dtype_is(step->accesses[0].dtype, VCL_KIND_REAL)) {
        whole.loading |= LOADS_REALS;
        whole.storing |= STORES_HALF;
    }
    if (self->data.length == step->shape[1])
        return run_series(self, &self->data, whole, &current);

    /* Bluestein's algorithm: a convolution with a chirp, between two products with it. */
    array filter = {0};
    series of_filter = {.loading = LOADS_CHIRP, .scale = 1 / (double)self->filter.length};
    VCL_TRY(run_series(self, &self->filter, of_filter, &filter));
    self->filter_spectrum = filter.memory;
    series there = {.loading = whole.loading | CHIRPS_FIRST, .scale = 1};
    VCL_TRY(run_series(self, &self->data, there, &current));
    whole.loading = FILTERS;
    whole.storing |= CHIRPS_LAST;
    return run_series(self, &self->data, whole, &current);
}

/* ---- The worker ---- */

static vcl_status allocate(vcl_cl_device *device, batch *lines, int scratch_passes) {
    for (int i = 0; i < vcl_min(scratch_passes, 2); i++)
        VCL_TRY(vcl_cl_memory_allocate(&device->base, lines->bytes, &lines->scratch[i]));
    return VCL_OK;
}

static void release(vcl_cl_device *device, const batch *lines) {
    for (int i = 0; i < 2; i++)
        if (lines->scratch[i])
            vcl_cl_memory_release(&device->base, lines->scratch[i], lines->bytes);
}

static vcl_status acquire(transform *self) {
    const int64_t *shape = self->step.shape;
    batch *data = &self->data;
    if (data->pass_count > 1 || self->filter.pass_count > 1)
        VCL_TRY(vcl_cl_roots_get(self->device, data->length, self->real, &self->turns));
    if (data->length == shape[1])
        return allocate(self->device, data, data->pass_count - 1);
    VCL_TRY(vcl_cl_roots_get(self->device, 2 * shape[1], self->real, &self->chirps));
    VCL_TRY(allocate(self->device, &self->filter, self->filter.pass_count));
    return allocate(self->device, data, 2 * data->pass_count - 1);
}

static vcl_status run_step(transform self, int number, const vcl_memory *memory) {
    vcl_fourier_step_of(self.task, number, &self.step);
    self.real = vcl_dtype_real(self.task->accesses[1].dtype);
    self.data = batch_of(&self, self.step.shape[0], self.step.shape[2]);
    if (self.data.length != self.step.shape[1])
        self.filter = batch_of(&self, 1, 1);
    vcl_status status = self.visit ? VCL_OK : acquire(&self);
    if (status == VCL_OK)
        status = run_all(&self, memory);
    release(self.device, &self.data);
    release(self.device, &self.filter);
    vcl_cl_roots_release(self.turns);
    vcl_cl_roots_release(self.chirps);
    return status;
}

static vcl_status run_steps(transform self, const vcl_memory *memory) {
    for (int i = 0; i < vcl_fourier_step_count(self.task); i++)
        VCL_TRY(run_step(self, i, memory));
    return VCL_OK;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    return run_steps((transform){.device = vcl_cl_device_of(worker->device), .task = task}, memory);
}

static vcl_status visit_programs(vcl_worker *worker, const vcl_task *task,
                                 vcl_status (*visit)(const transform *, const vcl_cl_source *),
                                 void *findings) {
    static const vcl_memory none[VCL_MAX_BUFFERS];
    transform self = {vcl_cl_device_of(worker->device), task, visit, .findings = findings};
    return run_steps(self, none);
}

static bool supports(vcl_worker *worker, const vcl_task *task) {
    int64_t most = worker->device->largest_buffer_bytes;
    for (int i = 0; i < task->buffer_count; i++)
        if (task->buffers[i].bytes > most)
            return false;
    for (int i = 0; i < vcl_fourier_step_count(task); i++) {
        vcl_fourier_step step;
        vcl_fourier_step_of(task, i, &step);
        if (step.shape[1] > LONGEST ||
            step.shape[0] * step.shape[2] > most / (length_computed(&step) * point_bytes(task)))
            return false;
    }
    return worker->device->has_float64 || !vcl_task_needs_float64(task);
}

static vcl_status note_if_unbuilt(const transform *self, const vcl_cl_source *source) {
    *(bool *)self->findings |= !vcl_cl_program_is_built(self->device, source);
    return VCL_OK;
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    bool lacks_one = false;
    return visit_programs(worker, task, note_if_unbuilt, &lacks_one) == VCL_OK && !lacks_one;
}

static vcl_status build(const transform *self, const vcl_cl_source *source) {
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(self->device, source, &program, self->findings));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    return visit_programs(worker, task, build, compiled);
}

static vcl_status append_if_new(const transform *self, const vcl_cl_source *source) {
    vcl_text own = {0}, *all = self->findings;
    source->write(source->context, &own);
    vcl_status status = vcl_text_status(&own);
    if (status == VCL_OK && !(all->data && strstr(all->data, own.data)))
        vcl_text_append(all, "%s", own.data);
    vcl_text_free(&own);
    return status;
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *text) {
    VCL_TRY(visit_programs(worker, task, append_if_new, text));
    return vcl_text_status(text);
}

void vcl_cl_fourier_register(vcl_device *device) {
    static vcl_worker workers[VCL_MAX_DEVICES];
    workers[device->index] = (vcl_worker){
        .name = "generated",
        .device = device,
        .kind = &vcl_fourier_kind,
        .compile_multiple = 2,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .describe = describe,
    };
    vcl_registry_add_worker(&workers[device->index]);
}
