#include "engine/outputs.h"

#include "engine/hazards.h"
#include "graph/array.h"

/* What it costs to plan and start a task at all, in additions. */
static const double task_overhead = 20000;

static bool is_written(const vcl_writes *writes, const vcl_node *node) {
    for (int i = 0; i < writes->count; i++)
        if (writes->writes[i].node == node)
            return true;
    return false;
}

static void moving_axes(const vcl_task *task, const vcl_path *path, vcl_layout *layout) {
    layout->ndim = 0;
    layout->offset = path->offset;
    for (int axis = 0; axis < task->ndim; axis++)
        if (path->strides[axis])
            vcl_layout_append(layout, task->shape[axis], path->strides[axis]);
}

static bool can_store(const vcl_task *task, const vcl_fused *fused, const vcl_writes *writes) {
    vcl_axes still = vcl_path_still_axes(&fused->path, task);
    int room = writes->count + 1;
    if (task->kind > VCL_TASK_REDUCE || (still && still != task->reduced) ||
        room > VCL_MAX_OUTPUTS || task->buffer_count + room > VCL_MAX_BUFFERS ||
        task->access_count + room > VCL_MAX_ACCESSES || task->step_count + room > VCL_MAX_STEPS)
        return false;
    vcl_layout layout;
    moving_axes(task, &fused->path, &layout);
    return vcl_layout_size(&layout) == fused->node->size && vcl_layout_is_dense(&layout);
}

/* Nobody knows whether an array will be read again. So it is recomputed until that has cost more
 * than storing it would, unless storing it lets an older buffer go. */
static void keep_if_due(vcl_plan *plan, const vcl_task *task, const vcl_fused *fused,
                        vcl_writes *writes, bool may_store) {
    vcl_node *node = fused->node;
    double traffic = VCL_COST_PER_BYTE * vcl_dtype_size(node->dtype);
    bool is_due = node->recipe->wanted || fused->wasted > traffic;
    if ((is_due || fused->frees) && may_store && can_store(task, fused, writes)) {
        vcl_step store = {.kind = VCL_STEP_STORE, .dtype = node->dtype, .args = {fused->step}};
        writes->writes[writes->count++] = (vcl_write){node, store, fused->path};
    } else if (is_due) {
        vcl_node_list_add(&plan->needs, node);
    }
}

/* Notes what recomputing the node costs, to be added to its record if the plan runs. */
static void charge(vcl_plan *plan, const vcl_task *task, const vcl_fused *fused) {
    vcl_node *node = fused->node;
    double excess = fused->cost - VCL_COST_PER_BYTE * vcl_dtype_size(node->dtype);
    vcl_layout computed;
    moving_axes(task, &fused->path, &computed);
    double additions = (excess > 0 ? excess : 0) * (double)vcl_layout_size(&computed);
    int i = 0;
    while (i < plan->charge_count && plan->charges[i].node != node)
        i++;
    if (i == VCL_MAX_CHARGES)
        return;
    if (i == plan->charge_count)
        plan->charges[plan->charge_count++] = (vcl_charge){node, task_overhead};
    plan->charges[i].additions += additions;
}

static bool is_named(const vcl_node *node) {
    return node->owner || node->recipe->wanted;
}

/* Rehearses the settling of a node: `tally` counts the references that each other would lose. */
static void rehearse_drop(const vcl_node *node, const vcl_writes *writes, int64_t visit,
                          vcl_node **leaves, int *leaf_count) {
    for (int i = 0; i < node->recipe->operand_count; i++) {
        vcl_node *input = node->recipe->operands[i].node;
        if (!input)
            continue;
        input->tally = input->visit == visit ? input->tally + 1 : 1;
        input->visit = visit;
        if (input->tally < input->references - input->is_home)
            continue;
        if (!input->recipe && *leaf_count < VCL_MAX_BUFFERS)
            leaves[(*leaf_count)++] = input;
        else if (input->recipe && !is_written(writes, input))
            rehearse_drop(input, writes, visit, leaves, leaf_count);
    }
}

/* How many of the job's steps read `storage`; -1 if any reads other than where `write` goes. */
static int reads_in_step(const vcl_job *job, const vcl_storage *storage, const vcl_write *write) {
    const vcl_task *task = &job->task;
    int reads = 0;
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        int accesses = step->kind == VCL_STEP_PRODUCT ? 2 : vcl_step_has_access(step);
        for (int slot = step->slot; slot < step->slot + accesses; slot++) {
            const vcl_access *access = &task->accesses[slot];
            if (access->buffer < 0 || job->storages[access->buffer] != storage)
                continue;
            if (step->kind != VCL_STEP_LOAD || access->dtype != write->step.dtype ||
                access->offset != write->path.offset)
                return -1;
            for (int axis = 0; axis < task->ndim; axis++)
                if (task->shape[axis] > 1 && access->strides[axis] != write->path.strides[axis])
                    return -1;
            reads++;
        }
    }
    return reads;
}

typedef struct {
    int64_t visit;
    int count;
    vcl_node *leaves[VCL_MAX_BUFFERS];
} dying_buffers;

static bool is_free_for(const vcl_node *leaf, const vcl_node *node) {
    return leaf->storage->references == 1 && !leaf->storage->shares &&
           leaf->storage->bytes == vcl_node_bytes(node);
}

/* Writing over an input saves memory, and saves fetching the lines that are about to be written. */
static vcl_storage *find_donor(const vcl_job *job, const vcl_write *write,
                               const dying_buffers *dying) {
    const vcl_node *home = write->node->owner ? write->node->owner->home : NULL;
    if (home && home->references - 1 == (home->visit == dying->visit ? home->tally : 0) &&
        is_free_for(home, write->node) && reads_in_step(job, home->storage, write) >= 0)
        return home->storage;
    for (int i = 0; i < dying->count; i++) {
        const vcl_node *leaf = dying->leaves[i];
        if (!leaf->storage->release_owner && !leaf->is_home && is_free_for(leaf, write->node) &&
            reads_in_step(job, leaf->storage, write) > 0)
            return leaf->storage;
    }
    return NULL;
}

static vcl_status find_storage(vcl_plan *plan, const vcl_write *write, const dying_buffers *dying,
                               vcl_storage **storage) {
    for (int i = 0; i < plan->output_count; i++) {
        if (plan->outputs[i].node == write->node) {
            *storage = plan->outputs[i].storage;
            return VCL_OK;
        }
    }
    vcl_storage *donor = dying ? find_donor(plan->jobs, write, dying) : NULL;
    *storage = donor ? vcl_storage_retain(donor) : vcl_storage_new(vcl_node_bytes(write->node));
    if (!*storage)
        return VCL_MEMORY_ERROR;
    plan->outputs[plan->output_count++] = (vcl_output){vcl_node_retain(write->node), *storage};
    return VCL_OK;
}

vcl_status vcl_outputs_write(vcl_plan *plan, const vcl_fusion *fusion, vcl_writes *writes,
                             const vcl_destination *into, bool is_whole) {
    vcl_job *job = fusion->job;
    for (int i = 0; i < fusion->count; i++)
        if (is_named(fusion->fused[i].node) && !is_written(writes, fusion->fused[i].node))
            keep_if_due(plan, &job->task, &fusion->fused[i], writes, is_whole && !into);
    if (plan->needs.count > 0)
        return VCL_OK;
    for (int i = 0; i < fusion->count; i++)
        if (is_named(fusion->fused[i].node) && !is_written(writes, fusion->fused[i].node))
            charge(plan, &job->task, &fusion->fused[i]);

    dying_buffers dying;
    dying.visit = vcl_node_new_visit();
    dying.count = 0;
    bool may_donate =
        is_whole && !into && !vcl_task_is_protracted(&job->task, writes->writes[0].node->size);
    for (int i = 0; may_donate && i < writes->count; i++)
        rehearse_drop(writes->writes[i].node, writes, dying.visit, dying.leaves, &dying.count);

    for (int i = 0; i < writes->count; i++) {
        vcl_write *write = &writes->writes[i];
        vcl_storage *storage = into ? into->storage : NULL;
        if (!into)
            VCL_TRY(find_storage(plan, write, may_donate ? &dying : NULL, &storage));
        write->step.slot = vcl_job_access(job, storage, write->step.dtype, &write->path, true);
        vcl_job_step(job, write->step);
    }
    return VCL_OK;
}
