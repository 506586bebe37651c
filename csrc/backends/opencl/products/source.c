#include "backends/opencl/products/source.h"

#include "backends/opencl/render.h"

static const char common_text[] = {
#include "embedded/gemm_common.cl.inc"
};
static const char dots_text[] = {
#include "embedded/gemv.cl.inc"
};
static const char tiles_text[] = {
#include "embedded/gemm_tiles.cl.inc"
};
static const char panels_text[] = {
#include "embedded/gemm_panels.cl.inc"
};

static vcl_dtype wrapping_type(vcl_dtype dtype) {
    return vcl_dtype_is(dtype, VCL_KIND_SIGNED) ? dtype - VCL_INT8 + VCL_UINT8 : dtype;
}

static const char *multiply_add(vcl_dtype dtype, const vcl_gemm_kernel *kernel) {
    switch (vcl_dtypes[dtype].kind) {
    case VCL_KIND_BOOL: return "(((a) & (b)) | (c))";
    case VCL_KIND_REAL: return "FMA(a, b, c)";
    case VCL_KIND_COMPLEX: return "complex_multiply_add(a, b, c)";
    default:
        /* A narrow scalar, unlike a vector, is promoted to `int`, which may not overflow. */
        return kernel->style == VCL_GEMM_PANELS && kernel->run > 1 ? "((a) * (b) + (c))"
                                                                   : "(1U * (a) * (b) + (c))";
    }
}

static void write_arithmetic(const vcl_cl_device *device, vcl_dtype dtype,
                             const vcl_gemm_kernel *kernel, vcl_text *out) {
    int run = kernel->run > 1 ? kernel->run : 1;
    vcl_text_append(out, "#define T %s\n#define VECTOR %s\n#define IS_COMPLEX %d\n",
                    vcl_cl_type(wrapping_type(dtype), 1), vcl_cl_type(wrapping_type(dtype), run),
                    vcl_dtype_is(dtype, VCL_KIND_COMPLEX));
    /* A CPU without the instruction would emulate `fma`; a GPU's `mad` may flush subnormals. */
    vcl_text_append(out, "#define FMA %s\n", device->base.kind == VCL_DEVICE_CPU ? "mad" : "fma");
    vcl_text_append(out, "#define MULTIPLY_ADD(a, b, c) %s\n#define ADD(a, b) ((a) %c (b))\n",
                    multiply_add(dtype, kernel), dtype == VCL_BOOL ? '|' : '+');
    /* Wrapped host memory is aligned only for its elements. */
    if (run > 1 && (device->base.shares_host_memory || kernel->style == VCL_GEMM_PANELS))
        vcl_text_append(out, "#define LOAD_VECTOR(from) vload%d(0, from)\n", run);
    else
        vcl_text_append(out, "#define LOAD_VECTOR(from) (*(global const VECTOR *)(from))\n");
}

static void write_sizes(const vcl_gemm_kernel *kernel, vcl_text *out) {
    const struct {
        const char *name;
        int value;
    } sizes[] = {
        {"GROUP", kernel->group},
        {"TEAMS", kernel->teams},
        {"SPLIT", kernel->split},
        {"SYMMETRIC", kernel->symmetric},
        {"TILE_M", kernel->tile_m},
        {"TILE_N", kernel->tile_n},
        {"TILE_K", kernel->tile_k},
        {"ROWS", kernel->rows},
        {"COLUMNS", kernel->columns},
        {"TENSOR", kernel->tensor},
        {"RUN", kernel->run},
        {"A_RUN", kernel->a_run},
        {"B_RUN", kernel->b_run},
        {"A_ALONG_K", kernel->a_along_k},
        {"B_ALONG_K", kernel->b_along_k},
    };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        vcl_text_append(out, "#define %s %d\n", sizes[i].name, sizes[i].value);
}

static void write_output_lists(const vcl_task *task, vcl_text *out) {
    vcl_text_append(out, "#define OUTPUT_PARAMETERS global %s *c, place c_place",
                    vcl_cl_type(task->steps[task->step_count - 1].dtype, 1));
    for (int i = 1; i < task->step_count - 1; i++) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_LOAD)
            vcl_text_append(out, ", global const %s *buffer%d", vcl_cl_type(step->dtype, 1), i);
        if (vcl_step_has_access(step))
            vcl_text_append(out, ", place place%d", i);
        else if (step->kind == VCL_STEP_SCALAR)
            vcl_text_append(out, ", %s v%d", vcl_cl_type(step->dtype, 1), i);
    }
    vcl_text_append(out, "\n#define OUTPUT_ARGUMENTS c, c_place");
    for (int i = 1; i < task->step_count - 1; i++) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_LOAD)
            vcl_text_append(out, ", buffer%d", i);
        if (vcl_step_has_access(step))
            vcl_text_append(out, ", place%d", i);
        else if (step->kind == VCL_STEP_SCALAR)
            vcl_text_append(out, ", v%d", i);
    }
    vcl_text_append(out, "\n\n");
}

static void write_finish(const vcl_task *task, vcl_text *out) {
    const char *type = vcl_cl_type(task->steps[0].dtype, 1);
    vcl_text_append(out, "\nINLINE void finish(T sum, point at, OUTPUT_PARAMETERS) {\n");
    vcl_text_append(out, "    %s v0 = as_%s(sum);\n", type, type);
    for (int i = 1; i < task->step_count - 1; i++) {
        const vcl_step *step = &task->steps[i];
        if (step->kind == VCL_STEP_SCALAR)
            continue;
        vcl_text_append(out, "    %s v%d = ", vcl_cl_type(step->dtype, 1), i);
        if (step->kind == VCL_STEP_LOAD)
            vcl_text_append(out, "buffer%d[locate(place%d, at, at.i, at.j)]", i, i);
        else if (step->kind == VCL_STEP_INDEX)
            vcl_text_append(out, "locate(place%d, at, at.i, at.j)", i);
        else
            vcl_cl_render_step(out, task, i, 1);
        vcl_text_append(out, ";\n");
    }
    vcl_text_append(out, "    c[locate(c_place, at, at.i, at.j)] = v%d;\n}\n\n",
                    task->steps[task->step_count - 1].args[0]);
}

void vcl_gemm_write_source(const vcl_cl_device *device, const vcl_task *task,
                           const vcl_gemm_kernel *kernel, vcl_text *out) {
    static const char *const texts[] = {[VCL_GEMM_DOTS] = dots_text,
                                        [VCL_GEMM_TILES] = tiles_text,
                                        [VCL_GEMM_PANELS] = panels_text};
    vcl_cl_render_prelude(out, task, &device->limits);
    write_arithmetic(device, task->steps[0].dtype, kernel, out);
    write_sizes(kernel, out);
    write_output_lists(task, out);
    vcl_text_append(out, "%s", common_text);
    write_finish(task, out);
    vcl_text_append(out, "%s", texts[kernel->style]);
}
