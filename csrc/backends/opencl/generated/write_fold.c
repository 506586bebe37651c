/* Accumulators: how values join, from lanes up to work-groups. */
#include "backends/opencl/generated/writer.h"

static const vcl_step *step_at(const vcl_cl_writer *w, int step) {
    return &w->task->steps[step];
}

static vcl_dtype folded(const vcl_cl_writer *w, int step) {
    return vcl_cl_step_folded(w->task, step_at(w, step));
}

static const char *extreme(vcl_dtype dtype, bool is_highest) {
    static const char *const limits[VCL_DTYPE_COUNT][2] = {
        [VCL_BOOL] = {"0", "1"},
        [VCL_INT8] = {"SCHAR_MIN", "SCHAR_MAX"},
        [VCL_INT16] = {"SHRT_MIN", "SHRT_MAX"},
        [VCL_INT32] = {"INT_MIN", "INT_MAX"},
        [VCL_INT64] = {"LONG_MIN", "LONG_MAX"},
        [VCL_UINT8] = {"0", "UCHAR_MAX"},
        [VCL_UINT16] = {"0", "USHRT_MAX"},
        [VCL_UINT32] = {"0", "UINT_MAX"},
        [VCL_UINT64] = {"0", "ULONG_MAX"},
        [VCL_FLOAT32] = {"-INFINITY", "INFINITY"},
        [VCL_FLOAT64] = {"-INFINITY", "INFINITY"},
    };
    return limits[vcl_dtype_real(dtype)][is_highest];
}

vcl_cl_name vcl_cl_identity_of(const vcl_cl_writer *w, int step, int width) {
    vcl_dtype dtype = folded(w, step);
    const char *value = NULL;
    switch (step_at(w, step)->op) {
    case VCL_REDUCE_SUM: /* A running sum keeps a leading -0, and a total does not, as in NumPy. */
        value = w->task->kind == VCL_TASK_SCAN && vcl_dtype_is(dtype, VCL_KIND_FLOATING) ? "-0.0f"
                                                                                         : "0";
        break;
    case VCL_REDUCE_PROD: value = vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? "1, 0" : "1"; break;
    case VCL_REDUCE_MIN:
    case VCL_REDUCE_ARGMIN: value = extreme(dtype, true); break;
    default: value = extreme(dtype, false);
    }
    return vcl_cl_name_of("((%s)(%s))", vcl_cl_type(dtype, width), value);
}

static void write_op(const vcl_cl_writer *w, const char *result, vcl_op op, vcl_dtype dtype,
                     int width, const char *const operands[3]) {
    PUT(w, "%s = ", result);
    vcl_cl_render_op(w->out, op, dtype, width, operands);
    PUT(w, ";\n");
}

#define OPERANDS(...) ((const char *[3]){__VA_ARGS__})

void vcl_cl_write_combine(const vcl_cl_writer *w, int step, int width, const char *result,
                          const char *earlier, const char *later) {
    vcl_op op = vcl_reductions[step_at(w, step)->op].combine;
    write_op(w, result, op, folded(w, step), width, OPERANDS(earlier, later));
}

/* A value, and its position if the step gives one. */
typedef struct {
    const char *value, *position;
} entry;

static void write_pick_scalar(const vcl_cl_writer *w, int step, entry best, entry other) {
    vcl_dtype dtype = folded(w, step);
    vcl_op beats = step_at(w, step)->op == VCL_REDUCE_ARGMIN ? VCL_OP_LESS : VCL_OP_GREATER;
    write_op(w, "const int beats", beats, dtype, 1, OPERANDS(other.value, best.value));
    write_op(w, "const int ties", VCL_OP_EQUAL, dtype, 1, OPERANDS(other.value, best.value));
    write_op(w, "const int is_nan", VCL_OP_ISNAN, dtype, 1, OPERANDS(other.value));
    write_op(w, "const int was_nan", VCL_OP_ISNAN, dtype, 1, OPERANDS(best.value));
    PUT(w, "const int wins = ties | (is_nan & was_nan) ? %s < %s : (beats | is_nan) & !was_nan;\n",
        other.position, best.position);
    PUT(w, "%s = wins ? %s : %s;\n", best.value, other.value, best.value);
    PUT(w, "%s = wins ? %s : %s;\n", best.position, other.position, best.position);
}

static void write_pick_vector(const vcl_cl_writer *w, int step, int width, entry best,
                              entry other) {
    const char *mask = vcl_cl_type(vcl_cl_signed(folded(w, step)), width);
    const char *a = other.value, *b = best.value;
    PUT(w, "const %s ties = (%s == %s) | ((%s != %s) & (%s != %s));\n", mask, a, b, a, a, b, b);
    PUT(w, "const %s beats = (%s %c %s) | ((%s != %s) & (%s == %s));\n", mask, a,
        step_at(w, step)->op == VCL_REDUCE_ARGMIN ? '<' : '>', b, a, a, b, b);
    PUT(w, "const %s wins = beats | (ties & convert_%s(%s < %s));\n", mask, mask, other.position,
        best.position);
    PUT(w, "%s = wins ? %s : %s;\n", b, a, b);
    PUT(w, "%s = convert_%s(wins) ? %s : %s;\n", best.position,
        vcl_cl_type(vcl_cl_form_index(w->form), width), other.position, best.position);
}

/* Ties go to the lower position, so entries may be joined in any order. */
static void write_join(const vcl_cl_writer *w, int step, int width, entry into, entry other) {
    if (!vcl_cl_step_locates(step_at(w, step))) {
        vcl_cl_write_combine(w, step, width, into.value, into.value, other.value);
        return;
    }
    PUT(w, "{\n");
    if (width == 1)
        write_pick_scalar(w, step, into, other);
    else
        write_pick_vector(w, step, width, into, other);
    PUT(w, "}\n");
}

bool vcl_cl_fold_is_blocked(const vcl_cl_writer *w, int step) {
    return step_at(w, step)->op == VCL_REDUCE_SUM &&
           vcl_dtype_is(folded(w, step), VCL_KIND_FLOATING);
}

void vcl_cl_write_accumulator(const vcl_cl_writer *w, int step, int width) {
    const char *type = vcl_cl_type(folded(w, step), width);
    vcl_dtype index = vcl_cl_form_index(w->form);
    PUT(w, "%s a%d = %s;\n", type, step, vcl_cl_identity_of(w, step, width).text);
    if (vcl_cl_fold_is_blocked(w, step))
        PUT(w, "%s b%d = a%d;\n", type, step, step);
    if (vcl_cl_step_locates(step_at(w, step)))
        PUT(w, "%s i%d = %s;\n", vcl_cl_type(index, width), step, extreme(index, true));
}

void vcl_cl_write_accumulate(const vcl_cl_writer *w, int step, int width, const char *value,
                             const char *position) {
    char letter = vcl_cl_fold_is_blocked(w, step) ? 'b' : 'a';
    write_join(w, step, width, (entry){NAME("%c%d", letter, step), NAME("i%d", step)},
               (entry){value, position});
}

/* Kahan's summation, once for each short block: what the total could not take stays in the block.
 * The error is then that of one block, however long the row. A remainder that would change the
 * total is dropped, so flushing never moves a running sum; that of an infinite total is NaN. */
void vcl_cl_write_flush(const vcl_cl_writer *w, int step, int width) {
    if (!vcl_cl_fold_is_blocked(w, step))
        return;
    const char *type = vcl_cl_type(folded(w, step), width);
    PUT(w, "{\nconst %s total = a%d + b%d;\n", type, step, step);
    PUT(w, "const %s rest = b%d - (total - a%d);\n", type, step, step);
    PUT(w, "b%d = total + rest == total ? rest : (%s)(0);\n", step, type);
    PUT(w, "a%d = total;\n}\n", step);
}

static void write_copy(const vcl_cl_writer *w, int step, int width, entry to, entry from) {
    PUT(w, "%s %s = %s;\n", vcl_cl_type(folded(w, step), width), to.value, from.value);
    if (vcl_cl_step_locates(step_at(w, step)))
        PUT(w, "%s %s = %s;\n", vcl_cl_type(vcl_cl_form_index(w->form), width), to.position,
            from.position);
}

void vcl_cl_write_fold_lanes(const vcl_cl_writer *w, int step, int width) {
    if (vcl_cl_fold_is_blocked(w, step))
        PUT(w, "a%d += b%d;\n", step, step);
    vcl_cl_name value = vcl_cl_name_of("a%d", step), position = vcl_cl_name_of("i%d", step);
    while (width > vcl_cl_form_row_width(w->form)) {
        width /= 2;
        vcl_cl_name half_value = vcl_cl_name_of("a%d_%d", step, width);
        vcl_cl_name half_position = vcl_cl_name_of("i%d_%d", step, width);
        entry half = {half_value.text, half_position.text};
        write_copy(w, step, width, half,
                   (entry){NAME("%s.lo", value.text), NAME("%s.lo", position.text)});
        write_join(w, step, width, half,
                   (entry){NAME("%s.hi", value.text), NAME("%s.hi", position.text)});
        value = half_value;
        position = half_position;
    }
    PUT(w, "row%d = %s;\n", step, value.text);
    if (vcl_cl_step_locates(step_at(w, step)))
        PUT(w, "place%d = %s;\n", step, position.text);
}

static void write_assign(const vcl_cl_writer *w, int step, entry to, entry from) {
    PUT(w, "%s = %s;\n", to.value, from.value);
    if (vcl_cl_step_locates(step_at(w, step)))
        PUT(w, "%s = %s;\n", to.position, from.position);
}

/* A tree with a barrier at each level: it assumes nothing about items running in step. */
void vcl_cl_write_fold_group(const vcl_cl_writer *w, int step) {
    const vcl_cl_form *form = w->form;
    int axis = form->reduced, threads = form->threads[axis], pitch = vcl_cl_row_pitch(form);
    int width = vcl_cl_form_row_width(form);
    if (threads == 1)
        return;
    const char *type = vcl_cl_type(folded(w, step), width);
    const char *index = vcl_cl_type(vcl_cl_form_index(form), width);
    vcl_cl_name value = vcl_cl_name_of("row%d", step), position = vcl_cl_name_of("place%d", step);
    entry own = {value.text, position.text}, shared = {"values[item]", "places[item]"};
    PUT(w, "{\nlocal %s *values = (local %s *)shared;\n", type, type);
    if (vcl_cl_step_locates(step_at(w, step)))
        PUT(w, "local %s *places = (local %s *)shared_places;\n", index, index);
    write_assign(w, step, shared, own);
    PUT(w, "barrier(CLK_LOCAL_MEM_FENCE);\n");
    int half = 1 << (31 - __builtin_clz((unsigned)threads - 1));
    PUT(w, "for (int reach = %d; reach > 0; reach >>= 1) {\n", half);
    PUT(w, "if (t%d < reach && t%d + reach < %d) {\n", axis, axis, threads);
    PUT(w, "const uint partner = item + reach * %d;\n", pitch);
    write_copy(w, step, width, (entry){"value", "place"},
               (entry){"values[partner]", "places[partner]"});
    write_join(w, step, width, own, (entry){"value", "place"});
    write_assign(w, step, shared, own);
    PUT(w, "}\nbarrier(CLK_LOCAL_MEM_FENCE);\n}\n");
    PUT(w, "const uint leader = item - t%d * %d;\n", axis, pitch);
    write_assign(w, step, own, (entry){"values[leader]", "places[leader]"});
    /* The global fence orders every item's loads for the row before the leader's stores. */
    PUT(w, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n}\n");
}
