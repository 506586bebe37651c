#include "engine/explain.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "choose/machine.h"
#include "engine/bind.h"

/* For each node that a pass would settle: a storage with no bytes behind it, and the task's number.
 */
typedef struct {
    vcl_arguments arguments;
    vcl_storage *stand_ins[VCL_MAX_SNAPSHOT_NODES];
    int makers[VCL_MAX_SNAPSHOT_NODES];
    vcl_explained **end;
    int task_count;
} explainer;

static vcl_status write_source(vcl_explained *line) {
    vcl_worker *worker = line->worker;
    for (int i = 1; i < line->device_count && !(worker && worker->describe); i++)
        worker = line->estimates[i].worker;
    const vcl_task *task = &line->task;
    return worker && worker->describe && worker->supports(worker, task)
               ? worker->describe(worker, task, &line->source)
               : VCL_OK;
}

static vcl_status add_line(explainer *self, const vcl_binding *binding, const vcl_choice *choice) {
    vcl_explained *line = *self->end = vcl_alloc_zeroed(sizeof *line);
    if (!line)
        return VCL_MEMORY_ERROR;
    self->end = &line->next;
    self->task_count++;
    const vcl_job *job = &binding->job;
    const vcl_job_task *largest = vcl_job_largest_task(job);
    line->task = largest->task;
    for (int i = 0; i < line->task.buffer_count; i++)
        for (int use = 0; use < job->use_count; use++)
            if (job->uses[use].storage == largest->storages[i])
                line->origins[i] = self->makers[binding->pass->buffers[use].node];
    line->worker = choice->worker;
    line->reason = choice->reason;
    line->device_count = vcl_registry_device_count();
    for (int device = 0; device < line->device_count; device++)
        line->estimates[device] = vcl_choose_estimate(job, device);
    const vcl_worker *wanted = choice->ways.count > 0 ? choice->ways.ways[choice->wanted].id : NULL;
    line->wish = wanted && choice->reason == VCL_REASON_NOT_READY
                     ? wanted->device
                     : vcl_machine_device(choice->wish);
    line->demand = *vcl_demand_of(job);
    return write_source(line);
}

static vcl_status pretend_to_settle(explainer *self, const vcl_pass *pass,
                                    const vcl_device *device) {
    for (int i = 0; i < pass->output_count; i++) {
        int number = pass->outputs[i].node;
        self->stand_ins[number] = vcl_storage_new(vcl_node_bytes(self->arguments.nodes[number]));
        if (!self->stand_ins[number])
            return VCL_MEMORY_ERROR;
        self->stand_ins[number]->valid = vcl_storage_place(device);
        self->makers[number] = self->task_count;
    }
    return VCL_OK;
}

static vcl_status explain_plan(explainer *self, vcl_plan *plan) {
    vcl_status status = VCL_OK;
    for (vcl_pass *pass = plan->first; pass < plan->end && status == VCL_OK;) {
        vcl_binding binding;
        vcl_choice choice;
        status = vcl_bind(plan, pass, &self->arguments, self->stand_ins, &binding);
        if (status == VCL_OK)
            status = vcl_choose(&binding.job, &choice);
        bool runs = status == VCL_OK && vcl_worker_takes(choice.worker, &binding.job);
        if (runs)
            status = add_line(self, &binding, &choice);
        if (runs && status == VCL_OK)
            status = pretend_to_settle(self, pass, choice.worker->device);
        vcl_unbind(&binding);
        pass = vcl_pass_after(pass, runs);
    }
    return status;
}

vcl_status vcl_explain(vcl_node *node, vcl_explained **tasks) {
    *tasks = NULL;
    explainer *self = node->recipe ? vcl_alloc_zeroed(sizeof *self) : NULL;
    if (!self)
        return node->recipe ? VCL_MEMORY_ERROR : VCL_OK;
    self->end = tasks;
    vcl_snapshot *snapshot;
    vcl_plan *plan = NULL;
    vcl_status status = vcl_capture(&node, 1, NULL, &snapshot, &self->arguments);
    if (status == VCL_OK)
        status = vcl_plan_get(snapshot, &plan);
    if (status == VCL_OK) {
        status = explain_plan(self, plan);
        vcl_plan_release(plan);
    }
    for (int i = 0; i < self->arguments.node_count; i++)
        if (self->stand_ins[i])
            vcl_storage_release(self->stand_ins[i]);
    free(self);
    return status;
}

void vcl_explain_free(vcl_explained *tasks) {
    for (vcl_explained *next; tasks; tasks = next) {
        next = tasks->next;
        vcl_text_free(&tasks->source);
        free(tasks);
    }
}
