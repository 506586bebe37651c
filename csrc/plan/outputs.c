#include "plan/outputs.h"

#include <math.h>

/* What it costs to plan and start a task at all, in additions. */
static const double task_overhead = 20000;

int vcl_snap_new_visit(void) {
    static unsigned last_visit;
    return (int)(++last_visit % INT32_MAX) + 1;
}

static bool is_written(const vcl_writes *writes, const vcl_snap *node) {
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

/* Leaves in each fused node's tally how many of its readers the region does not compute. */
static void count_other_readers(const vcl_fusion *fusion) {
    const vcl_fused *end = fusion->fused + fusion->count;
    int visit = vcl_snap_new_visit();
    for (const vcl_fused *fused = fusion->fused; fused < end; fused++)
        fused->node->tally = fused->node->references - fused->node->has_owner;
    for (const vcl_fused *fused = fusion->fused; fused < end; fused++) {
        const vcl_snap_recipe *recipe = fused->node->recipe;
        for (int i = 0; fused->node->visit != visit && i < recipe->operand_count; i++)
            if (recipe->operands[i].node)
                recipe->operands[i].node->tally--;
        fused->node->visit = visit;
    }
}

/* What storing or loading an element costs, in additions. */
static double traffic_of(const vcl_snap *node) {
    return VCL_COST_PER_BYTE * vcl_dtype_size(node->dtype);
}

/* Nobody knows whether an array will be read again, unless `is_awaited`. So it is recomputed until
 * that has cost more than storing it would, unless storing it lets an older buffer go. */
static void keep_if_due(const vcl_fusion *fusion, const vcl_fused *fused, vcl_writes *writes,
                        bool may_store, bool is_awaited) {
    const vcl_task *task = &fusion->region->task;
    vcl_snap *node = fused->node;
    double traffic = traffic_of(node);
    bool is_due = node->recipe->wanted || fused->wasted > traffic ||
                  (is_awaited && fused->cost > 2 * traffic);
    /* A gather cannot be written over its positions, so both would be held at once. */
    bool frees = fused->frees && node->recipe->kind != VCL_RECIPE_GATHER;
    if ((is_due || frees) && may_store && can_store(task, fused, writes)) {
        vcl_step store = {.kind = VCL_STEP_STORE, .dtype = node->dtype, .args = {fused->step}};
        writes->writes[writes->count++] = (vcl_write){node, store, fused->path};
    } else if (is_due) {
        vcl_needs_add(fusion->needs, node);
    }
}

/* Notes what recomputing the node costs, to be added to its record if the pass runs. */
static void charge(vcl_draft *draft, const vcl_task *task, const vcl_fused *fused) {
    vcl_snap *node = fused->node;
    double excess = fused->cost - traffic_of(node);
    vcl_layout computed;
    moving_axes(task, &fused->path, &computed);
    double additions = (excess > 0 ? excess : 0) * (double)vcl_layout_size(&computed);
    vcl_pass *pass = &draft->pass;
    int i = 0;
    while (i < pass->charge_count && draft->charged[i] != node)
        i++;
    if (i == VCL_MAX_CHARGES)
        return;
    if (i == pass->charge_count) {
        draft->charged[pass->charge_count++] = node;
        pass->charges[i].node = node->number;
        pass->charges[i].wasted = (float)(task_overhead / (double)node->size);
    }
    pass->charges[i].wasted += (float)(additions / (double)node->size);
}

static bool is_named(const vcl_snap *node) {
    return node->has_owner || node->recipe->wanted;
}

/* Rehearses the settling of a node: `tally` counts the references that each other would lose. */
static void rehearse_drop(const vcl_snap *node, const vcl_writes *writes, int visit,
                          vcl_snap **leaves, int *leaf_count) {
    for (int i = 0; i < node->recipe->operand_count; i++) {
        vcl_snap *input = node->recipe->operands[i].node;
        if (!input)
            continue;
        input->tally = input->visit == visit ? input->tally + 1 : 1;
        input->visit = visit;
        if (input->tally < input->references - input->is_lender)
            continue;
        if (!input->recipe && *leaf_count < VCL_MAX_BUFFERS)
            leaves[(*leaf_count)++] = input;
        else if (input->recipe && !is_written(writes, input))
            rehearse_drop(input, writes, visit, leaves, leaf_count);
    }
}

/* How many of the region's steps read the leaf's storage; -1 if any reads other than where `write`
 * goes. */
static int reads_in_step(const vcl_region *region, const vcl_snap *leaf, const vcl_write *write) {
    const vcl_task *task = &region->task;
    int reads = 0;
    for (int i = 0; i < task->step_count; i++) {
        const vcl_step *step = &task->steps[i];
        for (int slot = step->slot; slot < step->slot + vcl_step_accesses(step); slot++) {
            const vcl_access *access = &task->accesses[slot];
            if (access->buffer < 0 || region->holders[access->buffer] != leaf)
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
    int visit, count;
    vcl_snap *leaves[VCL_MAX_BUFFERS];
} dying_buffers;

static void rehearse(const vcl_writes *writes, dying_buffers *dying) {
    for (int i = 0; i < writes->count; i++)
        rehearse_drop(writes->writes[i].node, writes, dying->visit, dying->leaves, &dying->count);
}

/* No array stands for these, but other pending work would do them again. */
static void keep_shared_reductions(const vcl_fusion *fusion, vcl_writes *writes, bool may_store) {
    dying_buffers dying = {.visit = vcl_snap_new_visit()};
    rehearse(writes, &dying);
    for (const vcl_fused *fused = fusion->fused; fused < fusion->fused + fusion->count; fused++) {
        const vcl_snap *node = fused->node;
        bool dies = node->visit == dying.visit && node->tally == node->references;
        if (node->recipe->kind == VCL_RECIPE_REDUCE && isinf(fused->cost) && !dies &&
            vcl_snap_may_last(node) && !is_written(writes, node))
            keep_if_due(fusion, fused, writes, may_store, true);
    }
}

static bool is_free_for(const vcl_snap *leaf, const vcl_snap *node, const vcl_region *region) {
    for (int i = 0; i < region->task.buffer_count; i++)
        if (region->holders[i] == leaf && region->task.buffers[i].written)
            return false;
    return leaf->is_private && leaf->bytes == node->bytes;
}

/* Writing over an input saves memory, and saves fetching the lines that are about to be written. */
static vcl_snap *find_holder(const vcl_region *region, const vcl_write *write,
                             const dying_buffers *dying) {
    vcl_snap *lender = write->node->recipe->lender;
    if (lender && lender->references - 1 == (lender->visit == dying->visit ? lender->tally : 0) &&
        is_free_for(lender, write->node, region) && reads_in_step(region, lender, write) >= 0)
        return lender;
    for (int i = 0; i < dying->count; i++) {
        vcl_snap *leaf = dying->leaves[i];
        if (!leaf->is_foreign && !leaf->is_lender && is_free_for(leaf, write->node, region) &&
            reads_in_step(region, leaf, write) > 0)
            return leaf;
    }
    return write->node;
}

int vcl_draft_buffer(vcl_draft *draft, vcl_snap *holder) {
    vcl_pass *pass = &draft->pass;
    for (int i = 0; i < pass->buffer_count; i++)
        if (draft->holders[i] == holder)
            return i;
    draft->has_too_many_buffers |= pass->buffer_count == VCL_MAX_PASS_BUFFERS;
    if (draft->has_too_many_buffers)
        return 0;
    int i = pass->buffer_count++;
    draft->holders[i] = holder;
    pass->buffers[i].node = holder->number;
    pass->buffers[i].is_new = holder->recipe != NULL;
    pass->buffers[i].is_read = pass->buffers[i].is_written = false;
    return i;
}

void vcl_draft_add_output(vcl_draft *draft, vcl_snap *node, vcl_snap *holder) {
    vcl_pass *pass = &draft->pass;
    for (int i = 0; i < pass->output_count; i++)
        if (draft->outputs[i] == node)
            return;
    pass->outputs[pass->output_count].node = node->number;
    pass->outputs[pass->output_count].buffer = (uint16_t)vcl_draft_buffer(draft, holder);
    draft->outputs[pass->output_count++] = node;
}

void vcl_outputs_write(vcl_draft *draft, const vcl_fusion *fusion, vcl_writes *writes,
                       vcl_snap *into, bool is_whole) {
    vcl_region *region = fusion->region;
    const vcl_task *task = &region->task;
    count_other_readers(fusion);
    bool may_recur[VCL_MAX_STEPS];
    for (int i = 0; i < fusion->count; i++) {
        const vcl_fused *fused = &fusion->fused[i];
        vcl_snap *node = fused->node;
        may_recur[i] = is_named(node) || (node->tally > 0 && !isinf(fused->cost));
        if (may_recur[i] && !is_written(writes, node) &&
            (is_named(node) || fused->wasted > traffic_of(node)))
            keep_if_due(fusion, fused, writes, is_whole && !into, node->tally > 0);
    }
    if (fusion->needs->count == 0 && task->kind == VCL_TASK_REDUCE)
        keep_shared_reductions(fusion, writes, is_whole && !into);
    if (fusion->needs->count > 0)
        return;
    for (int i = 0; i < fusion->count; i++)
        if (may_recur[i] && !is_written(writes, fusion->fused[i].node))
            charge(draft, task, &fusion->fused[i]);

    dying_buffers dying;
    dying.visit = vcl_snap_new_visit();
    dying.count = 0;
    bool may_donate =
        is_whole && !into &&
        !vcl_is_long_work(task->shape, task->ndim, task->called, writes->writes[0].node->size);
    if (may_donate)
        rehearse(writes, &dying);

    for (vcl_write *write = writes->writes; write < writes->writes + writes->count; write++) {
        vcl_snap *holder = into         ? into
                           : may_donate ? find_holder(region, write, &dying)
                                        : write->node;
        if (!into)
            vcl_draft_add_output(draft, write->node, holder);
        write->step.slot = vcl_region_access(region, holder, write->step.dtype, &write->path, true);
        vcl_region_step(region, write->step);
    }
}
