/* How a task is shared among work-items. One scheme serves CPUs and GPUs, with different numbers.
 *
 * Two of the task's axes are tiled. A work-item computes a vector of `width` lanes along the first,
 * the lane axis; a work-group is threads[0] by threads[1] items, and loops over a span of each. On
 * a CPU a group is one item with long spans. On a GPU it is hundreds, which loop once or a few
 * times. In a task with rows, one tiled axis is reduced and the other kept.
 *
 * Lanes come in runs of adjacent elements, and neighbouring items take neighbouring runs. With
 * width 4, run 2 and three items along the axis, the elements belong to items
 *
 *     0 0 1 1 2 2 0 0 1 1 2 2
 *
 * A CPU wants one run. A GPU wants runs of 16 bytes where they are aligned, and of one element
 * where they are not: either way, a wavefront's load covers consecutive memory. */
#pragma once

#include "backends/opencl/context.h"

enum {
    /* The tiled axes, which may be absent from the task, and the rest. */
    VCL_CL_MAX_AXES = VCL_MAX_DIMS + 2,
    /* One more than the task has: the point's position in its row, or in a scatter's nest. */
    VCL_CL_MAX_WALKS = VCL_MAX_ACCESSES + 1,
    VCL_CL_MAX_GROUP = 1024,
};

/* How an access moves along the lane axis. */
typedef enum {
    VCL_CL_LANES_SAME,
    VCL_CL_LANES_ALIGNED, /* Adjacent, and every run is aligned to its size. */
    VCL_CL_LANES_ADJACENT,
    VCL_CL_LANES_STRIDED,
} vcl_cl_lanes;

/* With the device, all that decides the source, and so the key of the program. */
typedef struct {
    char family[4];
    uint32_t written; /* One bit for each buffer. */
    uint16_t threads[2];
    uint16_t stack; /* The tiles that share a group, where one is too small to fill it. */
    /* If not zero, an item makes at most this many trips along a resident row, and keeps in private
     * memory what later passes need. Otherwise they compute it again. */
    uint16_t held_trips;
    uint16_t step_count;
    /* If not zero, a STORE whose values go through local memory, so that neighbouring items write
     * neighbouring elements. Otherwise a wavefront would fill a few bytes of many cache lines. */
    uint16_t staged_store;
    uint8_t kind; /* vcl_task_kind; a nonzero is a scan that compacts. */
    uint8_t width, run;
    /* Axes 0 and 1 are tiled. Those up to `kept_end` are kept, and the others reduced. */
    uint8_t kept_end, axis_count;
    uint8_t fast;    /* The tiled axis along which items and loops move first. */
    uint8_t reduced; /* The tiled axis that is reduced, in a task with rows. */
    uint8_t buffer_count, access_count;
    bool is_gpu_style;
    bool is_flat;     /* A map of one axis. */
    bool is_wide;     /* Indices need 64 bits. */
    bool is_indirect; /* The arguments are too many to pass by value. */
    bool is_aligned;  /* The buffers start at aligned addresses. */
    bool whole_runs;  /* The lane axis does not end inside a run. */
    bool scalar_tail; /* A map takes the lanes of a partial vector one at a time. */
    bool in_order;    /* One item takes each row from end to end, and the lanes are other rows. */

    bool compacts; /* The scan's STORE writes the positions of the true inputs. */
    struct {
        uint8_t buffer, dtype, lanes;
    } accesses[VCL_CL_MAX_WALKS];
    vcl_step steps[VCL_MAX_STEPS]; /* Last, since the key stops at `step_count`. */
} vcl_cl_form;

/* The passes over a row. Pass N folds the REDUCE steps that depend on N others in turn. */
typedef struct {
    int folding_passes;
    int store_pass; /* Makes the stores that are not per row: the last folding pass, or the next. */
    uint8_t depth[VCL_MAX_STEPS];      /* The folding passes that a step's value waits for. */
    uint8_t first_pass[VCL_MAX_STEPS]; /* The first that computes it at each point. */
    bool is_held[VCL_MAX_STEPS];
} vcl_cl_schedule;

/* A range that is cut into `count` spans, one for each work-group. */
typedef struct {
    int64_t size, span, count;
} vcl_cl_tiling;

typedef struct {
    const vcl_cl_device *device;
    const vcl_task *task;
    vcl_cl_form form;
    vcl_cl_schedule schedule;
    int axes[VCL_CL_MAX_AXES]; /* The task's axis for each of ours, or -1. */
    /* The two tiled axes, and the other reduced axes counted as one. */
    vcl_cl_tiling tilings[3];
    int64_t outer_rows; /* The size of the other kept axes together. */
} vcl_cl_plan;

/* The tunable numbers of one family of kernels. */
typedef struct {
    bool is_gpu_style;
    int width;  /* Lanes for four-byte elements; wider ones get fewer. */
    int items;  /* Vectors for each work-item. */
    int group;  /* Work-items in a group. */
    int tile;   /* The most of them along the fast axis, when there is another. */
    int spread; /* Groups for each compute unit, that few long rows are split to reach. */
} vcl_cl_style;

void vcl_cl_plan_make(const vcl_cl_device *device, const vcl_task *task, bool compacts,
                      vcl_cl_plan *plan);
/* Its parts. The schedule's depths come first, and what is held is chosen last. */
void vcl_cl_schedule_make(const vcl_task *task, vcl_cl_schedule *schedule);
void vcl_cl_schedule_hold(vcl_cl_plan *plan);
void vcl_cl_tiling_make(const vcl_cl_device *device, vcl_cl_style style, bool is_transposed,
                        vcl_cl_plan *plan);

/* Marks the steps that a pass works with at each point: those it computes, and the per-row and held
 * values that they use. */
void vcl_cl_schedule_steps(const vcl_cl_plan *plan, int pass, bool used[VCL_MAX_STEPS]);

int64_t vcl_cl_plan_size(const vcl_cl_plan *plan, int axis);
/* `walk` is an access, or the task's count of them for the position. */
int64_t vcl_cl_plan_stride(const vcl_cl_plan *plan, int walk, int axis);

static inline bool vcl_cl_form_has_rows(const vcl_cl_form *form) {
    return form->kind == VCL_TASK_REDUCE || form->kind == VCL_TASK_SCAN;
}

static inline int vcl_cl_form_group(const vcl_cl_form *form) {
    return form->threads[0] * form->threads[1] * form->stack;
}

/* The elements of a tiled axis that a group covers in one trip. */
static inline int vcl_cl_form_step(const vcl_cl_form *form, int axis) {
    return form->threads[axis] * (axis == 0 ? form->width : 1);
}

/* The elements that a group stages at a time. */
static inline int vcl_cl_form_staged_count(const vcl_cl_form *form) {
    return vcl_cl_form_group(form) * form->width * (form->held_trips ? form->held_trips : 1);
}

/* The lanes of a per-row value: one, unless each lane is a row of its own. */
static inline int vcl_cl_form_row_width(const vcl_cl_form *form) {
    return form->reduced == 0 ? 1 : form->width;
}

static inline vcl_dtype vcl_cl_form_index(const vcl_cl_form *form) {
    return form->is_wide ? VCL_INT64 : VCL_INT32;
}

static inline bool vcl_cl_step_folds(const vcl_step *step) {
    return step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_SCAN;
}

/* The type that a REDUCE or SCAN step accumulates in. */
static inline vcl_dtype vcl_cl_step_folded(const vcl_task *task, const vcl_step *step) {
    return task->steps[step->args[0]].dtype;
}

static inline bool vcl_cl_step_locates(const vcl_step *step) {
    return step->kind == VCL_STEP_REDUCE && vcl_reduction_gives_position(step->op);
}

/* Whether the task has a fold that must not be regrouped. */
bool vcl_cl_task_folds_in_order(const vcl_task *task);

/* Whether the task is a scatter in which the last write to an element has to win. */
static inline bool vcl_cl_task_orders_writes(const vcl_task *task) {
    return task->kind == VCL_TASK_SCATTER && !task->steps[task->step_count - 1].op;
}

/* The bytes of the widest value or position that a step accumulates, for each lane. */
int vcl_cl_plan_fold_bytes(const vcl_cl_plan *plan);
/* The groups that share each row. */
int64_t vcl_cl_plan_parts(const vcl_cl_plan *plan);
/* The partial results of one part: one for each item along the kept axes. */
int64_t vcl_cl_plan_slots(const vcl_cl_plan *plan);
