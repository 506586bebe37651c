/* The planner stops at the first node that has to be evaluated, so each planned node is disguised
 * as a buffer on its device, with no bytes behind it, until the whole list has been made. */
#include "engine/explain.h"

#include <stdlib.h>

#include "backends/opencl/opencl.h"
#include "base/alloc.h"
#include "engine/placement/machine.h"

typedef struct disguise {
    struct disguise *next;
    vcl_node *node;
    vcl_recipe *recipe;
    int task_number;
} disguise;

typedef struct {
    vcl_explained **end;
    disguise *disguises;
    int task_count;
    bool has_rewritten; /* The planner has cut a reduction in two, which lasts. */
} explainer;

static vcl_status put_on(explainer *self, vcl_node *node, const vcl_device *device) {
    disguise *worn = vcl_alloc(sizeof *worn);
    vcl_storage *storage = worn ? vcl_storage_new(vcl_node_bytes(node)) : NULL;
    if (!storage) {
        free(worn);
        return VCL_MEMORY_ERROR;
    }
    storage->valid = vcl_storage_place(device);
    *worn = (disguise){self->disguises, vcl_node_retain(node), node->recipe, self->task_count};
    self->disguises = worn;
    node->recipe = NULL;
    node->storage = storage;
    return VCL_OK;
}

static void take_off(disguise *disguises) {
    for (disguise *worn = disguises; worn; worn = worn->next) {
        vcl_storage_release(worn->node->storage);
        worn->node->storage = NULL;
        worn->node->recipe = worn->recipe;
        worn->recipe->wanted = false;
    }
    for (disguise *worn = disguises, *next; worn; worn = next) {
        next = worn->next;
        vcl_node_release(worn->node);
        free(worn);
    }
}

static int origin_of(const explainer *self, const vcl_storage *storage) {
    for (const disguise *worn = self->disguises; worn; worn = worn->next)
        if (worn->node->storage == storage)
            return worn->task_number;
    return 0;
}

static vcl_status write_source(const vcl_plan *plan, vcl_explained *line) {
    vcl_worker *worker = plan->worker;
    for (int i = 1; i < line->device_count && !(worker && worker->describe); i++)
        worker = line->estimates[i].worker;
    const vcl_task *task = &line->task;
    return worker && worker->describe && worker->supports(worker, task)
               ? worker->describe(worker, task, &line->source)
               : VCL_OK;
}

static vcl_status add_line(explainer *self, vcl_plan *plan) {
    vcl_explained *line = *self->end = vcl_alloc_zeroed(sizeof *line);
    if (!line)
        return VCL_MEMORY_ERROR;
    self->end = &line->next;
    const vcl_job *largest = plan->jobs;
    for (const vcl_job *job = plan->jobs; job; job = job->next, line->regions++)
        largest = vcl_task_points(&job->task) > vcl_task_points(&largest->task) ? job : largest;
    line->task = largest->task;
    for (int i = 0; i < line->task.buffer_count; i++)
        line->origins[i] = origin_of(self, largest->storages[i]);
    self->task_count++;
    line->worker = plan->worker;
    line->reason = plan->quote.reason;
    line->wish = plan->target.device;
    if (plan->quote.is_weighed)
        line->wish = vcl_machine_device(
            line->reason == VCL_REASON_UNSUPPORTED ? plan->quote.books.home : plan->quote.wish);
    line->device_count = vcl_opencl_device_count() + 1;
    for (int device = 0; device < line->device_count; device++)
        VCL_TRY(vcl_place_estimate(plan, device, &line->estimates[device]));
    line->demand = plan->quote.demand;
    return write_source(plan, line);
}

static vcl_status explain_plan(explainer *self, vcl_plan *plan) {
    if (!plan->worker)
        VCL_TRY(vcl_place(plan));
    VCL_TRY(add_line(self, plan));
    for (int i = 0; i < plan->output_count; i++)
        VCL_TRY(put_on(self, plan->outputs[i].node, plan->worker->device));
    return VCL_OK;
}

static void mark_wanted(const vcl_node_list *list, bool wanted) {
    for (int i = 0; i < list->count; i++)
        if (list->nodes[i]->recipe)
            list->nodes[i]->recipe->wanted = wanted;
}

/* The newest pending node, and those that can share its pass, as evaluation would pick them. */
static int gather_roots(const vcl_node_list *list, vcl_node **roots) {
    roots[0] = NULL;
    for (int i = 0; i < list->count; i++)
        if (list->nodes[i]->recipe &&
            (!roots[0] || list->nodes[i]->recipe->serial > roots[0]->recipe->serial))
            roots[0] = list->nodes[i];
    int count = roots[0] != NULL;
    for (int i = 0; i < list->count && count > 0 && count < VCL_MAX_OUTPUTS; i++)
        if (list->nodes[i]->recipe && list->nodes[i] != roots[0] &&
            vcl_plan_can_join(roots[0], list->nodes[i]))
            roots[count++] = list->nodes[i];
    return count;
}

static vcl_status explain_list(explainer *self, const vcl_node_list *list) {
    vcl_status status = VCL_OK;
    vcl_node *roots[VCL_MAX_OUTPUTS];
    mark_wanted(list, true);
    for (int count; status == VCL_OK && (count = gather_roots(list, roots)) > 0;) {
        vcl_plan plan;
        status = vcl_plan_build(&plan, roots, count, NULL);
        if (status == VCL_OK && plan.state == VCL_PLAN_READY)
            status = explain_plan(self, &plan);
        self->has_rewritten |= plan.state == VCL_PLAN_BLOCKED && plan.needs.count == 0;
        vcl_plan_end(&plan);
        if (status == VCL_OK)
            status = explain_list(self, &plan.needs);
        vcl_node_list_clear(&plan.needs);
    }
    mark_wanted(list, false);
    return status;
}

/* Evaluation will start from the rewritten graph, so the list that counts does too. */
vcl_status vcl_explain(vcl_node *node, vcl_explained **tasks) {
    vcl_node_list list;
    list.count = 0;
    vcl_node_list_add(&list, node);
    vcl_status status = VCL_OK;
    *tasks = NULL;
    for (bool is_stale = true; is_stale && status == VCL_OK;) {
        vcl_explain_free(*tasks);
        *tasks = NULL;
        explainer self = {.end = tasks};
        status = explain_list(&self, &list);
        take_off(self.disguises);
        is_stale = self.has_rewritten;
    }
    vcl_node_list_clear(&list);
    return status;
}

void vcl_explain_free(vcl_explained *tasks) {
    for (vcl_explained *next; tasks; tasks = next) {
        next = tasks->next;
        vcl_text_free(&tasks->source);
        free(tasks);
    }
}
