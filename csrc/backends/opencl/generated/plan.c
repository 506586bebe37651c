/* Chooses a task's tiled axes, its lanes and its index width. */
#include "backends/opencl/generated/plan.h"

#include <string.h>

#include "backends/opencl/generated/arguments.h"
#include "backends/opencl/generated/style.h"
#include "base/numeric.h"

enum {
    MAX_WIDTH = 16,
    SHORT_AXIS = 8,     /* Too short to tile, if there is a choice. */
    GPU_RUN_BYTES = 16, /* The widest load. */
    GPU_VECTOR_BYTES = 128,
    GPU_LEAST_WIDTH = 4,
    DRAWN_WIDTH = 8, /* So many lanes share the jump to an item's uniforms. */
    LONG_LINE_TRIPS = 8,
};

/* Leaves room for a loop to step past its end. */
#define NARROW_LIMIT (INT64_C(31) << 26)

int64_t vcl_cl_plan_size(const vcl_cl_plan *plan, int axis) {
    return plan->axes[axis] < 0 ? 1 : plan->task->shape[plan->axes[axis]];
}

int64_t vcl_cl_plan_stride(const vcl_cl_plan *plan, int walk, int axis) {
    const vcl_task *task = plan->task;
    int own = plan->axes[axis];
    if (own < 0)
        return 0;
    if (walk < task->access_count)
        return task->accesses[walk].strides[own];
    vcl_axes counted = task->kind == VCL_TASK_SCATTER ? vcl_axes_all(task->ndim) : task->reduced;
    int64_t stride = vcl_axes_has(counted, own);
    for (int later = own + 1; later < task->ndim; later++)
        stride *= vcl_axes_has(counted, later) ? task->shape[later] : 1;
    return stride;
}

int vcl_cl_plan_fold_bytes(const vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    int64_t bytes = 1;
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++) {
        if (vcl_cl_step_folds(step))
            bytes = vcl_max(bytes, vcl_dtype_size(vcl_cl_step_folded(task, step)));
        if (vcl_cl_step_locates(step))
            bytes = vcl_max(bytes, vcl_dtype_size(vcl_cl_form_index(&plan->form)));
    }
    return (int)bytes;
}

bool vcl_cl_task_folds_in_order(const vcl_task *task) {
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++)
        if (vcl_cl_step_folds(step) && vcl_reduction_needs_order(step->op, step->dtype))
            return true;
    return false;
}

static bool needs_wide_indices(const vcl_task *task) {
    if (vcl_task_points(task) > NARROW_LIMIT)
        return true;
    for (const vcl_access *access = task->accesses; access < task->accesses + task->access_count;
         access++) {
        int64_t low = 0, high = 0;
        if (access->buffer < 0)
            vcl_access_span(task, access, &low, &high);
        else
            high = task->buffers[access->buffer].bytes / vcl_dtype_size(access->dtype);
        if (low < -NARROW_LIMIT || high > NARROW_LIMIT || high - low > NARROW_LIMIT)
            return true;
    }
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++) {
        int64_t low = 0, high = 0;
        if (step->kind == VCL_STEP_UNIFORM)
            vcl_access_span(task, &task->accesses[step->slot], &low, &high);
        if (high > NARROW_LIMIT)
            return true;
    }
    return false;
}

/* The innermost of `among` unless it is short, and then the longest; -1 if there is none. */
static int best_axis(const vcl_task *task, vcl_axes among) {
    int best = -1;
    for (int axis = task->ndim - 1; axis >= 0; axis--)
        if (vcl_axes_has(among, axis) &&
            (best < 0 || (task->shape[best] < SHORT_AXIS && task->shape[axis] > task->shape[best])))
            best = axis;
    return best;
}

/* An axis other than the last along which some operand is dense, or -1. */
static int transposed_axis(const vcl_task *task) {
    int last = task->ndim - 1;
    for (int i = 0; i < task->access_count; i++) {
        const vcl_access *access = &task->accesses[i];
        if (access->buffer < 0 || vcl_abs(access->strides[last]) < SHORT_AXIS)
            continue;
        for (int axis = 0; axis < last; axis++)
            if (vcl_abs(access->strides[axis]) == 1 && task->shape[axis] >= SHORT_AXIS)
                return axis;
    }
    return -1;
}

/* Vectors are as wide as suits the elements in memory, within what suits the widest value. */
static int choose_width(const vcl_task *task, const vcl_cl_style *style) {
    int64_t widest_value = 1, widest_element = 1, least = 1;
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++) {
        if (vcl_dtype_is(step->dtype, VCL_KIND_COMPLEX) || step->kind == VCL_STEP_SPARSE)
            return 1;
        if (task->kind == VCL_TASK_REDUCE && step->per_row)
            continue;
        least = step->kind == VCL_STEP_UNIFORM ? DRAWN_WIDTH : least;
        widest_value = vcl_max(widest_value, vcl_dtype_size(step->dtype));
        if (vcl_step_has_access(step))
            widest_element = vcl_max(widest_element, vcl_dtype_size(step->dtype));
    }
    if (style->width == 1)
        return 1;
    int64_t width = vcl_max(INT64_C(4) * style->width / widest_element, least);
    return (int)vcl_min(vcl_min(width, GPU_VECTOR_BYTES / widest_value), MAX_WIDTH);
}

/* Lanes go along the axis that moves fastest in memory, unless it would leave most of them idle. */
static void place_lanes(vcl_cl_plan *plan, int fast, int slow, bool prefers_slow) {
    const int64_t *shape = plan->task->shape;
    bool is_short = slow >= 0 && shape[fast] < plan->form.width && shape[slow] > shape[fast];
    plan->form.fast = is_short || prefers_slow;
    plan->axes[plan->form.fast] = fast;
    plan->axes[!plan->form.fast] = slow;
}

static void choose_map_axes(vcl_cl_plan *plan, int transposed) {
    const vcl_task *task = plan->task;
    int last = task->ndim - 1;
    int other = transposed >= 0 ? transposed : best_axis(task, vcl_axes_all(last));
    /* A GPU reads the transposed operand with its lanes, and the others with its items. */
    place_lanes(plan, last, other, transposed >= 0 && plan->form.is_gpu_style);
    plan->form.is_flat = other < 0;
}

static void choose_row_axes(vcl_cl_plan *plan, int transposed) {
    const vcl_task *task = plan->task;
    int reduced = best_axis(task, task->reduced);
    int kept = best_axis(task, vcl_axes_all(task->ndim) & ~task->reduced);
    /* Where no tile spans a transposed operand's lines, the cache has to keep one for each lane. */
    if (plan->form.is_gpu_style && transposed >= 0 && transposed != reduced &&
        vcl_axes_has(task->reduced, transposed) && reduced > kept)
        plan->form.width = 1;
    /* Lanes across short rows would touch more memory at once than a GPU's cache holds. */
    while (plan->form.is_gpu_style && reduced > kept && plan->form.width > GPU_LEAST_WIDTH &&
           task->shape[reduced] < plan->form.width)
        plan->form.width /= 2;
    place_lanes(plan, (int)vcl_max(reduced, kept), (int)vcl_min(reduced, kept), false);
    plan->form.reduced = plan->axes[0] == kept;
}

/* The innermost reduced axis is the tiled one, so that the loops follow the order of the nest. */
static void choose_axes_in_order(vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    vcl_cl_form *form = &plan->form;
    int reduced = task->reduced ? 31 - __builtin_clz(task->reduced) : -1;
    int kept = best_axis(task, vcl_axes_all(task->ndim) & ~task->reduced);
    plan->axes[0] = kept;
    plan->axes[1] = reduced;
    form->reduced = 1;
    form->fast = reduced > kept;
    /* Rows are all the parallelism that there is, and a GPU needs them for its items. */
    while (form->width > (form->is_gpu_style ? 1 : vcl_cl_plan_size(plan, 0)))
        form->width /= 2;
}

static void list_outer_axes(vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    int count = 2;
    for (int is_reduced = 0; is_reduced < 2; is_reduced++) {
        plan->form.kept_end = (uint8_t)count;
        for (int axis = task->ndim - 1; axis >= 0; axis--)
            if (vcl_axes_has(task->reduced, axis) == is_reduced && axis != plan->axes[0] &&
                axis != plan->axes[1])
                plan->axes[count++] = axis;
    }
    plan->form.axis_count = (uint8_t)count;
}

static bool is_aligned_to(const vcl_cl_plan *plan, int walk, int run) {
    int64_t bits = plan->task->accesses[walk].offset;
    for (int axis = 1; axis < plan->form.axis_count; axis++)
        bits |= vcl_cl_plan_stride(plan, walk, axis);
    return (bits & (run - 1)) == 0;
}

static bool is_dense(const vcl_cl_plan *plan, int walk) {
    return walk < plan->task->access_count && plan->task->accesses[walk].buffer >= 0 &&
           vcl_cl_plan_stride(plan, walk, 0) == 1;
}

static int choose_run(const vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    const vcl_cl_form *form = &plan->form;
    if (!form->is_gpu_style || (form->kind == VCL_TASK_SCAN && form->reduced == 0))
        return form->width;
    int64_t widest = 0;
    for (int i = 0; i < task->access_count; i++)
        widest = vcl_max(widest, is_dense(plan, i) ? vcl_dtype_size(task->accesses[i].dtype) : 0);
    if (widest == 0 || !form->is_aligned)
        return 1;
    int run = (int)vcl_min(form->width, GPU_RUN_BYTES / widest);
    for (int i = 0; i < task->access_count; i++)
        while (run > 1 && is_dense(plan, i) && !is_aligned_to(plan, i, run))
            run /= 2;
    return run;
}

static vcl_cl_lanes classify(const vcl_cl_plan *plan, int walk) {
    const vcl_cl_form *form = &plan->form;
    int64_t stride = vcl_cl_plan_stride(plan, walk, 0);
    if (stride != 1)
        return stride == 0 ? VCL_CL_LANES_SAME : VCL_CL_LANES_STRIDED;
    bool is_aligned =
        form->is_aligned && is_dense(plan, walk) && is_aligned_to(plan, walk, form->run);
    return is_aligned ? VCL_CL_LANES_ALIGNED : VCL_CL_LANES_ADJACENT;
}

static void describe_accesses(vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    vcl_cl_form *form = &plan->form;
    for (int i = 0; i < task->access_count; i++) {
        form->accesses[i].buffer = (uint8_t)task->accesses[i].buffer;
        form->accesses[i].dtype = (uint8_t)task->accesses[i].dtype;
    }
    for (int walk = 0; walk <= task->access_count; walk++)
        form->accesses[walk].lanes = (uint8_t)classify(plan, walk);
}

static void start_form(const vcl_cl_device *device, const vcl_task *task, vcl_cl_form *form) {
    memset(form, 0, offsetof(vcl_cl_form, steps));
    memcpy(form->family, "task", sizeof form->family);
    memcpy(form->steps, task->steps, (size_t)task->step_count * sizeof(vcl_step));
    form->kind = (uint8_t)task->kind;
    form->step_count = (uint16_t)task->step_count;
    form->buffer_count = (uint8_t)task->buffer_count;
    form->access_count = (uint8_t)task->access_count;
    for (int i = 0; i < task->buffer_count; i++)
        form->written |= (uint32_t)task->buffers[i].written << i;
    form->is_wide = needs_wide_indices(task) || vcl_cl_style_forces_wide(device);
    form->is_aligned =
        !device->base.shares_host_memory && device->limits.alignment >= GPU_VECTOR_BYTES;
}

/* Joining a vector's two ways of loading costs a GPU registers and shuffles, which shows where the
 * arithmetic is light. A scalar loop is slow too, so tails have to be rare. Only operations that
 * are rounded exactly qualify, as only they are sure to give a lane the same bits in either form.
 */
static bool suits_scalar_tail(const vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    const vcl_cl_form *form = &plan->form;
    if (!form->is_gpu_style || form->kind != VCL_TASK_MAP || form->width == 1)
        return false;
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++)
        if (step->kind == VCL_STEP_APPLY && vcl_dtype_is(step->dtype, VCL_KIND_FLOATING) &&
            vcl_ops[step->op].cost > vcl_ops[VCL_OP_SQRT].cost)
            return false;
    return form->is_flat ||
           vcl_cl_plan_size(plan, 0) >= (int64_t)LONG_LINE_TRIPS * vcl_cl_form_step(form, 0);
}

/* Items that share a row join their results in local memory, a value and a position each. */
static void fit_local_memory(const vcl_cl_device *device, vcl_cl_style *style, vcl_cl_plan *plan) {
    vcl_cl_form *form = &plan->form;
    int64_t room = device->limits.local_bytes / (INT64_C(2) * vcl_cl_plan_fold_bytes(plan));
    while (form->width > 1 && (int64_t)style->group * vcl_cl_form_row_width(form) > room)
        form->width /= 2;
    style->group = (int)vcl_max(vcl_min(style->group, room), 1);
}

/* Whether each item would store a stretch of memory one element at a time: the unaligned lanes of a
 * scan, or a short row. */
static bool stores_piecemeal(const vcl_cl_plan *plan, int access) {
    const vcl_cl_form *form = &plan->form;
    if (form->kind == VCL_TASK_SCAN)
        return form->reduced == 0 && form->threads[0] > 1 && !form->compacts &&
               form->accesses[access].lanes == VCL_CL_LANES_ADJACENT;
    return form->reduced == 1 && form->threads[1] == 1 && form->stack == 1 &&
           form->held_trips > 1 && vcl_cl_plan_stride(plan, access, 1) == 1;
}

static int choose_staged_store(const vcl_cl_device *device, const vcl_cl_plan *plan) {
    const vcl_cl_form *form = &plan->form;
    if (!form->is_gpu_style || !vcl_cl_form_has_rows(form) || form->fast != form->reduced ||
        form->width == 1)
        return 0;
    for (int i = 0; i < form->step_count; i++) {
        const vcl_step *step = &form->steps[i];
        int64_t bytes = (int64_t)vcl_cl_form_staged_count(form) * vcl_dtype_size(step->dtype);
        if (step->kind == VCL_STEP_STORE && stores_piecemeal(plan, step->slot) &&
            bytes <= device->limits.local_bytes / 2)
            return i;
    }
    return 0;
}

void vcl_cl_plan_make(const vcl_cl_device *device, const vcl_task *task, bool compacts,
                      vcl_cl_plan *plan) {
    vcl_cl_form *form = &plan->form;
    plan->device = device;
    plan->task = task;
    start_form(device, task, form);
    form->compacts = compacts;
    bool has_rows = vcl_cl_form_has_rows(form);
    int transposed = task->shape[task->ndim - 1] < SHORT_AXIS ? -1 : transposed_axis(task);
    vcl_cl_style style = vcl_cl_style_of(device, vcl_cl_family_of(task, transposed >= 0));
    form->is_gpu_style = style.is_gpu_style;
    form->width = (uint8_t)choose_width(task, &style);
    if (has_rows) {
        vcl_cl_schedule_make(task, &plan->schedule);
        form->in_order = vcl_cl_task_folds_in_order(task);
        if (form->in_order)
            choose_axes_in_order(plan);
        else
            choose_row_axes(plan, transposed);
        fit_local_memory(device, &style, plan);
    } else {
        choose_map_axes(plan, transposed);
    }
    list_outer_axes(plan);
    form->run = (uint8_t)choose_run(plan);
    /* Only worth a second program where every line has a tail. */
    form->whole_runs = form->run > 1 && form->run < form->width && plan->axes[1] >= 0 &&
                       vcl_cl_plan_size(plan, 0) % form->run == 0;
    describe_accesses(plan);
    vcl_cl_tiling_make(device, style, transposed >= 0, plan);
    form->scalar_tail = suits_scalar_tail(plan);
    form->staged_store = (uint16_t)choose_staged_store(device, plan);
    form->is_indirect = !vcl_cl_arguments_fit(device, plan);
}
