/* Shapes a task's work-groups, and cuts its axes into their spans. */
#include <math.h>
#include <string.h>

#include "backends/opencl/generated/plan.h"
#include "base/numeric.h"

enum {
    SERIAL_ROW = 16,            /* A row this short is not worth sharing among items. */
    MAX_FOLDED_TRIPS = 1 << 16, /* For one item; more would outgrow the compensation of a sum. */
    LONG_ROW = 48,              /* Vectors. */
    MAX_GROWTH = 8,
    GPU_PART_TRIPS = 4,    /* Enough to pay for joining the part. */
    GPU_JOINED_PARTS = 16, /* For one item, which waits for each in turn. */
    GPU_LEAST_SPREAD = 4,
    CROSSED_TILE = 8,
    CROSSED_SPREAD = 4,
    GPU_HELD_TRIPS = 16,
    GPU_HELD_BYTES = 256, /* Registers, for each item. */
    CPU_HELD_ELEMENTS = 8192,
    CPU_HELD_BYTES = 256 << 10, /* Stack, for a whole group. */
    CPU_STREAMS = 32,           /* Rows that a prefetcher can follow at once. */
    CPU_BLOCK_ELEMENTS = 8192,
};

static int64_t power_of_two_above(int64_t n) {
    return n <= 1 ? 1 : INT64_C(2) << (63 - __builtin_clzll((uint64_t)n - 1));
}

static int64_t vectors_along(const vcl_cl_plan *plan, int axis) {
    return vcl_ceil_div(vcl_cl_plan_size(plan, axis), axis == 0 ? plan->form.width : 1);
}

static int64_t trips_along(const vcl_cl_plan *plan, int axis) {
    return vcl_ceil_div(vcl_cl_plan_size(plan, axis), vcl_cl_form_step(&plan->form, axis));
}

/* With one vector each, a quarter or more of the items of a long resident row would be idle. Three
 * each take 3 to 40% less time on an H200. */
static int64_t vectors_for_each_item(const vcl_cl_plan *plan, const vcl_cl_style *style,
                                     int64_t vectors) {
    bool leaves_idle = plan->task->resident_rows && vectors >= LONG_ROW &&
                       4 * vectors <= 3 * power_of_two_above(vectors);
    return style->items == 1 && leaves_idle ? 3 : style->items;
}

/* Powers of two, so that few shapes of group, and so few programs, serve all sizes. */
static int64_t threads_wanted(const vcl_cl_plan *plan, const vcl_cl_style *style, int axis) {
    int64_t vectors = vectors_along(plan, axis);
    if (!vcl_cl_form_has_rows(&plan->form) || axis != plan->form.reduced)
        return power_of_two_above(vectors);
    if (axis == 1 && vectors <= SERIAL_ROW)
        return 1;
    /* Items that share a row along memory have to stay many enough to fill a wide load. */
    int64_t least = axis == plan->form.fast ? vcl_min(vectors, SERIAL_ROW / 2) : 1;
    int64_t each = axis == 0 ? vectors_for_each_item(plan, style, vectors) : style->items;
    return power_of_two_above(vcl_max(vcl_ceil_div(vectors, each), least));
}

/* A long resident row gets a larger group, whose registers can hold it. */
static int64_t group_size(const vcl_cl_device *device, const vcl_cl_style *style,
                          const vcl_cl_plan *plan) {
    const vcl_cl_form *form = &plan->form;
    if (!form->is_gpu_style || !plan->task->resident_rows || form->reduced != 0)
        return style->group;
    int64_t most = vcl_min(device->limits.group_size, VCL_CL_MAX_GROUP);
    most = vcl_min(most, device->limits.local_bytes / 2 / vcl_cl_plan_fold_bytes(plan));
    int64_t wanted =
        vcl_min(threads_wanted(plan, style, 0) / 2, MAX_GROWTH * (int64_t)style->group);
    return vcl_max(style->group, vcl_min(wanted, most));
}

static void shape_group(const vcl_cl_style *style, int64_t group, bool is_crossed,
                        vcl_cl_plan *plan) {
    vcl_cl_form *form = &plan->form;
    bool folds_fast = vcl_cl_form_has_rows(form) && form->reduced == form->fast;
    int64_t fast = vcl_min(threads_wanted(plan, style, form->fast), group);
    if (!folds_fast || is_crossed)
        fast = vcl_min(fast, style->tile);
    int64_t slow = vcl_min(group / fast, threads_wanted(plan, style, !form->fast));
    fast = group / slow;
    /* The items of a scan meet at barriers on every trip, so stacked tiles must make as many. */
    bool scans_in_trips = form->kind == VCL_TASK_SCAN && !folds_fast && slow > 1 &&
                          slow < vectors_along(plan, form->reduced);
    if (form->kept_end > 2 && !scans_in_trips)
        fast = vcl_min(fast, power_of_two_above(vectors_along(plan, form->fast)));
    form->threads[!form->fast] = (uint16_t)slow;
    form->threads[form->fast] = (uint16_t)fast;
    form->stack = (uint16_t)(group / slow / fast);
}

static void give_each_item_its_rows(int64_t group, vcl_cl_plan *plan) {
    vcl_cl_form *form = &plan->form;
    int64_t wanted = form->kept_end > 2 ? power_of_two_above(vectors_along(plan, 0)) : group;
    form->threads[0] = (uint16_t)vcl_min(wanted, group);
    form->threads[1] = 1;
    form->stack = (uint16_t)(group / form->threads[0]);
}

static vcl_cl_tiling cut(int64_t size, int64_t span) {
    return (vcl_cl_tiling){size, span, vcl_ceil_div(size, span)};
}

/* Returns the trips that each group makes, which is at least one and no more than the axis has. */
static int64_t cut_axis(vcl_cl_plan *plan, int axis, int64_t trips) {
    trips = vcl_max(vcl_min(trips, trips_along(plan, axis)), 1);
    plan->tilings[axis] =
        cut(vcl_cl_plan_size(plan, axis), trips * vcl_cl_form_step(&plan->form, axis));
    return trips;
}

static void cut_map(const vcl_cl_style *style, bool is_transposed, vcl_cl_plan *plan) {
    vcl_cl_form *form = &plan->form;
    int64_t trips = style->items;
    if (is_transposed && !form->is_gpu_style) {
        /* Finish with the transposed operand's cache lines before moving on to the next ones. */
        form->fast = 1;
        trips = style->tile;
    }
    cut_axis(plan, !form->fast, style->items / cut_axis(plan, form->fast, trips));
}

static int64_t held_bytes(const vcl_cl_plan *plan) {
    int64_t bytes = 0;
    for (int i = 0; i < plan->task->step_count; i++)
        bytes += plan->schedule.is_held[i] ? vcl_dtype_size(plan->task->steps[i].dtype) : 0;
    return bytes * plan->form.width;
}

static void hold_if_it_fits(vcl_cl_plan *plan) {
    vcl_cl_form *form = &plan->form;
    if (!plan->task->resident_rows || form->axis_count > form->kept_end)
        return;
    int64_t trips = trips_along(plan, form->reduced);
    int64_t capacity = form->is_gpu_style ? trips : CPU_HELD_ELEMENTS / form->width;
    if (trips > (form->is_gpu_style ? GPU_HELD_TRIPS : capacity))
        return;
    vcl_cl_schedule_hold(plan);
    int64_t bytes = capacity * held_bytes(plan);
    int64_t room = form->is_gpu_style ? GPU_HELD_BYTES : CPU_HELD_BYTES / vcl_cl_form_group(form);
    if (bytes > 0 && bytes <= room)
        form->held_trips = (uint16_t)capacity;
    else
        memset(plan->schedule.is_held, 0, sizeof plan->schedule.is_held);
}

/* When several groups finish a row together, one could overwrite what another has yet to load. */
static bool overwrites_a_row_operand(const vcl_task *task) {
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->kind == VCL_STEP_STORE && step->per_row &&
            task->buffers[task->accesses[step->slot].buffer].read)
            return true;
    return false;
}

static int64_t parts_wanted(const vcl_cl_device *device, const vcl_cl_style *style,
                            const vcl_cl_plan *plan, int64_t trips) {
    const vcl_cl_form *form = &plan->form;
    int64_t groups = trips_along(plan, !form->reduced) * plan->outer_rows;
    int64_t least_trips = form->is_gpu_style ? vcl_min(style->items, GPU_PART_TRIPS) : style->items;
    int64_t parts = vcl_min((int64_t)device->limits.compute_units * style->spread / groups,
                            trips / least_trips);
    if (form->kind == VCL_TASK_SCAN || plan->task->resident_rows) {
        if (form->held_trips ||
            (form->kind == VCL_TASK_REDUCE && overwrites_a_row_operand(plan->task)))
            return 1;
        /* Every part reads the partial results of the others. */
        return vcl_min(parts, (int64_t)sqrt((double)trips * form->threads[form->reduced]));
    }
    if (form->is_gpu_style)
        parts = vcl_min(parts,
                        vcl_max((int64_t)GPU_JOINED_PARTS * form->threads[form->reduced],
                                (int64_t)GPU_LEAST_SPREAD * device->limits.compute_units / groups));
    if (!form->is_gpu_style && form->reduced != form->fast) {
        /* Take a few rows of memory at a time, and go across them while they are in the cache. */
        int64_t across = vcl_cl_plan_size(plan, form->fast);
        int64_t block = vcl_max(CPU_STREAMS, CPU_BLOCK_ELEMENTS / across);
        if (vectors_along(plan, form->fast) > 1)
            parts = vcl_max(parts, vcl_cl_plan_size(plan, form->reduced) / block);
    }
    return vcl_max(parts, trips / MAX_FOLDED_TRIPS);
}

static void cut_rows(const vcl_cl_device *device, const vcl_cl_style *style, bool is_crossed,
                     vcl_cl_plan *plan) {
    const vcl_cl_form *form = &plan->form;
    int64_t outer = plan->tilings[2].size, along = trips_along(plan, form->reduced);
    int64_t parts =
        form->in_order ? 1 : vcl_max(parts_wanted(device, style, plan, outer * along), 1);
    /* Short spans let a group come back to a transposed operand's lines while they are cached. */
    int64_t outer_parts = is_crossed ? vcl_ceil_div(parts, along) : parts;
    int64_t inner_parts = is_crossed ? parts : vcl_ceil_div(parts, outer);
    plan->tilings[2] = cut(outer, vcl_ceil_div(outer, outer_parts));
    int64_t trips =
        plan->tilings[2].span * cut_axis(plan, form->reduced, vcl_ceil_div(along, inner_parts));
    cut_axis(plan, !form->reduced, form->is_gpu_style ? 1 : style->items / trips);
}

void vcl_cl_tiling_make(const vcl_cl_device *device, vcl_cl_style style, bool is_transposed,
                        vcl_cl_plan *plan) {
    const vcl_cl_form *form = &plan->form;
    int64_t outer_sizes[2] = {1, 1};
    for (int axis = 2; axis < form->axis_count; axis++)
        outer_sizes[axis >= form->kept_end] *= vcl_cl_plan_size(plan, axis);
    plan->outer_rows = outer_sizes[0];
    plan->tilings[2] = cut(outer_sizes[1], outer_sizes[1]);
    /* A wavefront that is a few items wide reads whole sectors of operands of either order. */
    bool is_crossed = is_transposed && form->is_gpu_style && form->kind == VCL_TASK_REDUCE &&
                      !plan->task->resident_rows;
    if (is_crossed) {
        style.tile = (int)vcl_min(style.tile, CROSSED_TILE);
        style.spread *= CROSSED_SPREAD;
    }
    if (form->in_order)
        give_each_item_its_rows(style.group, plan);
    else
        shape_group(&style, group_size(device, &style, plan), is_crossed, plan);
    if (vcl_cl_form_has_rows(form)) {
        hold_if_it_fits(plan);
        cut_rows(device, &style, is_crossed, plan);
    } else {
        cut_map(&style, is_transposed, plan);
    }
}

int64_t vcl_cl_plan_parts(const vcl_cl_plan *plan) {
    return plan->tilings[plan->form.reduced].count * plan->tilings[2].count;
}

int64_t vcl_cl_plan_slots(const vcl_cl_plan *plan) {
    int kept = !plan->form.reduced;
    return plan->outer_rows * trips_along(plan, kept) * plan->form.threads[kept];
}
