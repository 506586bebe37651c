/* Works out from a task's steps what kind of tile suits it. */
#include "backends/host/program.h"
#include "base/numeric.h"
#include "ir/fault_log.h"

enum {
    /* A few registers of this size, and the memory streaming past them, share the L1 cache. */
    REGISTER_BYTES = 4096,
    /* A tile is this many times larger if it has no registers to speak of, to spend less time
     * between tiles; and up to that if it must span several long lines, to read each in long runs.
     */
    GROWTH = 16,
    /* The same for one operation on vectors that are in the cache, which has at most a register. */
    LESSER_GROWTH = 4,
    FEW_STEPS = 6,
    /* Many lines shorter than this are packed together rather than given a call each. */
    NARROW_BYTES = 256,
    MANY_LINES = 16,
    /* A scan with this many points, in fewer bundles of rows than this, is run as a relay. */
    RELAY_POINTS = 1 << 17,
    RELAY_BUNDLES = 8,
};

typedef struct {
    int widest, narrowest; /* Of the elements that there is one of for each point. */
    int computed;          /* The steps that make such elements. */
    bool in_order, gives_positions;
    bool folds_twice; /* A REDUCE uses the result of another. */
} survey;

bool vcl_step_sums_bytes(const vcl_task *task, const vcl_step *step) {
    const vcl_step *cast = &task->steps[step->args[0]];
    if (step->kind != VCL_STEP_REDUCE || step->op != VCL_REDUCE_SUM || cast->kind != VCL_STEP_CAST)
        return false;
    vcl_dtype from = task->steps[cast->args[0]].dtype;
    return (from == VCL_BOOL || from == VCL_UINT8) &&
           (step->dtype == VCL_INT64 || step->dtype == VCL_UINT64);
}

bool vcl_step_sums_products(const vcl_task *task, const vcl_step *step) {
    enum { LONG_ROW = 64 };
    const vcl_step *product = &task->steps[step->args[0]];
    int last = task->ndim - 1;
    /* One instruction's flags would not say which of the two steps faulted. */
    bool is_watched = task->watch && (task->watch->wanted[step->args[0]] ||
                                      task->watch->wanted[step - task->steps]);
    return step->kind == VCL_STEP_REDUCE && step->op == VCL_REDUCE_SUM &&
           vcl_dtype_is(step->dtype, VCL_KIND_REAL) && vcl_axes_has(task->reduced, last) &&
           task->shape[last] >= LONG_ROW && product->kind == VCL_STEP_APPLY &&
           product->op == VCL_OP_MULTIPLY && !is_watched &&
           task->steps[product->args[0]].kind == VCL_STEP_LOAD &&
           task->steps[product->args[1]].kind == VCL_STEP_LOAD;
}

static bool needs_order(const vcl_step *step) {
    if (step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_SCAN)
        return vcl_reduction_needs_order(step->op, step->dtype);
    return step->kind == VCL_STEP_SCATTER && !step->op;
}

static survey survey_steps(const vcl_task *task) {
    survey found = {.widest = 1, .narrowest = sizeof(vcl_scalar)};
    bool after_fold[VCL_MAX_STEPS];
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        found.in_order |= needs_order(step);
        after_fold[i] = false;
        for (int k = step->per_row ? vcl_step_arity(step) : 0; k > 0; k--)
            after_fold[i] |= after_fold[step->args[k - 1]];
        if (step->kind == VCL_STEP_REDUCE) {
            found.gives_positions |= vcl_reduction_gives_position(step->op);
            found.folds_twice |= after_fold[i];
            found.computed -= vcl_step_sums_bytes(task, step) ||
                              (task->step_count <= FEW_STEPS && vcl_step_sums_products(task, step));
            after_fold[i] = true;
        } else if (!step->per_row && step->kind != VCL_STEP_SCALAR) {
            found.computed += step->kind != VCL_STEP_LOAD && step->kind != VCL_STEP_STORE;
            found.widest = (int)vcl_max(found.widest, vcl_dtype_size(step->dtype));
            found.narrowest = (int)vcl_min(found.narrowest, vcl_dtype_size(step->dtype));
        }
    }
    return found;
}

/* How many points a tile should have, if `points` fill a register. */
static int64_t grow_tile(const vcl_task *task, const survey *found, int64_t points,
                         bool exceeds_cache) {
    int last = task->ndim - 1;
    if (found->computed <= 0)
        return GROWTH * points;
    if (found->computed == 1 && task->kind == VCL_TASK_MAP && last == 0 && !exceeds_cache)
        return LESSER_GROWTH * points;
    if (!task->reduced || vcl_axes_has(task->reduced, last))
        return points;
    return vcl_max(points, vcl_min(task->shape[last], GROWTH * points / VCL_LINES_TO_FOLD) *
                               VCL_LINES_TO_FOLD);
}

void vcl_program_choose_tiling(vcl_program *program, bool exceeds_cache) {
    const vcl_task *task = program->task;
    const vcl_tiling *tiling = &program->tiling;
    survey found = survey_steps(task);
    bool scans = task->kind == VCL_TASK_SCAN;
    bool in_order = found.in_order || found.gives_positions || scans;
    int64_t points = REGISTER_BYTES >> vcl_width_index(found.widest);
    vcl_tile_needs needs = {
        .points = grow_tile(task, &found, points, exceeds_cache),
        .register_points = points,
        .whole_rows = task->resident_rows || found.folds_twice,
        .in_order = in_order,
        .along_only = scans,
    };
    vcl_tiling_plan(&program->tiling, task, &needs);

    int64_t lines = tiling->sides[VCL_DOWN].length, width = tiling->sides[VCL_ACROSS].length;
    program->in_order = found.in_order;
    program->fits_l1 = lines * width <= 4 * points;
    program->narrow = lines > MANY_LINES && width * found.narrowest < NARROW_BYTES;
    program->relays = scans && !found.in_order && tiling->tiles_per_row > 1 &&
                      tiling->tiles < RELAY_BUNDLES * tiling->tiles_per_row &&
                      vcl_task_points(task) >= RELAY_POINTS;
}
