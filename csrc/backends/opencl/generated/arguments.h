/* A generated kernel's sizes, strides and scalars travel as one struct, `p`, which is a single call
 * to the driver. One routine both declares it and fills it, so the two cannot disagree. */
#pragma once

#include "backends/opencl/generated/plan.h"

/* What differs between the launches of one task. */
typedef struct {
    /* In a task with rows, passes before `first` are taken from partial results, and pass `last`
     * leaves its own; if there is no such pass, the rows are finished. A scatter has stages. */
    int first, last;
    bool joins_only; /* One group for each tile of rows, rather than for each part. */
} vcl_cl_stage;

/* The struct is no larger than this. */
static inline int64_t vcl_cl_arguments_bound(const vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    return 8 * ((task->access_count + 2) * (plan->form.axis_count + 1) + 12) +
           24 * task->step_count;
}

/* The stages of a scatter whose order matters. */
enum { VCL_CL_SCATTER_CLEAR, VCL_CL_SCATTER_CLAIM, VCL_CL_SCATTER_WRITE };

void vcl_cl_arguments_declare(const vcl_cl_plan *plan, vcl_text *out);
/* Returns the bytes used. */
size_t vcl_cl_arguments_fill(const vcl_cl_plan *plan, vcl_cl_stage stage, char *bytes);
/* Whether the device takes the struct by value, beside the buffers. */
bool vcl_cl_arguments_fit(const vcl_cl_device *device, const vcl_cl_plan *plan);

/* Whether the kernel takes a buffer of scratch space after the task's own. */
static inline bool vcl_cl_plan_has_scratch(const vcl_cl_plan *plan) {
    return vcl_cl_form_has_rows(&plan->form) || vcl_cl_task_orders_writes(plan->task);
}
