/* Sorts the steps of a task with rows into passes, and chooses the values to hold between them. */
#include <string.h>

#include "backends/opencl/generated/plan.h"
#include "base/numeric.h"

enum { NEVER = UINT8_MAX };

static bool is_per_row(const vcl_task *task, const vcl_step *step) {
    return task->kind == VCL_TASK_REDUCE && step->per_row;
}

void vcl_cl_schedule_make(const vcl_task *task, vcl_cl_schedule *schedule) {
    int64_t folding_passes = 0, store_pass = 0;
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        int64_t depth = 0;
        for (int arg = 0; arg < vcl_step_arity(step); arg++)
            depth = vcl_max(depth, schedule->depth[step->args[arg]]);
        depth += vcl_cl_step_folds(step);
        schedule->depth[i] = (uint8_t)depth;
        schedule->is_held[i] = false;
        folding_passes = vcl_max(folding_passes, depth);
        if (step->kind == VCL_STEP_STORE && !is_per_row(task, step))
            store_pass = vcl_max(store_pass, depth);
    }
    schedule->folding_passes = (int)folding_passes;
    /* No earlier, since a store may overwrite what a later pass would load. */
    schedule->store_pass = (int)vcl_max(store_pass, folding_passes - 1);
}

void vcl_cl_schedule_steps(const vcl_cl_plan *plan, int pass, bool used[VCL_MAX_STEPS]) {
    const vcl_task *task = plan->task;
    const vcl_cl_schedule *schedule = &plan->schedule;
    memset(used, 0, VCL_MAX_STEPS);
    for (int i = task->step_count - 1; i >= 0; i--) {
        const vcl_step *step = &task->steps[i];
        if (vcl_cl_step_folds(step) && schedule->depth[i] == pass + 1)
            used[step->args[0]] = true;
        if (is_per_row(task, step))
            continue;
        if (step->kind == VCL_STEP_STORE)
            used[i] = pass == schedule->store_pass;
        if (used[i] && !(schedule->is_held[i] && schedule->first_pass[i] < pass))
            for (int arg = 0; arg < vcl_step_arity(step); arg++)
                used[step->args[arg]] = true;
    }
}

/* A CPU's cache gives a loaded element back as quickly as its stack would. */
static bool is_worth_holding(const vcl_cl_plan *plan, const vcl_step *step) {
    return !is_per_row(plan->task, step) && step->kind != VCL_STEP_INDEX &&
           (plan->form.is_gpu_style || step->kind != VCL_STEP_LOAD);
}

void vcl_cl_schedule_hold(vcl_cl_plan *plan) {
    const vcl_task *task = plan->task;
    vcl_cl_schedule *schedule = &plan->schedule;
    bool is_reused[VCL_MAX_STEPS] = {false}, used[VCL_MAX_STEPS];
    memset(schedule->first_pass, NEVER, sizeof schedule->first_pass);
    /* With everything held, a pass stops at the first earlier values that it meets. */
    for (int i = 0; i < task->step_count; i++)
        schedule->is_held[i] = is_worth_holding(plan, &task->steps[i]);
    for (int pass = 0; pass <= schedule->store_pass; pass++) {
        vcl_cl_schedule_steps(plan, pass, used);
        for (int i = 0; i < task->step_count; i++) {
            is_reused[i] |= used[i] && schedule->first_pass[i] < pass;
            if (used[i] && schedule->first_pass[i] == NEVER)
                schedule->first_pass[i] = (uint8_t)pass;
        }
    }
    for (int i = 0; i < task->step_count; i++)
        schedule->is_held[i] &= is_reused[i];
}
