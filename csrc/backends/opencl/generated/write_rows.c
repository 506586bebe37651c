/* Kernels with rows: reductions, with whatever comes before and after them, and scans.
 *
 * A group takes a tile of rows through each pass in turn. If the rows are few and long, each is
 * split into parts, and the same kernel is launched once for every pass: a launch leaves partial
 * results in scratch space, and the next ones join those in place of reading the row. So no group
 * ever waits for another, and the order of joining is always the same. */
#include "backends/opencl/generated/writer.h"

/* Additions in a row before a sum is compensated; NumPy's pairwise sum makes as many. */
enum { SUM_BLOCK = 16 };

static bool is_per_row(const vcl_cl_writer *w, int step) {
    return w->task->kind == VCL_TASK_REDUCE && w->task->steps[step].per_row;
}

/* The next step after `step` that the pass folds, or -1. */
static int next_fold(const vcl_cl_writer *w, int pass, int step) {
    while (++step < w->task->step_count)
        if (vcl_cl_step_folds(&w->task->steps[step]) && w->plan->schedule.depth[step] == pass + 1)
            return step;
    return -1;
}

#define FOR_EACH_FOLD(step, w, pass)                                                               \
    for (int step = next_fold(w, pass, -1); (step) >= 0; (step) = next_fold(w, pass, step))

static bool locates(const vcl_cl_writer *w, int step) {
    return vcl_cl_step_locates(&w->task->steps[step]);
}

/* A lane past the end of the row repeats the first, which only a sum or a product would notice. */
static void write_fold_operand(const vcl_cl_writer *w, int step) {
    const vcl_step *fold = &w->task->steps[step];
    int width = w->form->width;
    PUT(w, "%s u%d = v%d;\n", vcl_cl_type(vcl_cl_step_folded(w->task, fold), width), step,
        fold->args[0]);
    if (w->form->reduced != 0 || width == 1 || fold->op > VCL_REDUCE_PROD)
        return;
    PUT(w, "if (!(%s)) {\n", vcl_cl_all_lanes_exist(w->form).text);
    for (int lane = 1; lane < width; lane++)
        PUT(w, "if (left <= %d) u%d%s = %s;\n", vcl_cl_lane_offset(w->form, lane), step,
            vcl_cl_lane(lane, width), vcl_cl_identity_of(w, step, 1).text);
    PUT(w, "}\n");
}

static void write_accumulation(const vcl_cl_writer *w, int pass) {
    bool has_position = false, has_sum = false;
    FOR_EACH_FOLD(step, w, pass) {
        if (locates(w, step) && !has_position)
            vcl_cl_write_position(w);
        has_position |= locates(w, step);
        has_sum |= vcl_cl_fold_is_blocked(w, step);
        write_fold_operand(w, step);
        vcl_cl_write_accumulate(w, step, w->form->width, NAME("u%d", step), "position");
    }
    if (!has_sum || (w->form->held_trips && w->form->held_trips <= SUM_BLOCK))
        return;
    PUT(w, "if (++count %% %d == 0) {\n", SUM_BLOCK);
    FOR_EACH_FOLD(step, w, pass) {
        vcl_cl_write_flush(w, step, w->form->width);
    }
    PUT(w, "}\n");
}

/* The group's rows lie end to end in `staged`. */
static void write_staging(const vcl_cl_writer *w) {
    const vcl_cl_form *form = w->form;
    for (int lane = 0; lane < form->width; lane++)
        PUT(w, "staged[(t0 * %d + %d) * %d + trip] = v%d%s;\n", form->run,
            vcl_cl_lane_offset(form, lane), form->held_trips,
            w->task->steps[form->staged_store].args[0], vcl_cl_lane(lane, form->width));
}

static void write_staged_store(const vcl_cl_writer *w) {
    const vcl_cl_form *form = w->form;
    int access = w->task->steps[form->staged_store].slot, group = vcl_cl_form_group(form);
    PUT(w, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n#pragma unroll\n");
    PUT(w, "for (uint turn = 0; turn < %d; turn++) {\n", vcl_cl_form_staged_count(form) / group);
    PUT(w, "const uint place = turn * %d + item;\n", group);
    PUT(w, "const index x0 = rows + place / %d, x1 = place %% %d;\nif (x0 < end0) {\n",
        form->held_trips, form->held_trips);
    vcl_cl_write_start(w, vcl_cl_scope_of_points(w), access);
    vcl_cl_write_set(w, access, NAME("at%d", access), "staged[place]");
    PUT(w, "}\n}\n");
}

static void write_point(const vcl_cl_writer *w, int pass) {
    const vcl_cl_schedule *schedule = &w->plan->schedule;
    vcl_cl_scope scope = vcl_cl_scope_of_points(w);
    bool used[VCL_MAX_STEPS];
    vcl_cl_schedule_steps(w->plan, pass, used);
    for (int i = 0; i < w->task->step_count; i++) {
        const char *type = vcl_cl_type(w->task->steps[i].dtype, scope.width);
        if (used[i] && is_per_row(w, i))
            PUT(w, "const %s v%d = (%s)(r%d);\n", type, i, type, i);
        else if (used[i] && schedule->is_held[i] && schedule->first_pass[i] < pass)
            PUT(w, "const %s v%d = held%d[trip];\n", type, i, i);
        else
            continue;
        used[i] = false;
    }
    vcl_cl_write_values(w, scope, used);
    for (int i = 0; i < w->task->step_count; i++)
        if (used[i] && schedule->is_held[i])
            PUT(w, "held%d[trip] = v%d;\n", i, i);
    write_accumulation(w, pass);
    if (pass != schedule->store_pass)
        return;
    if (w->form->staged_store) {
        used[w->form->staged_store] = false;
        write_staging(w);
    }
    vcl_cl_write_effects(w, scope, used);
}

static void write_walk(const vcl_cl_writer *w, int pass) {
    const vcl_cl_form *form = w->form;
    int axis = form->reduced, step = vcl_cl_form_step(form, axis);
    bool has_outer = form->axis_count > form->kept_end;
    PUT(w, "uint count = 0;\n");
    if (has_outer) {
        PUT(w, "for (index outer = outer_start; outer < outer_end; outer++) {\n");
        PUT(w, "%s rest = outer;\n", form->is_wide ? "ulong" : "uint");
        vcl_cl_write_coordinates(w, "rest", form->kept_end, form->axis_count);
    }
    if (form->held_trips && form->is_gpu_style) /* Unrolled, held values stay in registers. */
        PUT(w, "#pragma unroll\nfor (index trip = 0; trip < %d; trip++) {\n", form->held_trips);
    else
        PUT(w, "#pragma unroll 1\nfor (index trip = 0; start%d + trip * %d < end%d; trip++) {\n",
            axis, step, axis);
    vcl_cl_write_coordinate(w, axis, NAME("start%d + trip * %d", axis, step));
    PUT(w, "if (x%d < end%d) {\n", axis, axis);
    write_point(w, pass);
    PUT(w, has_outer ? "}\n}\n}\n" : "}\n}\n");
}

/* Scratch space has an array of values and one of positions for each fold, indexed by slot and
 * then by part. */
vcl_cl_name vcl_cl_partial_of(const vcl_cl_writer *w, int step, bool is_position,
                              const char *part) {
    int array = is_position, width = vcl_cl_form_row_width(w->form);
    for (int i = 0; i < step; i++)
        array += vcl_cl_step_folds(&w->task->steps[i]) + locates(w, i);
    vcl_dtype dtype = is_position ? vcl_cl_form_index(w->form)
                                  : vcl_cl_step_folded(w->task, &w->task->steps[step]);
    return vcl_cl_name_of("((global %s *)(scratch + p.partials * %d))[slot * p.parts + %s]",
                          vcl_cl_type(dtype, width),
                          array * width * vcl_cl_plan_fold_bytes(w->plan), part);
}

static void write_join_parts(const vcl_cl_writer *w, int pass) {
    int axis = w->form->reduced, width = vcl_cl_form_row_width(w->form);
    FOR_EACH_FOLD(step, w, pass) {
        vcl_cl_write_accumulator(w, step, width);
    }
    PUT(w, "for (index other = t%d; other < %s; other += %d) {\n", axis,
        w->task->kind == VCL_TASK_SCAN ? "part" : "p.parts", w->form->threads[axis]);
    FOR_EACH_FOLD(step, w, pass) {
        PUT(w, "const %s u%d = %s;\n",
            vcl_cl_type(vcl_cl_step_folded(w->task, &w->task->steps[step]), width), step,
            vcl_cl_partial_of(w, step, false, "other").text);
        if (locates(w, step))
            PUT(w, "const %s j%d = %s;\n", vcl_cl_type(vcl_cl_form_index(w->form), width), step,
                vcl_cl_partial_of(w, step, true, "other").text);
        vcl_cl_write_accumulate(w, step, width, NAME("u%d", step), NAME("j%d", step));
        vcl_cl_write_flush(w, step, width);
    }
    PUT(w, "}\n");
    FOR_EACH_FOLD(step, w, pass) {
        vcl_cl_write_fold_lanes(w, step, width);
    }
}

static void write_leave_parts(const vcl_cl_writer *w, int pass) {
    PUT(w, "if (is_active && p.last == %d && t%d == 0) {\n", pass, w->form->reduced);
    FOR_EACH_FOLD(step, w, pass) {
        PUT(w, "%s = row%d;\n", vcl_cl_partial_of(w, step, false, "part").text, step);
        if (locates(w, step))
            PUT(w, "%s = place%d;\n", vcl_cl_partial_of(w, step, true, "part").text, step);
    }
    PUT(w, "}\n");
}

/* Every item passes every barrier, whether or not it has a row or the launch reaches this pass. */
void vcl_cl_write_folding_pass(const vcl_cl_writer *w, int pass) {
    int width = vcl_cl_form_row_width(w->form);
    bool may_split = !w->form->held_trips && !w->form->in_order;
    FOR_EACH_FOLD(step, w, pass) {
        PUT(w, "%s row%d = %s;\n",
            vcl_cl_type(vcl_cl_step_folded(w->task, &w->task->steps[step]), width), step,
            vcl_cl_identity_of(w, step, width).text);
        if (locates(w, step))
            PUT(w, "%s place%d = 0;\n", vcl_cl_type(vcl_cl_form_index(w->form), width), step);
    }
    if (may_split) {
        PUT(w, "if (is_active && p.first > %d) {\n", pass);
        write_join_parts(w, pass);
        PUT(w, "} else ");
    }
    PUT(w, "if (is_active && p.last >= %d) {\n", pass);
    FOR_EACH_FOLD(step, w, pass) {
        vcl_cl_write_accumulator(w, step, w->form->width);
    }
    write_walk(w, pass);
    FOR_EACH_FOLD(step, w, pass) {
        vcl_cl_write_fold_lanes(w, step, w->form->width);
    }
    PUT(w, "}\n");
    FOR_EACH_FOLD(step, w, pass) {
        vcl_cl_write_fold_group(w, step);
    }
    if (may_split)
        write_leave_parts(w, pass);
}

/* Computes the per-row steps that the passes so far have made possible. */
static void write_row_values(const vcl_cl_writer *w, int depth) {
    vcl_cl_scope scope = vcl_cl_scope_of_rows(w);
    const vcl_step *steps = w->task->steps;
    bool marked[VCL_MAX_STEPS];
    for (int i = 0; i < w->task->step_count; i++) {
        const char *type = vcl_cl_type(steps[i].dtype, scope.width);
        marked[i] = is_per_row(w, i) && w->plan->schedule.depth[i] == depth &&
                    steps[i].kind != VCL_STEP_STORE;
        if (marked[i] && locates(w, i))
            PUT(w, "const %s r%d = convert_%s(place%d);\n", type, i, type, i);
        else if (marked[i] && steps[i].kind == VCL_STEP_REDUCE)
            PUT(w, "const %s r%d = row%d;\n", type, i, i);
        else if (marked[i])
            PUT(w, "%s kept%d = 0;\n", type, i);
        marked[i] &= steps[i].kind != VCL_STEP_REDUCE;
    }
    PUT(w, "if (is_active) {\n");
    vcl_cl_write_values(w, scope, marked);
    for (int i = 0; i < w->task->step_count; i++)
        if (marked[i])
            PUT(w, "kept%d = r%d;\n", i, i);
    PUT(w, "}\n");
    for (int i = 0; i < w->task->step_count; i++)
        if (marked[i])
            PUT(w, "const %s r%d = kept%d;\n", vcl_cl_type(steps[i].dtype, scope.width), i, i);
}

static void write_reduction(const vcl_cl_writer *w) {
    const vcl_cl_schedule *schedule = &w->plan->schedule;
    int passes = schedule->folding_passes;
    bool stores[VCL_MAX_STEPS];
    for (int i = 0; i < w->task->step_count; i++) {
        const vcl_step *step = &w->task->steps[i];
        stores[i] = step->kind == VCL_STEP_STORE && step->per_row;
        if (schedule->is_held[i])
            PUT(w, "%s held%d[%d];\n", vcl_cl_type(step->dtype, w->form->width), i,
                w->form->held_trips);
    }
    for (int pass = 0; pass < passes; pass++) {
        write_row_values(w, pass);
        vcl_cl_write_folding_pass(w, pass);
    }
    write_row_values(w, passes);
    PUT(w, "if (is_active && p.last == %d) {\n", passes);
    if (schedule->store_pass == passes)
        write_walk(w, passes);
    PUT(w, "if (part == 0 && t%d == 0) ", w->form->reduced);
    vcl_cl_write_effects(w, vcl_cl_scope_of_rows(w), stores);
    PUT(w, "}\n");
    if (w->form->staged_store)
        write_staged_store(w);
}

static void write_local_memory(const vcl_cl_writer *w) {
    if (w->form->staged_store)
        PUT(w, "local %s staged[%d] __attribute__((aligned(16)));\n",
            vcl_cl_type(w->task->steps[w->form->staged_store].dtype, 1),
            vcl_cl_form_staged_count(w->form));
    if (w->form->threads[w->form->reduced] == 1)
        return;
    int bytes = vcl_cl_form_row_width(w->form) * vcl_cl_plan_fold_bytes(w->plan);
    bool has_places = false;
    for (int i = 0; i < w->task->step_count; i++)
        has_places |= locates(w, i);
    for (int i = 0; i <= has_places; i++)
        PUT(w, "local uchar %s[%d] __attribute__((aligned(%d)));\n", i ? "shared_places" : "shared",
            vcl_cl_form_group(w->form) * bytes, bytes);
}

void vcl_cl_write_rows(const vcl_cl_writer *w) {
    const vcl_cl_form *form = w->form;
    int axis = form->reduced, kept = !axis, step = vcl_cl_form_step(form, kept);
    write_local_memory(w);
    if (form->axis_count > form->kept_end) {
        PUT(w, "const index outer_start = outer_tile * p.outer_span;\n");
        PUT(w, "const index outer_end = outer_start + min(p.outer_span, p.outer_size - "
               "outer_start);\n");
        PUT(w, "const index part = outer_tile * p.tiles%d + tile%d;\n", axis, axis);
    } else {
        PUT(w, "const index part = tile%d;\n", axis);
    }
    /* A GPU's group has one trip of rows, and so no barrier in a loop over them. */
    if (form->is_gpu_style)
        PUT(w, "const index rows = start%d;\n{\n", kept);
    else
        PUT(w, "for (index rows = start%d; rows < end%d; rows += %d) {\n", kept, kept, step);
    vcl_cl_write_coordinate(w, kept, "rows");
    PUT(w, "const bool is_active = has_tile && x%d < end%d;\n", kept, kept);
    PUT(w, "const long slot = ((long)outer_row * ((p.size%d + %d) / %d) + rows / %d) * %d + t%d;\n",
        kept, step - 1, step, step, form->threads[kept], kept);
    if (form->kind == VCL_TASK_SCAN)
        vcl_cl_write_scan(w);
    else
        write_reduction(w);
    PUT(w, "}\n");
}
