#include "backends/opencl/generated/numerics.h"

#include "backends/opencl/generated/embedded.h"
#include "backends/opencl/render.h"
#include "base/numeric.h"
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

/* Each item has a result of its own, so a group is only a unit of launching. */
enum { ITEMS = 64 };

enum { DTYPE, OPERATION, ROWS, COLUMNS }; /* The choices. */

static void choose(const vcl_task *task, vcl_cl_variant *form) {
    form->group = ITEMS;
    form->choices[DTYPE] = task->accesses[0].dtype;
    if (task->called == &vcl_matrices_kind) {
        form->choices[OPERATION] = task->option % VCL_MATRICES_NARROW;
        form->choices[ROWS] = (int32_t)task->shape[1];
        form->choices[COLUMNS] = (int32_t)task->shape[2];
    }
}

static void write_interp(const vcl_cl_variant *form, vcl_text *out) {
    (void)form;
    vcl_text_append(out, "#define INTERP\n#define GLOBAL global\n%s%s", interp_functions, kernels);
}

static void write_correlate(const vcl_cl_variant *form, vcl_text *out) {
    vcl_dtype dtype = form->choices[DTYPE];
    vcl_text_append(out, "#define CORRELATE\n#define T %s\n%s",
                    vcl_cl_type(dtype == VCL_INT64 ? VCL_UINT64 : dtype, 1), kernels);
}

static void write_matrices(const vcl_cl_variant *form, vcl_text *out) {
    const int32_t *choices = form->choices;
    vcl_text_append(out, "#define SOLVE %d\n#define INVERT %d\n#define DETERMINANT %d\n",
                    VCL_MATRICES_SOLVE, VCL_MATRICES_INVERT, VCL_MATRICES_DETERMINANT);
    vcl_text_append(out, "#define MATRICES %d\n#define ROWS %d\n#define COLUMNS %d\n",
                    choices[OPERATION], choices[ROWS], choices[COLUMNS]);
    vcl_text_append(out,
                    "#define SIDE %d\n#define V double\n#define SPLAT(x) ((double)(x))\n"
                    "#define PICK(c, a, b) ((c) ? (a) : (b))\n#define ABS fabs\n#define ROOT sqrt\n"
                    "#define INLINE static inline __attribute__((always_inline))\n%s%s",
                    (int)vcl_max(choices[ROWS], choices[COLUMNS]), matrix_functions, kernels);
}

static vcl_status launch(vcl_cl_program *program, const vcl_cl_variant *form, const vcl_task *task,
                         const vcl_memory *memory) {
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
        .groups = vcl_ceil_div(task->shape[0], form->group),
        .group_size = form->group,
        .seconds = vcl_cl_launch_guess_seconds(&vcl_cl_program_device(program)->base, task),
    };
    return vcl_cl_launch(program, "task", grid, arguments, count);
}

/* The chooser has checked the buffers' sizes, and that the device has the dtype. */
static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return true;
}

void vcl_cl_numerics_register(vcl_device *device) {
    static vcl_cl_embedded all[] = {
        {&vcl_interp_kind, {'i', 'n', 't', 'p'}, supports, choose, write_interp, .launch = launch},
        {&vcl_correlate_kind,
         {'c', 'o', 'r', 'r'},
         supports,
         choose,
         write_correlate,
         .launch = launch},
        {&vcl_matrices_kind,
         {'m', 'a', 't', 's'},
         supports,
         choose,
         write_matrices,
         .launch = launch},
    };
    for (int i = 0; i < VCL_COUNT_OF(all); i++)
        vcl_cl_embedded_register(&all[i], device);
}
