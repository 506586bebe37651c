/* The straight-line part of a kernel: one statement for each step. */
#include "backends/opencl/generated/arguments.h"
#include "backends/opencl/generated/writer.h"
#include "ir/cheapen.h"
#include "ir/kinds/sparse.h"

static vcl_cl_name lane_of(vcl_cl_scope scope, int step, int lane) {
    return vcl_cl_name_of("%c%d%s", scope.letter, step, vcl_cl_lane(lane, scope.width));
}

/* The element that a GATHER or a SCATTER names, given the step that holds its distance. */
static vcl_cl_name target_of(const vcl_cl_writer *w, vcl_cl_scope scope, int number, int distance,
                             int lane) {
    return vcl_cl_name_of(
        "clamp(%s + (%s), 0L, (long)p.limit%d)", lane_of(scope, distance, lane).text,
        vcl_cl_element_of(w, w->task->steps[number].slot, lane, true).text, number);
}

static void write_lookup(const vcl_cl_writer *w, vcl_cl_scope scope, int number) {
    const vcl_step *step = &w->task->steps[number];
    vcl_dtype sought = w->task->steps[step->args[0]].dtype;
    int reals = vcl_dtype_is(sought, VCL_KIND_COMPLEX) ? 2 : 1;
    PUT(w, "(%s)(", vcl_cl_type(step->dtype, scope.width));
    for (int lane = 0; lane < scope.width; lane++) {
        if (step->kind == VCL_STEP_GATHER)
            vcl_cl_write_get(w, step->slot, target_of(w, scope, number, step->args[0], lane).text);
        else
            PUT(w, "search_%s(m%d + %dL * p.offset%d, %s, %s, %d)", vcl_dtypes[sought].name,
                step->slot, reals, step->slot, lane_of(scope, step->args[1], 0).text,
                lane_of(scope, step->args[0], lane).text, step->op);
        PUT(w, lane + 1 < scope.width ? ", " : ")");
    }
}

/* A task with such a step has one lane. */
static void write_sparse(const vcl_cl_writer *w, vcl_cl_scope scope, int number) {
    const vcl_step *step = &w->task->steps[number];
    vcl_dtype dtype = vcl_cl_sparse_dtype(step->dtype);
    const char *part = vcl_cl_type(vcl_dtype_real(dtype), 1);
    int reals = vcl_dtype_is(dtype, VCL_KIND_COMPLEX) ? 2 : 1, column = step->slot;
    int indices = column + VCL_SPARSE_INDICES, values = column + VCL_SPARSE_VALUES;
    PUT(w, "row_by_%s_%s((global const %s *)m%d + %dL * at%d, p.limit%d - at%d, %c%d, ",
        vcl_dtypes[w->task->accesses[indices].dtype].name, vcl_dtypes[dtype].name, part, column,
        reals, column, number, column, scope.letter, step->args[2]);
    PUT(w, "m%d + p.offset%d, (global const %s *)m%d + %dL * p.offset%d, p.entries%d, %c%d, %c%d)",
        indices, indices, part, values, reals, values, number, scope.letter, step->args[0],
        scope.letter, step->args[1]);
}

/* The kernel chooses, so that one serves every divisor. */
static void write_division(const vcl_cl_writer *w, vcl_cl_scope scope, int number) {
    const vcl_step *step = &w->task->steps[number];
    const char *type = vcl_cl_type(step->dtype, scope.width);
    vcl_cl_name result = vcl_cl_name_of("%c%d", scope.letter, number);
    PUT(w, "%s %s;\nif (p.is_cheap%d) {\n", type, result.text, number);
    PUT(w, "const %s cheap = (%s)(p.cheap%d);\n%s = ", type, type, number, result.text);
    vcl_cl_render_op(w->out, vcl_cheaper_op(w->task, step), step->dtype, scope.width,
                     (const char *[]){NAME("%c%d", scope.letter, step->args[0]), "cheap", ""});
    PUT(w, ";\n} else {\n%s = ", result.text);
    vcl_cl_render_step_named(w->out, w->task, number, scope.width, scope.letter);
    PUT(w, ";\n}\n");
}

static void write_value(const vcl_cl_writer *w, vcl_cl_scope scope, int number) {
    const vcl_step *step = &w->task->steps[number];
    if (vcl_cheaper_op(w->task, step) != step->op) {
        write_division(w, scope, number);
        return;
    }
    if (step->kind == VCL_STEP_UNIFORM) {
        vcl_cl_write_draw(w, scope, number);
        return;
    }
    const char *type = vcl_cl_type(step->dtype, scope.width);
    PUT(w, "const %s %c%d = ", type, scope.letter, number);
    if (step->kind == VCL_STEP_SCALAR && vcl_dtype_is(step->dtype, VCL_KIND_COMPLEX))
        PUT(w, "(%s)(p.scalar%d[0], p.scalar%d[1])", type, number, number);
    else if (step->kind == VCL_STEP_SCALAR)
        PUT(w, "(%s)(p.scalar%d)", type, number);
    else if (step->kind == VCL_STEP_GATHER || step->kind == VCL_STEP_SEARCH)
        write_lookup(w, scope, number);
    else if (step->kind == VCL_STEP_SPARSE)
        write_sparse(w, scope, number);
    else
        vcl_cl_render_step_named(w->out, w->task, number, scope.width, scope.letter);
    PUT(w, ";\n");
}

static bool is_load(const vcl_step *step) {
    return step->kind == VCL_STEP_LOAD || step->kind == VCL_STEP_INDEX;
}

static bool is_effect(const vcl_step *step) {
    return step->kind == VCL_STEP_STORE || step->kind == VCL_STEP_SCATTER;
}

static void write_starts(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked,
                         bool effects) {
    bool is_started[VCL_MAX_ACCESSES] = {false};
    for (int i = 0; i < w->task->step_count; i++) {
        const vcl_step *step = &w->task->steps[i];
        if (!marked[i] || !vcl_step_has_access(step) || is_effect(step) != effects ||
            is_started[step->slot])
            continue;
        is_started[step->slot] = true;
        vcl_cl_write_start(w, scope, step->slot);
    }
}

void vcl_cl_write_values(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked) {
    const vcl_step *steps = w->task->steps;
    write_starts(w, scope, marked, false);
    for (int i = 0; i < w->task->step_count; i++)
        if (marked[i] && is_load(&steps[i]))
            PUT(w, "%s %c%d;\n", vcl_cl_type(steps[i].dtype, scope.width), scope.letter, i);
    vcl_cl_write_loads(w, scope, marked);
    for (int i = 0; i < w->task->step_count; i++)
        if (marked[i] && !is_load(&steps[i]) && !is_effect(&steps[i]) &&
            !vcl_cl_step_folds(&steps[i]))
            write_value(w, scope, i);
}

/* Work-items run in no order. So the points first agree, in scratch space beside each target, on
 * the last of them that names it, and only that one writes. */
static void write_contest(const vcl_cl_writer *w, const char *position) {
    PUT(w, "global index *winner = (global index *)scratch + target;\n");
    PUT(w, "if (p.first == %d) *winner = -1;\n", VCL_CL_SCATTER_CLEAR);
    PUT(w, "else if (p.first == %d) %s(winner, %s);\n", VCL_CL_SCATTER_CLAIM,
        w->form->is_wide ? "atom_max" : "atomic_max", position);
    PUT(w, "else if (*winner == %s) ", position);
}

static void write_scatter(const vcl_cl_writer *w, vcl_cl_scope scope, int number) {
    const vcl_step *step = &w->task->steps[number];
    bool is_ordered = vcl_cl_task_orders_writes(w->task);
    if (is_ordered)
        vcl_cl_write_position(w);
    for (int lane = 0; lane < scope.width; lane++) {
        PUT(w, "if (left > %d) {\nconst long target = %s;\n", vcl_cl_lane_offset(w->form, lane),
            target_of(w, scope, number, step->args[1], lane).text);
        if (is_ordered)
            write_contest(w, NAME("position%s", vcl_cl_lane(lane, scope.width)));
        vcl_cl_write_set(w, step->slot, "target", lane_of(scope, step->args[0], lane).text);
        PUT(w, "}\n");
    }
}

void vcl_cl_write_effects(const vcl_cl_writer *w, vcl_cl_scope scope, const bool *marked) {
    int last = w->task->step_count - 1;
    PUT(w, "{\n");
    write_starts(w, scope, marked, true);
    if (w->task->kind == VCL_TASK_SCATTER)
        write_scatter(w, scope, last);
    else
        vcl_cl_write_stores(w, scope, marked);
    PUT(w, "}\n");
}
