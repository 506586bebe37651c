/* The last pass of a scan. Each trip scans a vector's lanes, then the items that share the row, and
 * adds what all the earlier trips and parts came to. */
#include <string.h>

#include "backends/opencl/generated/writer.h"

typedef struct {
    const vcl_cl_writer *w;
    int step;
    int width, row_width;
    const char *type, *row_type;
} scan;

/* Doubles the reach at each round; the shifts become shuffles. Leaves the last lane in `total`. */
static void write_lane_scan(const scan *s) {
    const vcl_cl_writer *w = s->w;
    for (int reach = 1; reach < s->width / s->row_width; reach *= 2) {
        PUT(w, "{\nconst %s shifted = (%s)(", s->type, s->type);
        for (int lane = 0; lane < s->width; lane++) {
            if (lane < reach)
                PUT(w, "%s", vcl_cl_identity_of(w, s->step, 1).text);
            else
                PUT(w, "value%s", vcl_cl_lane(lane - reach, s->width));
            PUT(w, lane + 1 < s->width ? ", " : ");\n");
        }
        vcl_cl_write_combine(w, s->step, s->width, "value", "shifted", "value");
        PUT(w, "}\n");
    }
    PUT(w, "%s total = value%s;\n", s->row_type,
        s->row_width == s->width ? "" : vcl_cl_lane(s->width - 1, s->width));
}

/* Joins the earlier items' totals to `before`, and leaves all the items' in `total`. */
static void write_group_scan(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int axis = w->form->reduced, threads = w->form->threads[axis],
        pitch = vcl_cl_row_pitch(w->form);
    vcl_cl_name identity = vcl_cl_identity_of(w, s->step, s->row_width);
    if (threads == 1)
        return;
    PUT(w, "local %s *totals = (local %s *)shared;\n", s->row_type, s->row_type);
    PUT(w, "totals[item] = total;\nbarrier(CLK_LOCAL_MEM_FENCE);\n");
    PUT(w, "for (int reach = 1; reach < %d; reach *= 2) {\n", threads);
    PUT(w, "const %s earlier = t%d >= reach ? totals[item - reach * %d] : %s;\n", s->row_type, axis,
        pitch, identity.text);
    PUT(w, "barrier(CLK_LOCAL_MEM_FENCE);\n");
    vcl_cl_write_combine(w, s->step, s->row_width, "total", "earlier", "total");
    PUT(w, "totals[item] = total;\nbarrier(CLK_LOCAL_MEM_FENCE);\n}\n");
    PUT(w, "const %s others = t%d > 0 ? totals[item - %d] : %s;\n", s->row_type, axis, pitch,
        identity.text);
    PUT(w, "total = totals[item + (%d - t%d) * %d];\nbarrier(CLK_LOCAL_MEM_FENCE);\n", threads - 1,
        axis, pitch);
    vcl_cl_write_combine(w, s->step, s->row_width, "before", "before", "others");
}

/* The running count of a true element is one more than its place among them. */
static void write_compaction(const scan *s, int store) {
    const vcl_cl_writer *w = s->w;
    int access = w->task->steps[store].slot;
    for (int lane = 0; lane < s->width; lane++) {
        const char *name = vcl_cl_lane(lane, s->width);
        PUT(w, "if (left > %d && input%s && p.offset%d + value%s - 1 <= p.limit%d) ", lane, name,
            access, name, store);
        PUT(w, "m%d[p.offset%d + value%s - 1] = x0 + %d;\n", access, access, name, lane);
    }
}

/* The next trip's barriers come before it writes
 * `staged` again. */
static void write_staged_store(const scan *s, int store) {
    const vcl_cl_writer *w = s->w;
    int access = w->task->steps[store].slot;
    PUT(w, "vstore%d(value, item, staged);\nbarrier(CLK_LOCAL_MEM_FENCE);\n", s->width);
    vcl_cl_write_start(w, vcl_cl_scope_of_points(w), access);
    PUT(w, "#pragma unroll\nfor (int turn = 0; turn < %d; turn++) {\n", s->width);
    PUT(w, "const int shift = turn * %d - t0 * %d;\n", w->form->threads[0], s->width - 1);
    PUT(w, "if (is_active && shift < stop - x0) ");
    vcl_cl_write_set(w, access, NAME("at%d + shift", access),
                     NAME("staged[(int)item * %d + shift]", s->width));
    PUT(w, "}\n");
}

static void write_result(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int store = s->step + 1;
    bool marked[VCL_MAX_STEPS] = {false};
    marked[store] = true;
    PUT(w, "%s{\n", w->form->staged_store ? "" : "if (is_inside) ");
    PUT(w, "const %s lead = (%s)(before);\n", s->type, s->type);
    vcl_cl_write_combine(w, s->step, s->width, "value", "lead", "value");
    if (vcl_cl_fold_is_blocked(w, s->step))
        PUT(w, "value += (%s)(a%d);\n", s->type, s->step);
    if (w->form->compacts) {
        write_compaction(s, store);
    } else if (w->form->staged_store) {
        write_staged_store(s, store);
    } else {
        PUT(w, "const %s v%d = value;\n", s->type, s->step);
        vcl_cl_write_effects(w, vcl_cl_scope_of_points(w), marked);
    }
    PUT(w, "}\n");
}

void vcl_cl_write_scan(const vcl_cl_writer *w) {
    int step = w->task->step_count - 2, axis = w->form->reduced;
    int width = w->form->width, row_width = vcl_cl_form_row_width(w->form);
    vcl_dtype dtype = w->task->steps[step].dtype;
    const scan *s = &(scan){
        w, step, width, row_width, vcl_cl_type(dtype, width), vcl_cl_type(dtype, row_width)};
    bool producer[VCL_MAX_STEPS] = {false};
    memset(producer, true, (size_t)step);

    vcl_cl_write_accumulator(w, step, row_width);
    PUT(w, "a%d = row%d;\nuint count = 0;\n", step, step);
    PUT(w, "const index stop = p.last == 0 ? start%d : end%d;\n", axis, axis);
    PUT(w, "for (index along = start%d; along < stop; along += %d) {\n", axis,
        vcl_cl_form_step(w->form, axis));
    vcl_cl_write_coordinate(w, axis, "along");
    PUT(w, "const bool is_inside = is_active && x%d < stop;\n", axis);
    PUT(w, "%s input = %s;\nif (is_inside) {\n", s->type, vcl_cl_identity_of(w, step, width).text);
    vcl_cl_write_values(w, vcl_cl_scope_of_points(w), producer);
    PUT(w, "input = v%d;\n}\n%s value = input;\n", w->task->steps[step].args[0], s->type);
    write_lane_scan(s);
    PUT(w, "%s before = %c%d;\n", s->row_type, vcl_cl_fold_is_blocked(w, step) ? 'b' : 'a', step);
    write_group_scan(s);
    write_result(s);
    vcl_cl_write_accumulate(w, step, row_width, "total", NULL);
    PUT(w, "if (++count %% 16 == 0) {\n");
    vcl_cl_write_flush(w, step, row_width);
    PUT(w, "}\n}\n");
}
