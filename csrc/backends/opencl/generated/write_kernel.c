/* The frame of a kernel, which finds the group's tile, and the loops of a map. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backends/opencl/generated/arguments.h"
#include "backends/opencl/generated/writer.h"

vcl_cl_name vcl_cl_name_of(const char *format, ...) {
    vcl_cl_name name;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

static const char *constness(const vcl_cl_writer *w, int buffer) {
    return (w->form->written >> buffer) & 1U ? "" : "const ";
}

static void write_definitions(const vcl_cl_writer *w) {
    if (w->form->is_wide && vcl_cl_task_orders_writes(w->task))
        PUT(w, "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n");
    PUT(w, "typedef %s index;\n", vcl_cl_type(vcl_cl_form_index(w->form), 1));
    if (w->form->width > 1)
        PUT(w, "#define LANE(offset) ((offset) < left ? (index)(offset) : 0)\n");
    vcl_cl_arguments_declare(w->plan, w->out);
    if (w->form->is_indirect)
        PUT(w, "#define p (*stored)\n");
}

static void write_signature(const vcl_cl_writer *w) {
    PUT(w, "\n__attribute__((reqd_work_group_size(%d, 1, 1)))\nkernel void task(",
        vcl_cl_form_group(w->form));
    for (int i = 0; i < w->task->buffer_count; i++)
        PUT(w, "global %suchar *restrict buffer%d, ", constness(w, i), i);
    if (vcl_cl_plan_has_scratch(w->plan))
        PUT(w, "global uchar *restrict scratch, ");
    PUT(w, w->form->is_indirect ? "global const arguments *restrict stored" : "const arguments p");
    PUT(w, ", LAUNCH_PARAMETERS) {\n");
}

static void write_pointers(const vcl_cl_writer *w) {
    for (int i = 0; i < w->task->access_count; i++) {
        const vcl_access *access = &w->task->accesses[i];
        if (access->buffer < 0)
            continue;
        vcl_cl_name type = vcl_cl_name_of("global %s%s *", constness(w, access->buffer),
                                          vcl_cl_type(vcl_dtype_real(access->dtype), 1));
        PUT(w, "%sm%d = (%s)buffer%d;\n", type.text, i, type.text, access->buffer);
    }
}

/* The last digit needs no division. */
static void write_digit(const vcl_cl_writer *w, const char *name, const char *counter,
                        const char *base, bool is_last) {
    if (is_last)
        PUT(w, "const index %s = %s;\n", name, counter);
    else
        PUT(w, "const index %s = %s %% %s;\n%s /= %s;\n", name, counter, base, counter, base);
}

void vcl_cl_write_coordinates(const vcl_cl_writer *w, const char *counter, int first, int end) {
    for (int axis = first; axis < end; axis++)
        write_digit(w, NAME("x%d", axis), counter, NAME("p.size%d", axis), axis + 1 == end);
}

void vcl_cl_write_coordinate(const vcl_cl_writer *w, int axis, const char *start) {
    PUT(w, "const index x%d = %s + t%d * %d;\n", axis, start, axis, axis == 0 ? w->form->run : 1);
    if (axis == 0)
        PUT(w, "const index left = p.size0 - x0;\n");
}

static void write_tile(const vcl_cl_writer *w) {
    const vcl_cl_form *form = w->form;
    int fast = form->fast, tiled = form->is_flat ? 1 : 2;
    PUT(w, "const uint item = get_local_id(0);\n");
    PUT(w, "const int t%d = item %% %d, t%d = item / %d", fast, form->threads[fast], !fast,
        form->threads[fast]);
    if (form->stack > 1)
        PUT(w, " %% %d", form->threads[!fast]);
    PUT(w, ";\n%s group = GROUP_ID;\n", form->is_wide ? "ulong" : "uint");
    if (form->stack > 1)
        PUT(w, "group = group * %d + item / %d;\n", form->stack,
            form->threads[0] * form->threads[1]);
    for (int i = 0; i < tiled; i++) {
        int axis = i == 0 ? fast : !fast;
        write_digit(w, NAME("tile%d", axis), "group", NAME("p.tiles%d", axis),
                    i + 1 == tiled && form->axis_count == 2);
        PUT(w, "const index start%d = tile%d * p.span%d;\n", axis, axis, axis);
        PUT(w, "const index end%d = start%d + min(p.span%d, p.size%d - start%d);\n", axis, axis,
            axis, axis, axis);
    }
    if (form->axis_count > form->kept_end)
        write_digit(w, "outer_tile", "group", "p.outer_tiles", form->kept_end == 2);
    if (vcl_cl_form_has_rows(form))
        PUT(w, "const index outer_row = %s;\n", form->kept_end > 2 ? "group" : "0");
    vcl_cl_write_coordinates(w, "group", 2, form->kept_end);
    /* The last group's stack may run past the nest. */
    int last = form->kept_end - 1;
    PUT(w, "const bool has_tile = %s;\n",
        form->stack > 1 ? NAME("x%d < p.size%d", last, last) : "true");
}

static void write_point(const vcl_cl_writer *w) {
    bool all[VCL_MAX_STEPS];
    memset(all, true, sizeof all);
    vcl_cl_write_values(w, vcl_cl_scope_of_points(w), all);
    vcl_cl_write_effects(w, vcl_cl_scope_of_points(w), all);
}

/* The steps are written twice: for a whole vector, and for one lane. */
static void write_point_or_tail(vcl_cl_writer w) {
    vcl_cl_form narrow = *w.form;
    PUT(&w, "if (%s) {\n", vcl_cl_all_lanes_exist(w.form).text);
    w.is_whole = true;
    write_point(&w);
    PUT(&w, "} else {\nconst index first = x0;\n");
    PUT(&w, "#pragma unroll 1\nfor (int lane = 0; lane < %d; lane++) {\n", narrow.width);
    PUT(&w, "const index x0 = first + lane / %d * %d + lane %% %d;\nif (x0 >= p.size0) break;\n",
        narrow.run, narrow.run * narrow.threads[0], narrow.run);
    narrow.width = narrow.run = 1;
    w.form = &narrow;
    write_point(&w);
    PUT(&w, "}\n}\n");
}

static void write_map(const vcl_cl_writer *w) {
    const vcl_cl_form *form = w->form;
    int loops = form->is_flat ? 1 : 2;
    PUT(w, "if (!has_tile) return;\n");
    for (int i = loops - 1; i >= 0; i--) {
        int axis = i == 0 ? form->fast : !form->fast;
        PUT(w, "#pragma unroll 1\nfor (index x%d = start%d + t%d * %d; x%d < end%d; x%d += %d) {\n",
            axis, axis, axis, axis == 0 ? form->run : 1, axis, axis, axis,
            vcl_cl_form_step(form, axis));
    }
    PUT(w, "const index left = p.size0 - x0;\n");
    if (form->scalar_tail)
        write_point_or_tail(*w);
    else
        write_point(w);
    PUT(w, loops == 1 ? "}\n" : "}\n}\n");
}

/* People read the source in `explain`. */
static void append_indented(vcl_text *out, const char *text) {
    int depth = 0;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        depth -= *text == '}';
        vcl_text_append(out, "%*s%.*s\n", *text == '#' ? 0 : 4 * depth, "", (int)(end - text),
                        text);
        depth += end > text && end[-1] == '{';
    }
}

void vcl_cl_write_kernel(const void *context, vcl_text *source) {
    const vcl_cl_plan *plan = context;
    vcl_text body = {0};
    const vcl_cl_writer *w = &(vcl_cl_writer){&body, plan, &plan->form, plan->task, false};
    write_definitions(w);
    write_signature(w);
    write_pointers(w);
    write_tile(w);
    vcl_cl_write_cursors(w);
    if (vcl_cl_form_has_rows(w->form))
        vcl_cl_write_rows(w);
    else
        write_map(w);
    PUT(w, "CHECK_LOOPS\n}\n");
    vcl_cl_render_prelude(source, plan->task, &plan->device->limits);
    if (body.failed)
        source->failed = true;
    else
        append_indented(source, body.data);
    vcl_text_free(&body);
}
