/* Loads and stores of vectors.
 *
 * A vector that hangs over the end of its axis is loaded lane by lane, the missing lanes repeating
 * the first, and only its real lanes are stored; or run by run, if the axis ends with a whole one.
 * The arithmetic in between is the same code, so a tail costs the compiler little and gets the same
 * bits. */
#include "backends/opencl/generated/writer.h"

int vcl_cl_lane_offset(const vcl_cl_form *form, int lane) {
    return lane / form->run * form->run * form->threads[0] + lane % form->run;
}

vcl_cl_name vcl_cl_all_lanes_exist(const vcl_cl_form *form) {
    return vcl_cl_name_of("left > %d", vcl_cl_lane_offset(form, form->width - 1));
}

static vcl_cl_lanes lanes_of(const vcl_cl_writer *w, int walk) {
    return w->form->accesses[walk].lanes;
}

vcl_cl_name vcl_cl_element_of(const vcl_cl_writer *w, int walk, int lane, bool clamped) {
    if (lane == 0 || lanes_of(w, walk) == VCL_CL_LANES_SAME)
        return vcl_cl_name_of("at%d", walk);
    int distance = vcl_cl_lane_offset(w->form, lane), within = lane % w->form->run;
    vcl_cl_name offset = vcl_cl_name_of(clamped ? "LANE(%d)" : "%d", distance);
    if (clamped && w->form->whole_runs)
        offset = vcl_cl_name_of("(LANE(%d) + %d)", distance - within, within);
    if (lanes_of(w, walk) == VCL_CL_LANES_STRIDED)
        return vcl_cl_name_of("at%d + %s * p.stride%d_0", walk, offset.text, walk);
    return vcl_cl_name_of("at%d + %s", walk, offset.text);
}

/* Outer axes come first, so that the compiler can move their terms out of the loops. */
void vcl_cl_write_start(const vcl_cl_writer *w, vcl_cl_scope scope, int walk) {
    const vcl_cl_form *form = w->form;
    bool is_row = scope.letter == 'r';
    PUT(w, "const index at%d = p.offset%d", walk, walk);
    for (int axis = (is_row ? form->kept_end : form->axis_count) - 1; axis >= 0; axis--) {
        if ((is_row && axis == form->reduced) || (axis == 1 && form->is_flat))
            continue;
        if (axis > 0 || lanes_of(w, walk) == VCL_CL_LANES_STRIDED)
            PUT(w, " + x%d * p.stride%d_%d", axis, walk, axis);
        else if (lanes_of(w, walk) != VCL_CL_LANES_SAME)
            PUT(w, " + x0");
    }
    PUT(w, ";\n");
}

static vcl_dtype dtype_of(const vcl_cl_writer *w, int access) {
    return w->task->accesses[access].dtype;
}

/* Adding to the pointer, not the index, lets a constant offset go into the instruction. */
void vcl_cl_write_get(const vcl_cl_writer *w, int access, const char *element) {
    vcl_dtype dtype = dtype_of(w, access);
    if (!vcl_dtype_is(dtype, VCL_KIND_COMPLEX))
        PUT(w, "*(m%d + %s)", access, element);
    else if (w->form->is_aligned)
        PUT(w, "((global const %s *)m%d)[%s]", vcl_cl_type(dtype, 1), access, element);
    else
        PUT(w, "vload2(%s, m%d)", element, access);
}

void vcl_cl_write_set(const vcl_cl_writer *w, int access, const char *element, const char *value) {
    vcl_dtype dtype = dtype_of(w, access);
    if (!vcl_dtype_is(dtype, VCL_KIND_COMPLEX))
        PUT(w, "*(m%d + %s) = %s;\n", access, element, value);
    else if (w->form->is_aligned)
        PUT(w, "((global %s *)m%d)[%s] = %s;\n", vcl_cl_type(dtype, 1), access, element, value);
    else
        PUT(w, "vstore2(%s, %s, m%d);\n", value, element, access);
}

/* The lanes that one load or store moves. */
static int run_of(const vcl_cl_writer *w, vcl_cl_scope scope, int access, bool clamped) {
    bool is_dense =
        lanes_of(w, access) != VCL_CL_LANES_SAME && lanes_of(w, access) != VCL_CL_LANES_STRIDED;
    return is_dense && (!clamped || w->form->whole_runs) && scope.width > 1 ? w->form->run : 1;
}

static void write_load(const vcl_cl_writer *w, vcl_cl_scope scope, int number, bool clamped) {
    const vcl_step *step = &w->task->steps[number];
    int access = step->slot;
    int run = step->kind == VCL_STEP_INDEX ? 1 : run_of(w, scope, access, clamped);
    int lanes = lanes_of(w, access) == VCL_CL_LANES_SAME ? 1 : scope.width;
    PUT(w, "%c%d = (%s)(", scope.letter, number, vcl_cl_type(step->dtype, scope.width));
    for (int lane = 0; lane < lanes; lane += run) {
        vcl_cl_name element = vcl_cl_element_of(w, access, lane, clamped);
        if (step->kind == VCL_STEP_INDEX)
            PUT(w, "(long)(%s)", element.text);
        else if (run == 1)
            vcl_cl_write_get(w, access, element.text);
        else if (lanes_of(w, access) == VCL_CL_LANES_ALIGNED)
            PUT(w, "*(global const %s *)(m%d + %s)", vcl_cl_type(step->dtype, run), access,
                element.text);
        else
            PUT(w, "vload%d(0, m%d + %s)", run, access, element.text);
        PUT(w, lane + run < lanes ? ", " : ");\n");
    }
}

static vcl_cl_name lanes_from(const char *vector, int width, int first, int count) {
    if (count == width)
        return vcl_cl_name_of("%s", vector);
    return vcl_cl_name_of("%s.s%.*s", vector, count, &"0123456789abcdef"[first]);
}

static void write_store(const vcl_cl_writer *w, vcl_cl_scope scope, int number, bool clamped) {
    const vcl_step *step = &w->task->steps[number];
    int access = step->slot, run = run_of(w, scope, access, clamped);
    for (int lane = 0; lane < scope.width; lane += run) {
        vcl_cl_name element = vcl_cl_element_of(w, access, lane, false);
        vcl_cl_name value =
            lanes_from(NAME("%c%d", scope.letter, step->args[0]), scope.width, lane, run);
        if (clamped && lane > 0)
            PUT(w, "if (left > %d) ", vcl_cl_lane_offset(w->form, lane));
        if (run == 1)
            vcl_cl_write_set(w, access, element.text, value.text);
        else if (lanes_of(w, access) == VCL_CL_LANES_ALIGNED)
            PUT(w, "*(global %s *)(m%d + %s) = %s;\n", vcl_cl_type(step->dtype, run), access,
                element.text, value.text);
        else
            PUT(w, "vstore%d(%s, 0, m%d + %s);\n", run, value.text, access, element.text);
    }
}

static int write_each(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked, bool stores,
                      bool clamped) {
    int count = 0;
    for (int i = 0; i < w->task->step_count; i++) {
        int kind = w->task->steps[i].kind;
        bool loads = kind == VCL_STEP_LOAD || kind == VCL_STEP_INDEX;
        if (marked[i] && (stores ? kind == VCL_STEP_STORE : loads)) {
            (stores ? write_store : write_load)(w, scope, i, clamped);
            count++;
        }
    }
    return count;
}

/* One branch for them all, so that the loads of whole vectors are in flight together. */
static void write_both_ways(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked,
                            bool stores) {
    if (scope.width == 1 || w->is_whole) {
        write_each(w, scope, marked, stores, false);
        return;
    }
    size_t start = w->out->length;
    PUT(w, "if (%s) {\n", vcl_cl_all_lanes_exist(w->form).text);
    if (write_each(w, scope, marked, stores, false) == 0) {
        w->out->length = start;
        return;
    }
    PUT(w, "} else {\n");
    write_each(w, scope, marked, stores, true);
    PUT(w, "}\n");
}

void vcl_cl_write_loads(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked) {
    write_both_ways(w, scope, marked, false);
}

void vcl_cl_write_stores(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked) {
    write_both_ways(w, scope, marked, true);
}

void vcl_cl_write_position(const vcl_cl_writer *w) {
    int walk = w->task->access_count, width = w->form->width;
    const char *type = vcl_cl_type(vcl_cl_form_index(w->form), width);
    vcl_cl_write_start(w, vcl_cl_scope_of_points(w), walk);
    /* A lane past the end repeats the first one's value at a later position, so it never wins a
     * tie; its position may be anything that does not overflow. */
    bool clamped = lanes_of(w, walk) == VCL_CL_LANES_STRIDED;
    PUT(w, "const %s position = (%s)(", type, type);
    for (int lane = 0; lane < width; lane++)
        PUT(w, "%s%s", vcl_cl_element_of(w, walk, lane, clamped).text,
            lane + 1 < width ? ", " : ");\n");
}
