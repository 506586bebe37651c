#include "backends/opencl/generated/numerics.h"

#include "backends/opencl/launch.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
#include "device/registry.h"
#include "ir/kinds/numerics.h"

static const char interp_functions[] = {
#include "embedded/interp.h.inc"
};
static const char matrix_functions[] = {
#include "embedded/matrices.h.inc"
};
static const char kernels[] = {
#include "embedded/numerics.cl.inc"
};

enum { GROUP = 64 };

/* All that decides the source. */
typedef struct {
    char family[4];
    uint8_t is_interp, is_correlate, dtype, cuts_loops;
    uint8_t operation, rows, columns;
} form;

static void define_matrices(const form *self, vcl_text *out) {
    vcl_text_append(out, "#define SOLVE %d\n#define INVERT %d\n#define DETERMINANT %d\n",
                    VCL_MATRICES_SOLVE, VCL_MATRICES_INVERT, VCL_MATRICES_DETERMINANT);
    vcl_text_append(out, "#define MATRICES %d\n#define ROWS %d\n#define COLUMNS %d\n",
                    self->operation, self->rows, self->columns);
    vcl_text_append(out,
                    "#define SIDE %d\n#define V double\n#define SPLAT(x) ((double)(x))\n"
                    "#define PICK(c, a, b) ((c) ? (a) : (b))\n#define ABS fabs\n#define ROOT sqrt\n"
                    "#define INLINE static inline __attribute__((always_inline))\n%s",
                    (int)vcl_max(self->rows, self->columns), matrix_functions);
}

static void write_source(const void *context, vcl_text *out) {
    const form *self = context;
    vcl_text_append(out, "#pragma OPENCL FP_CONTRACT OFF\n");
    if (self->dtype == VCL_FLOAT64)
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, self->cuts_loops);
    if (self->is_interp)
        vcl_text_append(out, "#define INTERP\n#define GLOBAL global\n%s", interp_functions);
    else if (self->is_correlate)
        vcl_text_append(out, "#define CORRELATE\n#define T %s\n",
                        vcl_cl_type(self->dtype == VCL_INT64 ? VCL_UINT64 : self->dtype, 1));
    else
        define_matrices(self, out);
    vcl_text_append(out, "%s", kernels);
}

static vcl_cl_source source_of(const vcl_worker *worker, const vcl_task *task, form *self) {
    *self = (form){.family = {'n', 'u', 'm', 's'},
                   .is_interp = task->called == &vcl_interp_kind,
                   .is_correlate = task->called == &vcl_correlate_kind,
                   .dtype = task->accesses[0].dtype,
                   .cuts_loops = vcl_cl_device_of(worker->device)->limits.cuts_loops};
    if (task->called == &vcl_matrices_kind) {
        self->operation = (uint8_t)(task->option % VCL_MATRICES_NARROW);
        self->rows = (uint8_t)task->shape[1];
        self->columns = (uint8_t)task->shape[2];
    }
    return (vcl_cl_source){self, sizeof *self, write_source, self, NULL};
}

static vcl_status launch(vcl_cl_program *program, const vcl_task *task, const vcl_memory *memory) {
    enum { MOST_ARGUMENTS = 12 };
    vcl_cl_argument arguments[MOST_ARGUMENTS];
    int count = 0;
    for (int i = 0; i < task->access_count; i++) {
        arguments[count++] = VCL_CL_ARGUMENT(memory[task->accesses[i].buffer]);
        arguments[count++] = VCL_CL_ARGUMENT(task->accesses[i].offset);
    }
    const int64_t *a = task->accesses[0].strides, *b = task->accesses[1].strides;
    int64_t steps[2][4] = {{0}},
            before = task->called == &vcl_correlate_kind ? vcl_correlate_overhang(task) : 0;
    double limit = vcl_matrices_limit(task);
    bool has_matrices = task->called == &vcl_matrices_kind;
    for (int axis = 0; axis < (has_matrices ? 1 : task->ndim); axis++)
        arguments[count++] = VCL_CL_ARGUMENT(task->shape[axis]);
    if (task->called == &vcl_correlate_kind)
        arguments[count++] = VCL_CL_ARGUMENT(before);
    if (has_matrices) {
        for (int i = 0; i < 3; i++) {
            steps[0][i] = a[i == 2 ? 3 : i];
            steps[1][i] = b[i];
        }
        arguments[count++] = VCL_CL_ARGUMENT(steps[0]);
        arguments[count++] = VCL_CL_ARGUMENT(steps[1]);
        arguments[count++] = VCL_CL_ARGUMENT(limit);
    }
    vcl_cl_grid grid = {
        .groups = vcl_ceil_div(task->shape[0], GROUP),
        .group_size = GROUP,
        .seconds = vcl_cl_launch_guess_seconds(&vcl_cl_program_device(program)->base, task),
    };
    return vcl_cl_launch(program, "task", grid, arguments, count);
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    form self;
    vcl_cl_source source = source_of(worker, task, &self);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, NULL));
    vcl_status status = launch(program, task, memory);
    vcl_cl_program_release(program);
    return status;
}

/* The chooser has checked the buffers' sizes, and that the device has the dtype. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return true;
}

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    form self;
    vcl_cl_source source = source_of(worker, task, &self);
    return vcl_cl_program_is_built(vcl_cl_device_of(worker->device), &source);
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    form self;
    vcl_cl_source source = source_of(worker, task, &self);
    vcl_cl_program *program = NULL;
    VCL_TRY(vcl_cl_program_get(vcl_cl_device_of(worker->device), &source, &program, compiled));
    vcl_cl_program_release(program);
    return VCL_OK;
}

static vcl_status describe(vcl_worker *worker, const vcl_task *task, vcl_text *text) {
    form self;
    write_source(source_of(worker, task, &self).context, text);
    return vcl_text_status(text);
}

void vcl_cl_numerics_register(vcl_device *device) {
    static const vcl_kind *const kinds[] = {&vcl_interp_kind, &vcl_correlate_kind,
                                            &vcl_matrices_kind};
    static vcl_worker workers[VCL_MAX_DEVICES][VCL_COUNT_OF(kinds)];
    for (int i = 0; i < VCL_COUNT_OF(kinds); i++) {
        workers[device->index][i] = (vcl_worker){
            .name = "generated",
            .device = device,
            .kind = kinds[i],
            .supports = supports,
            .run = run,
            .is_prepared = is_prepared,
            .prepare = prepare,
            .describe = describe,
        };
        vcl_registry_add_worker(&workers[device->index][i]);
    }
}
