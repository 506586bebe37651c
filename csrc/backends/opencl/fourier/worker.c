#include "backends/opencl/fourier/worker.h"

#include "backends/opencl/fourier/lengths.h"
#include "backends/opencl/fourier/roots.h"
#include "backends/opencl/generated/style.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/fourier.h"
#include "kernels/fourier_pass.h"

static const char pass_source[] = {
#include "embedded/fourier_pass.h.inc"
};
static const char kernel_source[] = {
#include "embedded/fourier.cl.inc"
};

enum {
    LONGEST = 1 << 29, /* The kernel counts along a line in 32 bits. */
    TILE_BYTES = 32 << 10,
    LEAST_TILE = 32,
    GPU_GROUP = 256,
    MOST_WIDTH_BITS = 8,
    SECTOR_BYTES = 32, /* The least that a GPU fetches. */
    GROUPS_PER_UNIT = 4,
};

/* ---- The program ---- */

/* All that decides the source, and so the key of the program. */
typedef struct {
    char family[4];
    int real, group, tile, is_aligned, cuts_loops;
} form;

static void write_source(const void *context, vcl_text *out) {
    const form *self = context;
    const char *real = self->real == VCL_FLOAT64 ? "double" : "float";
    vcl_text_append(out, "#pragma OPENCL FP_CONTRACT OFF\n");
    if (self->real == VCL_FLOAT64)
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, self->cuts_loops);
    vcl_text_append(out, "#define R %s\n#define T %s2\n#define GROUP %d\n#define TILE %d\n", real,
                    real, self->group, self->tile);
    vcl_text_append(out, "#define FINE_ROOTS %d\n#define RADIX_BITS %d\n#define IS_ALIGNED %d\n",
                    VCL_CL_FINE_ROOTS, VCL_CL_RADIX_BITS, self->is_aligned);
    vcl_text_append(out, "#define int64_t long\n#define uint64_t ulong\n#define uint32_t uint\n");
    vcl_text_append(out, "%s%s", pass_source, kernel_source);
}

static int64_t point_bytes(const vcl_task *task) {
    return 2 * (int64_t)vcl_dtype_size(vcl_dtype_real(task->accesses[1].dtype));
}

static vcl_cl_source source_of(const vcl_cl_device *device, const vcl_task *task, form *made) {
    *made = (form){
        .family = {'f', 'f', 't'},
        .real = vcl_dtype_real(task->accesses[1].dtype),
        .group = vcl_cl_style_of(device, VCL_CL_FAMILY_MAP).is_gpu_style ? GPU_GROUP : 1,
        .tile = (int)(TILE_BYTES / point_bytes(task)),
        .is_aligned = !device->base.shares_host_memory,
        .cuts_loops = device->limits.cuts_loops,
    };
    while (made->group > 1 && made->group > device->limits.group_size)
        made->group /= 2;
    /* An eighth more covers the gaps in a tile. */
    while (made->tile > LEAST_TILE &&
           made->tile * point_bytes(task) * 9 / 8 > device->limits.local_bytes)
        made->tile /= 2;
    return (vcl_cl_source){
        .key = made, .key_bytes = sizeof *made, .write = write_source, .context = made};
}

/* ---- Passes ---- */

typedef struct {
    vcl_memory memory;
    fourier_access access;
} array;

/* Lines of one length, and two buffers that their passes go back and forth between. */
typedef struct {
    int64_t outer, length, inner;
    int pass_count;
    int64_t factors[VCL_CL_MOST_FOURIER_PASSES];
    int64_t bytes;
    vcl_memory scratch[2];
} batch;

typedef struct {
    vcl_cl_device *device;
    const vcl_task *task;
    vcl_fourier_step step;
    form form;
    vcl_cl_program *program;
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

/* Where a line's points lie apart, a group needs enough lines to use all that it fetches. */
static batch batch_of(const transform *self, int64_t outer, int64_t inner) {
    batch made = {.outer = outer, .length = length_computed(&self->step), .inner = inner};
    int64_t size = point_bytes(self->task), tile = self->form.tile;
    int64_t most = inner == 1 && made.length <= tile ? tile : tile * size / SECTOR_BYTES;
    made.pass_count = vcl_cl_fourier_split(made.length, most, made.factors);
    made.bytes = outer * made.length * inner * size;
    return made;
}

/* As many lines as fit, unless that leaves part of the device idle. */
static uint32_t width_bits(const transform *self, int64_t length, int64_t lines) {
    int64_t groups = (int64_t)GROUPS_PER_UNIT * self->device->limits.compute_units;
    uint32_t bits = 0;
    while (bits < MOST_WIDTH_BITS && length << (bits + 1) <= self->form.tile && lines > 1 << bits &&
           (lines >> bits > groups || point_bytes(self->task) << bits < SECTOR_BYTES))
        bits++;
    return bits;
}

static vcl_status launch(const transform *self, const fourier_pass *pass, const array *from,
                         const array *to, double scale) {
    vcl_cl_roots *table;
    VCL_TRY(vcl_cl_roots_get(self->device, pass->length, self->form.real, &table));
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
        self->form.real == VCL_FLOAT64 ? VCL_CL_ARGUMENT(scale) : VCL_CL_ARGUMENT(narrow),
    };
    vcl_cl_grid grid = {
        .groups = vcl_ceil_div(pass->lines, 1 << pass->width_bits),
        .group_size = self->form.group,
        .seconds = vcl_cl_launch_guess_seconds(&self->device->base, self->task),
    };
    vcl_status status =
        vcl_cl_launch(self->program, "run_pass", grid, arguments, VCL_COUNT_OF(arguments));
    vcl_cl_roots_release(table);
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
            .radices = vcl_cl_fourier_radices(length),
            .length = (uint32_t)length,
            .spread = (uint32_t)spread,
            .done = (uint32_t)done,
            .points = (uint32_t)points,
            .kept = is_final ? vcl_fourier_count(self->step.option, points, 1) : lines->length,
            .actions = (i == 0 ? how.loading : 0) | (is_last ? how.storing : 0),
        };
        pass.width_bits = width_bits(self, length, pass.lines);
        VCL_TRY(launch(self, &pass, current, to, is_last ? how.scale : 1));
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
    if (!self->chirps)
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
    *data = batch_of(self, shape[0], shape[2]);
    self->filter = batch_of(self, 1, 1);
    if (data->pass_count > 1 || self->filter.pass_count > 1)
        VCL_TRY(vcl_cl_roots_get(self->device, data->length, self->form.real, &self->turns));
    if (data->length == shape[1])
        return allocate(self->device, data, data->pass_count - 1);
    VCL_TRY(vcl_cl_roots_get(self->device, 2 * shape[1], self->form.real, &self->chirps));
    VCL_TRY(allocate(self->device, &self->filter, self->filter.pass_count));
    return allocate(self->device, data, 2 * data->pass_count - 1);
}

static vcl_status run_step(transform self, int number, const vcl_memory *memory) {
    vcl_fourier_step_of(self.task, number, &self.step);
    vcl_status status = acquire(&self);
    if (status == VCL_OK)
        status = run_all(&self, memory);
    release(self.device, &self.data);
    release(self.device, &self.filter);
    vcl_cl_roots_release(self.turns);
    vcl_cl_roots_release(self.chirps);
    return status;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    transform self = {.device = vcl_cl_device_of(worker->device), .task = task};
    vcl_cl_source source = source_of(self.device, task, &self.form);
    VCL_TRY(vcl_cl_program_get(self.device, &source, &self.program, NULL));
    vcl_status status = VCL_OK;
    for (int i = 0; i < vcl_fourier_step_count(task) && status == VCL_OK; i++)
        status = run_step(self, i, memory);
    vcl_cl_program_release(self.program);
    return status;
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

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    form made;
    vcl_cl_device *device = vcl_cl_device_of(worker->device);
    vcl_cl_source source = source_of(device, task, &made);
    return vcl_cl_program_is_built(device, &source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    form made;
    vcl_cl_device *device = vcl_cl_device_of(worker->device);
    vcl_cl_source source = source_of(device, task, &made);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(device, &source, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *text) {
    form made;
    source_of(vcl_cl_device_of(worker->device), task, &made);
    write_source(&made, text);
    return vcl_text_status(text);
}

void vcl_cl_fourier_register(vcl_device *device) {
    static vcl_worker workers[VCL_MAX_DEVICES];
    workers[device->index] = (vcl_worker){
        .name = "generated",
        .device = device,
        .kind = &vcl_fourier_kind,
        .supports = supports,
        .run = run,
        .is_prepared = is_prepared,
        .prepare = prepare,
        .describe = describe,
    };
    vcl_registry_add_worker(&workers[device->index]);
}
