/* The start of a kernel's source: each file of helpers, once for each type that needs it. */
#include "backends/opencl/render.h"

#include "backends/opencl/launch.h"

static const char integer_helpers[] = {
#include "embedded/scalar_integer.h.inc"
};
static const char real_helpers[] = {
#include "embedded/scalar_real.h.inc"
};
static const char complex_helpers[] = {
#include "embedded/scalar_complex.h.inc"
};
static const char complex_functions[] = {
#include "embedded/complex_functions.cl.inc"
};
static const char search_functions[] = {
#include "embedded/search.cl.inc"
};
static const char sparse_functions[] = {
#include "embedded/sparse_row.cl.inc"
};
static const char random_tables[] = {
#include "embedded/random_tables.h.inc"
};
static const char pcg64_functions[] = {
#include "embedded/pcg64.cl.inc"
};
static const char uniform_functions[] = {
#include "embedded/uniforms.cl.inc"
};
static const char pocl_macros[] = {
#include "embedded/pocl.cl.inc"
};
static const char corrected_division[] = {
#include "embedded/rounding.cl.inc"
};
static const char plain_division[] = "#define DIVIDE(lanes, a, b) ((a) / (b))\n"
                                     "#define ROOT(lanes, a) sqrt(a)\n";

typedef struct {
    bool helpers, search, sparse, uniforms, pocl, division;
} needs;

static void define_vocabulary(vcl_text *out, vcl_dtype dtype) {
    const char *name = vcl_dtypes[dtype].name;
    vcl_dtype part = vcl_dtype_real(dtype);
    vcl_text_append(out, "#define T %s\n#define R %s\n#define IS_COMPLEX %d\n",
                    vcl_cl_type(dtype, 1), vcl_cl_type(part, 1), part != dtype);
    vcl_text_append(out, "#define HELPER(f) f##_%s\n#define CMATH(f) c##f##_%s\n", name, name);
    vcl_text_append(out, "#define U(x) ((%s)(x))\n#define LIMIT(name) %s_##name\n",
                    vcl_dtype_size(dtype) == 8 ? "ulong" : "uint",
                    part == VCL_FLOAT64 ? "DBL" : "FLT");
    vcl_text_append(out, "#define K(n) ((T)(n))\n#define WRAP(x) ((T)(x))\n"
                         "#define MATH(f) f\n#define PAIR(x, y) ((T)(x, y))\n");
    vcl_text_append(out, "#define RATIO(a, b) %s\n",
                    dtype == VCL_FLOAT32 ? "DIVIDE(1, a, b)" : "((a) / (b))");
}

static void instantiate(vcl_text *out, vcl_dtype dtype, needs needed) {
    define_vocabulary(out, dtype);
    if (needed.helpers && vcl_dtype_is(dtype, VCL_KIND_COMPLEX))
        vcl_text_append(out, "%s%s", complex_functions, complex_helpers);
    else if (needed.helpers)
        vcl_text_append(out, "%s",
                        vcl_dtype_is(dtype, VCL_KIND_REAL) ? real_helpers : integer_helpers);
    if (needed.search)
        vcl_text_append(out, "%s", search_functions);
    if (needed.sparse)
        vcl_text_append(out, "%s", sparse_functions);
    if (needed.uniforms)
        vcl_text_append(out, "%s", uniform_functions);
    vcl_text_append(out, "#undef T\n#undef R\n#undef IS_COMPLEX\n#undef HELPER\n#undef CMATH\n"
                         "#undef U\n#undef LIMIT\n#undef K\n#undef WRAP\n#undef MATH\n#undef PAIR\n"
                         "#undef RATIO\n");
}

static void note_needs(const vcl_task *task, const vcl_step *step, needs needed[VCL_DTYPE_COUNT]) {
    int arity = vcl_step_arity(step);
    vcl_dtype last = arity ? task->steps[step->args[arity - 1]].dtype : step->dtype;
    switch (step->kind) {
    case VCL_STEP_APPLY:
        needed[last].helpers |= vcl_cl_op_has_helper(step->op, last);
        needed[last].division |= vcl_cl_op_divides(step->op, last);
        needed[last].pocl |= vcl_cl_op_trips_pocl(step->op, last);
        break;
    case VCL_STEP_CAST:
        needed[vcl_dtype_real(last)].helpers |=
            vcl_dtype_is(last, VCL_KIND_FLOATING) && vcl_dtype_is(step->dtype, VCL_KIND_INTEGER);
        break;
    case VCL_STEP_SEARCH: needed[task->steps[step->args[0]].dtype].search = true; break;
    case VCL_STEP_SPARSE: needed[vcl_cl_sparse_dtype(step->dtype)].sparse = true; break;
    case VCL_STEP_UNIFORM: needed[step->dtype].uniforms = true; break;
    case VCL_STEP_REDUCE:
    case VCL_STEP_SCAN:
    case VCL_STEP_PRODUCT: needed[last].helpers |= vcl_dtype_is(last, VCL_KIND_COMPLEX); break;
    default: break;
    }
}

void vcl_cl_render_pcg64(vcl_text *out) {
    vcl_text_append(out, "#define uint64_t ulong\n%s%s", random_tables, pcg64_functions);
}

void vcl_cl_render_prelude(vcl_text *out, const vcl_task *task, const vcl_cl_limits *limits) {
    vcl_text_append(out, "#pragma OPENCL FP_CONTRACT OFF\n");
    if (vcl_task_needs_float64(task))
        vcl_text_append(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    vcl_cl_launch_define(out, limits->cuts_loops);
    needs needed[VCL_DTYPE_COUNT] = {0};
    for (int i = 0; i < task->step_count; i++)
        note_needs(task, &task->steps[i], needed);
    if (needed[VCL_FLOAT32].division || needed[VCL_FLOAT32].helpers)
        vcl_text_append(out, "%s", limits->rounds_division ? plain_division : corrected_division);
    if (needed[VCL_FLOAT32].pocl || needed[VCL_FLOAT64].pocl)
        vcl_text_append(out, "%s", pocl_macros);
    if (needed[VCL_FLOAT32].uniforms || needed[VCL_FLOAT64].uniforms)
        vcl_cl_render_pcg64(out);
    for (int dtype = 0; dtype < VCL_DTYPE_COUNT; dtype++)
        if (needed[dtype].helpers || needed[dtype].search || needed[dtype].sparse ||
            needed[dtype].uniforms)
            instantiate(out, dtype, needed[dtype]);
}
