#include "engine/evaluate.h"

#include <stdlib.h>

#include "base/spares.h"
#include "choose/machine.h"
#include "choose/set_up.h"
#include "device/pool.h"
#include "engine/bind.h"
#include "engine/hazards.h"
#include "graph/cut.h"
#include "run/run.h"

/* After so many single elements have been read from a device, the rest probably will be too. A
 * large array gets one more for each stretch that takes as long to download as an element does. */
enum { MOST_PEEKS = 16, BYTES_PER_PEEK = 256 << 10 };

/* One plan, being run. */
typedef struct {
    const vcl_destination *into;
    vcl_progress progress; /* Of the latest pass. */
    uint64_t changes;      /* What vcl_graph_changes is, as long as the plan holds. */
    vcl_binding binding;
    vcl_choice choice;
    vcl_arguments arguments;
} evaluation;

/* Sends work that nobody asked a device to do back to the host, when the device fails at it. */
static vcl_status retreat(const evaluation *self, vcl_status failure) {
    const vcl_device *device = self->choice.worker->device;
    vcl_recipe *recipe = self->arguments.nodes[self->binding.pass->root]->recipe;
    if (self->binding.job.target.device || device->index == 0 || failure == VCL_RAISED || !recipe)
        return failure;
    recipe->target.device = vcl_registry_host();
    if (failure != VCL_MEMORY_ERROR)
        vcl_machine_distrust(device->index);
    vcl_machine_note_failure(device);
    return vcl_machine_warn_of_failures();
}

static void settle(void *context) {
    evaluation *self = context;
    const vcl_binding *binding = &self->binding;
    for (int i = 0; i < binding->pass->output_count; i++) {
        vcl_node *node = binding->outputs[i];
        if (!node->recipe)
            continue; /* Another thread was quicker. */
        vcl_node_settle(node, binding->job.uses[binding->pass->outputs[i].buffer].storage);
        self->changes++;
        vcl_base *base = node->owner;
        if (base && base->lender && base->lender->storage == node->storage) {
            vcl_base_set_lender(base, node);
            self->changes++;
        }
    }
}

static vcl_status run_pass(evaluation *self) {
    const vcl_pass *pass = self->binding.pass;
    vcl_job *job = &self->binding.job;
    VCL_TRY(vcl_choose(job, &self->choice));
    if (self->choice.waits)
        return vcl_set_up_now(self->choice.library);
    if (job->has_epilogue && !vcl_worker_takes(self->choice.worker, job)) {
        self->progress = VCL_SKIPPED;
        return VCL_OK;
    }
    if (pass->writes_destination && vcl_job_has_hazard(job, self->into)) {
        self->progress = VCL_OVERLAPS;
        return VCL_OK;
    }
    for (int i = 0; i < pass->charge_count; i++)
        self->arguments.nodes[pass->charges[i].node]->recipe->wasted += pass->charges[i].wasted;
    bool done;
    vcl_status status = vcl_run_job(job, &self->choice, settle, self, &done);
    if (!done)
        return status == VCL_OK ? status : retreat(self, status);
    self->progress = pass->writes_destination ? VCL_WRITTEN : VCL_SETTLED;
    VCL_TRY(status);
    VCL_TRY(vcl_binding_warn_of_faults(&self->binding));
    return vcl_machine_warn_of_failures();
}

/* It stops early if anybody else has changed the graph, or a pass has to be tried again. */
static vcl_status run_plan(evaluation *self, vcl_plan *plan) {
    self->changes = vcl_graph_changes;
    for (vcl_pass *pass = plan->first; pass < plan->end && self->changes == vcl_graph_changes;) {
        self->progress = VCL_PUT_OFF;
        vcl_status status = vcl_bind(plan, pass, &self->arguments, NULL, &self->binding);
        if (status == VCL_OK)
            status = run_pass(self);
        vcl_unbind(&self->binding);
        if (status != VCL_OK || (self->progress != VCL_SETTLED && self->progress != VCL_SKIPPED))
            return status;
        pass = vcl_pass_after(pass, self->progress == VCL_SETTLED);
    }
    return VCL_OK;
}

/* If `earlier` is given and the plan would take too much room, lists there what to do first. */
static vcl_status run_unless_cut(vcl_node *const *roots, int count, const vcl_destination *into,
                                 vcl_node_list *earlier, vcl_progress *progress) {
    static vcl_spares spares;
    evaluation *self = vcl_spares_take(&spares, sizeof *self);
    if (!self)
        return VCL_MEMORY_ERROR;
    self->into = into;
    self->progress = VCL_PUT_OFF;
    vcl_snapshot *snapshot;
    vcl_plan *plan = NULL;
    vcl_status status = vcl_capture(roots, count, into, &snapshot, &self->arguments);
    if (status == VCL_OK)
        status = vcl_plan_get(snapshot, &plan);
    if (status == VCL_OK) {
        if (earlier)
            vcl_cut_find(roots, count, plan->held_bytes, earlier);
        if (earlier && vcl_nodes_are_long(earlier, roots[0]->size))
            vcl_node_list_clear(earlier);
        if (!earlier || earlier->count == 0) {
            plan->held_bytes = 0; /* A repeated step need not search again. */
            status = run_plan(self, plan);
        }
        vcl_plan_release(plan);
    }
    *progress = self->progress;
    vcl_spares_give(&spares, self);
    return status;
}

/* The earlier work may be more than the roots need, so its failure is none of theirs. */
static vcl_status plan_and_run(vcl_node *const *roots, int count, const vcl_destination *into,
                               vcl_progress *progress) {
    vcl_node_list earlier;
    earlier.count = 0;
    VCL_TRY(run_unless_cut(roots, count, into, &earlier, progress));
    if (earlier.count == 0)
        return VCL_OK;
    vcl_status status = vcl_evaluate(earlier.nodes, earlier.count);
    vcl_node_list_clear(&earlier);
    return status == VCL_OK || status == VCL_RAISED
               ? status
               : run_unless_cut(roots, count, into, NULL, progress);
}

static int64_t serial_of(const vcl_node *node) {
    return node->recipe ? node->recipe->serial : 0;
}

/* So that a snapshot's key does not depend on the order of the caller's list. */
static int newest_first(const void *a, const void *b) {
    const vcl_node *x = *(vcl_node *const *)a, *y = *(vcl_node *const *)b;
    return (serial_of(x) < serial_of(y)) - (serial_of(x) > serial_of(y));
}

static void mark_wanted(vcl_node *const *nodes, int count, bool wanted) {
    for (int i = 0; i < count; i++)
        if (nodes[i]->recipe)
            nodes[i]->recipe->wanted = wanted;
}

/* Reorders the nodes, which the caller holds. */
static vcl_status evaluate_held(vcl_node **nodes, int count) {
    if (count > 1)
        qsort((void *)nodes, (size_t)count, sizeof(vcl_node *), newest_first);
    mark_wanted(nodes, count, true);
    vcl_status status = VCL_OK;
    for (int first = 0; first < count && status == VCL_OK;) {
        if (nodes[first]->recipe)
            status = plan_and_run(nodes + first, count - first, NULL, &(vcl_progress){0});
        else
            first++;
    }
    mark_wanted(nodes, count, false);
    return status;
}

vcl_status vcl_evaluate_into(vcl_node *node, const vcl_destination *into, vcl_progress *progress) {
    return plan_and_run(&node, 1, into, progress);
}

vcl_status vcl_evaluate(vcl_node *const *nodes, int count) {
    vcl_node *few[VCL_MAX_LISTED_NODES], **held = few;
    if (count > VCL_MAX_LISTED_NODES)
        held = vcl_alloc((size_t)count * sizeof(vcl_node *));
    if (!held)
        return VCL_MEMORY_ERROR;
    int pending = 0;
    for (int i = 0; i < count; i++)
        if (nodes[i]->recipe)
            held[pending++] = vcl_node_retain(nodes[i]);
    vcl_status status = pending > 0 ? evaluate_held(held, pending) : VCL_OK;
    while (pending > 0)
        vcl_node_release(held[--pending]);
    if (held != few)
        free(held);
    return status;
}

vcl_status vcl_evaluate_node(vcl_node *node) {
    if (!node->recipe)
        return VCL_OK;
    vcl_node_list group;
    group.count = 0;
    vcl_node_list_add(&group, node);
    vcl_pending_find_siblings(node, &group);
    vcl_status status = vcl_evaluate(group.nodes, group.count);
    vcl_node_list_clear(&group);
    return status;
}

void vcl_evaluate_if_zeros(vcl_node *node) {
    const vcl_recipe *recipe = node->recipe;
    if (!recipe || recipe->kind != VCL_RECIPE_COPY || recipe->operands[0].node ||
        (recipe->target.device && recipe->target.device->index != 0) ||
        memcmp(&recipe->operands[0].value, &(vcl_scalar){.c128 = {0, 0}},
               (size_t)vcl_dtype_size(recipe->operands[0].dtype)) != 0)
        return;
    vcl_storage *storage = vcl_storage_new(vcl_node_bytes(node));
    if (!storage)
        return;
    storage->host = vcl_pool_take_untouched(storage->bytes);
    if (storage->host) {
        storage->valid = VCL_ON_HOST;
        vcl_node_settle(node, storage);
    }
    vcl_storage_release(storage);
}

/* Evaluates all that reads an orphan, unless that is long and the orphan can be spared. */
static vcl_status evaluate_readers(vcl_node *node) {
    vcl_node_list readers;
    vcl_status status = VCL_OK;
    readers.count = 0;
    vcl_node_retain(node);
    do {
        vcl_node_list_clear(&readers);
        vcl_pending_find_readers(node, NULL, &readers);
        if (vcl_nodes_are_long(&readers, node->size) && vcl_orphans_spare(node))
            break;
        status = vcl_evaluate(readers.nodes, readers.count);
    } while (status == VCL_OK && readers.count > 0);
    vcl_node_list_clear(&readers);
    vcl_node_release(node);
    return status;
}

/* A reader that fails is no fault of the operation at hand; it stays pending. */
vcl_status vcl_evaluate_excess(bool makes_way) {
    for (vcl_node *orphan; (orphan = vcl_orphans_take_excess(makes_way));)
        if (evaluate_readers(orphan) == VCL_RAISED)
            return VCL_RAISED;
    return VCL_OK;
}

vcl_status vcl_evaluate_on(vcl_base *base, vcl_device *device) {
    for (bool done = false; !done;) {
        if (base->node->recipe)
            VCL_TRY(vcl_evaluate_node(base->node));
        else
            VCL_TRY(vcl_run_transfer(base->node->storage, device, &done));
    }
    return VCL_OK;
}

vcl_status vcl_evaluate_element(const vcl_array *array, vcl_scalar *value) {
    int size = vcl_dtype_size(array->dtype);
    for (bool done = false; !done;) {
        const char *data = vcl_array_readable(array);
        if (data) {
            memcpy(value, data, (size_t)size);
            if (array->base)
                vcl_residency_note_read(array->base->node->storage, size);
            break;
        }
        vcl_storage *storage = array->base->node->storage;
        if (!storage)
            VCL_TRY(vcl_evaluate_node(array->base->node));
        else if (!storage->has_writer && storage->valid && storage->bytes > size &&
                 storage->peeks++ < MOST_PEEKS + storage->bytes / BYTES_PER_PEEK)
            VCL_TRY(vcl_run_peek(storage, array->layout.offset * size, size, value, &done));
        else
            VCL_TRY(vcl_evaluate_on(array->base, vcl_registry_host()));
    }
    return VCL_OK;
}
