#include "backends/opencl/render.h"

#include "base/numeric.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { NAME_BYTES = 48 };

#define WIDTHS(name)                                                                               \
    { name, name "2", name "4", name "8", name "16" }

const char *vcl_cl_type(vcl_dtype dtype, int width) {
    static const char *const names[VCL_DTYPE_COUNT][5] = {
        [VCL_BOOL] = WIDTHS("uchar"),     [VCL_INT8] = WIDTHS("char"),
        [VCL_INT16] = WIDTHS("short"),    [VCL_INT32] = WIDTHS("int"),
        [VCL_INT64] = WIDTHS("long"),     [VCL_UINT8] = WIDTHS("uchar"),
        [VCL_UINT16] = WIDTHS("ushort"),  [VCL_UINT32] = WIDTHS("uint"),
        [VCL_UINT64] = WIDTHS("ulong"),   [VCL_FLOAT32] = WIDTHS("float"),
        [VCL_FLOAT64] = WIDTHS("double"), [VCL_COMPLEX64] = {"float2"},
        [VCL_COMPLEX128] = {"double2"},
    };
    return names[dtype][__builtin_ctz((unsigned)width)];
}

vcl_dtype vcl_cl_signed(vcl_dtype dtype) {
    return (vcl_dtype)(VCL_INT8 + __builtin_ctz((unsigned)vcl_dtype_size(dtype)));
}

static vcl_dtype unsigned_twin(vcl_dtype dtype) {
    return (vcl_dtype)(vcl_cl_signed(dtype) - VCL_INT8 + VCL_UINT8);
}

const char *vcl_cl_lane(int lane, int width) {
    static const char *const lanes[] = {".s0", ".s1", ".s2", ".s3", ".s4", ".s5", ".s6", ".s7",
                                        ".s8", ".s9", ".sa", ".sb", ".sc", ".sd", ".se", ".sf"};
    return width == 1 ? "" : lanes[lane];
}

bool vcl_cl_op_has_helper(vcl_op op, vcl_dtype dtype) {
    const char *expression = vcl_op_expression(op, dtype);
    return strstr(expression, "HELPER(") || strstr(expression, "CMATH(");
}

bool vcl_cl_op_divides(vcl_op op, vcl_dtype dtype) {
    return dtype == VCL_FLOAT32 &&
           (op == VCL_OP_DIVIDE || op == VCL_OP_RECIPROCAL || op == VCL_OP_SQRT);
}

bool vcl_cl_op_trips_pocl(vcl_op op, vcl_dtype dtype) {
    if (dtype == VCL_FLOAT64)
        return op == VCL_OP_POW || op == VCL_OP_FMOD;
    return dtype == VCL_FLOAT32 && (op == VCL_OP_SIN || op == VCL_OP_COS || op == VCL_OP_TAN);
}

static bool is_word(const char *at, int length, const char *word) {
    return (int)strlen(word) == length && strncmp(at, word, (size_t)length) == 0;
}

/* K, U, WRAP and PAIR: each becomes a cast of the parentheses that follow it. */
static bool expand_conversion(vcl_text *out, const char *at, int length, vcl_dtype dtype,
                              int width) {
    if (is_word(at, length, "K") || is_word(at, length, "PAIR"))
        vcl_text_append(out, "(%s)", vcl_cl_type(dtype, width));
    else if (is_word(at, length, "WRAP"))
        vcl_text_append(out, width == 1 ? "(%s)" : "as_%s", vcl_cl_type(dtype, width));
    else if (!is_word(at, length, "U"))
        return false;
    else if (width > 1)
        vcl_text_append(out, "as_%s", vcl_cl_type(unsigned_twin(dtype), width));
    else /* A narrower scalar would be promoted to int, which must not overflow. */
        vcl_text_append(out, vcl_dtype_size(dtype) == 8 ? "(ulong)" : "(uint)");
    return true;
}

/* MATH(f), CMATH(f) and HELPER(f). Returns the characters consumed, if it is one of them. */
static int expand_function(vcl_text *out, const char *at, int length, vcl_dtype dtype) {
    bool is_builtin = is_word(at, length, "MATH"), is_c99 = is_word(at, length, "CMATH");
    if (!is_builtin && !is_c99 && !is_word(at, length, "HELPER"))
        return 0;
    const char *name = at + length + 1;
    int name_length = (int)strcspn(name, ")");
    vcl_text_append(out, "%s%.*s", is_c99 ? "c" : "", name_length, name);
    if (!is_builtin)
        vcl_text_append(out, "_%s", vcl_dtypes[dtype].name);
    return length + name_length + 2;
}

/* Rewrites the vocabulary of ops.def here, so that the source reads as plain OpenCL C. */
static void expand(vcl_text *out, const char *at, vcl_dtype dtype, int width,
                   const char *const *operands, const char *lane) {
    while (*at) {
        int length = 0;
        while (isalpha((unsigned char)at[length]))
            length++;
        int consumed = expand_function(out, at, length, dtype);
        if (consumed)
            length = consumed;
        else if (length == 1 && *at >= 'a' && *at <= 'c')
            vcl_text_append(out, "%s%s", operands[*at - 'a'], lane);
        else if (length == 0)
            vcl_text_append(out, "%c", *at++);
        else if (!expand_conversion(out, at, length, dtype, width))
            vcl_text_append(out, "%.*s", length, at);
        at += length;
    }
}

static void render_division(vcl_text *out, vcl_op op, int width, const char *const *operands) {
    if (op == VCL_OP_SQRT)
        vcl_text_append(out, "ROOT(%d, %s)", width, operands[0]);
    else if (op == VCL_OP_RECIPROCAL)
        vcl_text_append(out, "DIVIDE(%d, (%s)(1), %s)", width, vcl_cl_type(VCL_FLOAT32, width),
                        operands[0]);
    else
        vcl_text_append(out, "DIVIDE(%d, %s, %s)", width, operands[0], operands[1]);
}

void vcl_cl_render_op(vcl_text *out, vcl_op op, vcl_dtype dtype, int width,
                      const char *const *operands) {
    const char *expression = vcl_op_expression(op, dtype);
    if (vcl_cl_op_divides(op, dtype)) {
        render_division(out, op, width, operands);
    } else if (width == 1) {
        expand(out, expression, dtype, 1, operands, "");
    } else if (vcl_cl_op_has_helper(op, dtype)) {
        vcl_text_append(out, "(%s)(", vcl_cl_type(vcl_op_result(op, dtype), width));
        for (int lane = 0; lane < width; lane++) {
            expand(out, expression, dtype, 1, operands, vcl_cl_lane(lane, width));
            vcl_text_append(out, lane + 1 < width ? ", " : ")");
        }
    } else if (vcl_cl_op_trips_pocl(op, dtype) && dtype == VCL_FLOAT32) {
        vcl_text_append(out, "PERIODIC(%s, %s)", vcl_ops[op].name, operands[0]);
    } else if (vcl_cl_op_trips_pocl(op, dtype) && width > 4) {
        vcl_text_append(out, "BY_FOURS%d(%s, %s, %s)", width, vcl_ops[op].name, operands[0],
                        operands[1]);
    } else if (op == VCL_OP_WHERE) { /* A vector's condition has lanes as wide as its own. */
        const char *mask = vcl_cl_type(vcl_cl_signed(dtype), width);
        vcl_text_append(out, "convert_%s(%s) != (%s)(0) ? %s : %s", mask, operands[0], mask,
                        operands[1], operands[2]);
    } else if (vcl_ops[op].result == VCL_RESULT_BOOL) { /* Between vectors, true is -1. */
        vcl_text_append(out, "convert_uchar%d(", width);
        expand(out, expression, dtype, width, operands, "");
        vcl_text_append(out, ") & (uchar%d)(1)", width);
    } else {
        expand(out, expression, dtype, width, operands, "");
    }
}

static void cast_to_bool(vcl_text *out, vcl_dtype from, int width, const char *operand) {
    char zero[NAME_BYTES];
    (void)snprintf(zero, sizeof zero, "((%s)(0))", vcl_cl_type(from, width));
    vcl_cl_render_op(out, VCL_OP_NOT_EQUAL, from, width, (const char *[]){operand, zero, ""});
}

static void cast_real_to_integer(vcl_text *out, vcl_dtype from, vcl_dtype to, int width,
                                 const char *operand) {
    const char *via = to == VCL_UINT64                      ? "uint64"
                      : to == VCL_INT64 || to == VCL_UINT32 ? "int64"
                                                            : "int32";
    vcl_text_append(out, "(%s)(", vcl_cl_type(to, width));
    for (int lane = 0; lane < width; lane++)
        vcl_text_append(out, "(%s)to_%s_%s(%s%s)%s", vcl_cl_type(to, 1), via, vcl_dtypes[from].name,
                        operand, vcl_cl_lane(lane, width), lane + 1 < width ? ", " : ")");
}

void vcl_cl_render_cast(vcl_text *out, vcl_dtype from, vcl_dtype to, int width,
                        const char *operand) {
    bool from_complex = vcl_dtype_is(from, VCL_KIND_COMPLEX);
    const char *type = vcl_cl_type(to, width), *part = vcl_cl_type(vcl_dtype_real(to), 1);
    if (to == VCL_BOOL) {
        cast_to_bool(out, from, width, operand);
        return;
    }
    char real[NAME_BYTES];
    (void)snprintf(real, sizeof real, "%s%s", operand, from_complex ? ".x" : "");
    if (vcl_dtype_is(to, VCL_KIND_COMPLEX) && !from_complex)
        vcl_text_append(out, "(%s)((%s)%s, (%s)0)", type, part, operand, part);
    else if (vcl_dtype_is(from, VCL_KIND_FLOATING) && vcl_dtype_is(to, VCL_KIND_INTEGER))
        cast_real_to_integer(out, vcl_dtype_real(from), to, width, real);
    else if (width > 1 || vcl_dtype_is(to, VCL_KIND_COMPLEX))
        vcl_text_append(out, "convert_%s(%s)", type, operand);
    else
        vcl_text_append(out, "(%s)%s", type, real);
}

void vcl_cl_render_step_named(vcl_text *out, const vcl_task *task, int number, int width,
                              char letter) {
    const vcl_step *step = &task->steps[number];
    char names[3][8];
    for (int i = 0; i < 3; i++)
        (void)snprintf(names[i], sizeof names[i], "%c%d", letter, step->args[i]);
    /* The last operand has the type computed in, even for `where`. */
    vcl_dtype dtype = task->steps[step->args[vcl_max(vcl_step_arity(step), 1) - 1]].dtype;
    if (step->kind == VCL_STEP_CAST)
        vcl_cl_render_cast(out, dtype, step->dtype, width, names[0]);
    else
        vcl_cl_render_op(out, step->op, dtype, width,
                         (const char *[]){names[0], names[1], names[2]});
}

void vcl_cl_render_step(vcl_text *out, const vcl_task *task, int step, int width) {
    vcl_cl_render_step_named(out, task, step, width, 'v');
}
