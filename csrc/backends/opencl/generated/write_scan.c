/* Scans. Each trip scans a vector's lanes, then the items that share the row, and joins what the
 * earlier trips and parts came to.
 *
 * A floating sum rounds, so two groupings of the same terms differ, and a running sum that changed
 * from one to another could step down. So it has one grouping: the row is blocks within blocks, an
 * element takes the total before it in each from the innermost outwards, and a block's total is the
 * value of its last element. A term then moves the sum only its own way, and a zero not at all. */
#include <string.h>

#include "backends/opencl/generated/writer.h"

typedef struct {
    const vcl_cl_writer *w;
    int step;
    int width, row_width;
    const char *type, *row_type;
    bool rounds;      /* It is a floating sum. */
    bool totals_only; /* The trips store nothing, and only the row's last item gets their total. */
} scan;

/* Joins a per-row value to every lane of `value`. */
static void write_lead(const scan *s, const char *earlier) {
    PUT(s->w, "{\nconst %s lead = (%s)(%s);\n", s->type, s->type, earlier);
    vcl_cl_write_combine(s->w, s->step, s->width, "value", "lead", "value");
    PUT(s->w, "}\n");
}

/* At each round, the second half of each block takes the first half's total, by a shuffle. Leaves
 * the last lane in `total`. */
static void write_lane_scan(const scan *s) {
    const vcl_cl_writer *w = s->w;
    for (int reach = 1; reach < s->width / s->row_width; reach *= 2) {
        PUT(w, "{\nconst %s earlier = (%s)(", s->type, s->type);
        for (int lane = 0; lane < s->width; lane++) {
            if (lane & reach)
                PUT(w, "value%s", vcl_cl_lane((lane & -reach) - 1, s->width));
            else
                PUT(w, "%s", vcl_cl_identity_of(w, s->step, 1).text);
            PUT(w, lane + 1 < s->width ? ", " : ");\n");
        }
        vcl_cl_write_combine(w, s->step, s->width, "value", "earlier", "value");
        PUT(w, "}\n");
    }
    PUT(w, "%s total = value%s;\n", s->row_type,
        s->row_width == s->width ? "" : vcl_cl_lane(s->width - 1, s->width));
}

/* The same total, from neighbouring pairs. */
static void write_lane_total(const scan *s) {
    const vcl_cl_writer *w = s->w;
    vcl_dtype dtype = w->task->steps[s->step].dtype;
    PUT(w, "const %s sums%d = value;\n", s->type, s->width);
    for (int width = s->width; width > s->row_width; width /= 2)
        PUT(w, "const %s sums%d = sums%d.even + sums%d.odd;\n", vcl_cl_type(dtype, width / 2),
            width / 2, width, width);
    PUT(w, "%s total = sums%d;\n", s->row_type, s->row_width);
}

/* A scan of lanes, among items. Those that are read in a round do not write in it, so one barrier
 * is enough. Exact values gather in `before`, and reach the lanes once. Leaves all in `total`. */
static void write_group_scan(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int axis = w->form->reduced, threads = w->form->threads[axis],
        pitch = vcl_cl_row_pitch(w->form);
    if (threads == 1)
        return;
    PUT(w, "totals[item] = total;\nbarrier(CLK_LOCAL_MEM_FENCE);\n");
    PUT(w, "for (int reach = 1; reach < %d; reach *= 2) {\nif (t%d & reach) {\n", threads, axis);
    PUT(w, "const %s earlier = totals[item - ((t%d & (reach - 1)) + 1) * %d];\n", s->row_type, axis,
        pitch);
    if (s->rounds && !s->totals_only)
        write_lead(s, "earlier");
    if (!s->rounds)
        vcl_cl_write_combine(w, s->step, s->row_width, "before", "before", "earlier");
    vcl_cl_write_combine(w, s->step, s->row_width, "total", "earlier", "total");
    PUT(w, "totals[item] = total;\n}\nbarrier(CLK_LOCAL_MEM_FENCE);\n}\n");
    if (!s->totals_only)
        PUT(w, "total = totals[item + (%d - t%d) * %d];\nbarrier(CLK_LOCAL_MEM_FENCE);\n",
            threads - 1, axis, pitch);
}

/* The parts of a floating sum come in blocks, one for each item to add up. `near` is the total of
 * the earlier parts in this one's block, and `far` that of the earlier blocks. */
static void write_earlier_parts(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int axis = w->form->reduced, threads = w->form->threads[axis],
        pitch = vcl_cl_row_pitch(w->form);
    PUT(w, "const index block = (p.parts + %d) / %d;\n", threads - 1, threads);
    PUT(w, "const index finished = is_active && p.first > 0 ? part : 0;\n");
    PUT(w, "%s near = %s, far = near;\n", s->row_type,
        vcl_cl_identity_of(w, s->step, s->row_width).text);
    PUT(w, "for (index other = t%d * block; other < min(finished, (t%d + 1) * block); other++) {\n",
        axis, axis);
    PUT(w, "near += %s;\n}\n", vcl_cl_partial_of(w, s->step, false, "other").text);
    if (threads == 1)
        return;
    PUT(w, "totals[item] = near;\nbarrier(CLK_LOCAL_MEM_FENCE);\n");
    PUT(w, "const int leader = item - t%d * %d, blocks = finished / block;\n", axis, pitch);
    PUT(w, "for (int other = 0; other < blocks; other++) {\n");
    PUT(w, "far += totals[leader + other * %d];\n}\n", pitch);
    PUT(w, "near = totals[leader + blocks * %d];\nbarrier(CLK_LOCAL_MEM_FENCE);\n", pitch);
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

/* The next trip's barriers come before it writes `staged` again. */
static void write_staged_store(const scan *s, int store) {
    const vcl_cl_writer *w = s->w;
    int access = w->task->steps[store].slot;
    PUT(w, "vstore%d(value, item, staged);\n", s->width);
    /* In place, an item overwrites what others have loaded. */
    PUT(w, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n");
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
    /* 1 + 0i is no identity for an infinite factor, which its zero turns into NaN. */
    if (w->form->in_order)
        PUT(w, "if (x1 > 0) ");
    write_lead(s, "before");
    if (s->rounds) {
        write_lead(s, NAME("a%d", s->step));
        PUT(w, "if (part > 0) ");
        write_lead(s, "near");
        if (w->form->threads[w->form->reduced] > 1)
            write_lead(s, "far");
    }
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

/* Leaves the part's total in the accumulator. The launch that they are not for makes no trips,
 * which keeps their barriers out of a branch. */
static void write_trips(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int step = s->step, axis = w->form->reduced;
    bool producer[VCL_MAX_STEPS] = {false};
    memset(producer, true, (size_t)step);
    PUT(w, "const index stop = p.last == %d ? end%d : start%d;\n", !s->totals_only, axis, axis);
    PUT(w, "uint count = 0;\nfor (index along = start%d; along < stop; along += %d) {\n", axis,
        vcl_cl_form_step(w->form, axis));
    vcl_cl_write_coordinate(w, axis, "along");
    PUT(w, "const bool is_inside = is_active && x%d < stop;\n", axis);
    PUT(w, "%s input = %s;\nif (is_inside) {\n", s->type,
        vcl_cl_identity_of(w, step, s->width).text);
    vcl_cl_write_values(w, vcl_cl_scope_of_points(w), producer);
    PUT(w, "input = v%d;\n}\n%s value = input;\n", w->task->steps[step].args[0], s->type);
    (s->totals_only ? write_lane_total : write_lane_scan)(s);
    PUT(w, "%s before = %c%d;\n", s->row_type, s->rounds ? 'b' : 'a', step);
    write_group_scan(s);
    if (!s->totals_only)
        write_result(s);
    if (w->form->in_order)
        PUT(w, "a%d = value;\n", step);
    else
        vcl_cl_write_accumulate(w, step, s->row_width, "total", NULL);
    PUT(w, "if (++count %% 16 == 0) {\n");
    vcl_cl_write_flush(w, step, s->row_width);
    PUT(w, "}\n}\n");
}

/* The first launch groups the terms as the second does, so that it finds the very same totals. */
static void write_rounding_scan(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int step = s->step, axis = w->form->reduced;
    scan first = *s;
    first.totals_only = true;
    PUT(w, "{\n");
    vcl_cl_write_accumulator(w, step, s->row_width);
    write_trips(&first);
    PUT(w, "if (is_active && p.last == 0 && t%d == %d) %s = a%d + b%d;\n}\n", axis,
        w->form->threads[axis] - 1, vcl_cl_partial_of(w, step, false, "part").text, step, step);
    write_earlier_parts(s);
    vcl_cl_write_accumulator(w, step, s->row_width);
    write_trips(s);
}

/* Any grouping gives the same totals, so the first launch is a plain reduction. */
static void write_exact_scan(const scan *s) {
    const vcl_cl_writer *w = s->w;
    int step = s->step;
    if (!w->form->in_order)
        vcl_cl_write_folding_pass(w, 0);
    vcl_cl_write_accumulator(w, step, s->row_width);
    if (!w->form->in_order)
        PUT(w, "a%d = row%d;\n", step, step);
    write_trips(s);
}

void vcl_cl_write_scan(const vcl_cl_writer *w) {
    int step = w->task->step_count - 2;
    vcl_dtype dtype = w->task->steps[step].dtype;
    scan s = {.w = w, .step = step, .width = w->form->width};
    s.row_width = vcl_cl_form_row_width(w->form);
    s.type = vcl_cl_type(dtype, s.width);
    s.row_type = vcl_cl_type(dtype, s.row_width);
    s.rounds = vcl_cl_fold_is_blocked(w, step);
    if (w->form->threads[w->form->reduced] > 1)
        PUT(w, "local %s *totals = (local %s *)shared;\n", s.row_type, s.row_type);
    if (s.rounds)
        write_rounding_scan(&s);
    else
        write_exact_scan(&s);
}
