#include "engine/hazards.h"

#include "ir/kind.h"
#include "ir/overlap.h"

static bool has_long_part(vcl_node *node, int64_t elements, int64_t visit) {
    if (!node || !node->recipe || node->visit == visit)
        return false;
    node->visit = visit;
    const vcl_recipe *recipe = node->recipe;
    bool found = vcl_is_long_work(recipe->shape, recipe->ndim, recipe->called, elements);
    for (int i = 0; !found && i < recipe->operand_count; i++)
        found = has_long_part(recipe->operands[i].node, elements, visit);
    return found;
}

bool vcl_nodes_are_long(const vcl_node_list *nodes, int64_t elements_copied) {
    int64_t visit = vcl_node_new_visit();
    for (int i = 0; i < nodes->count; i++)
        if (has_long_part(nodes->nodes[i], elements_copied, visit))
            return true;
    return false;
}

static bool access_meets(const vcl_task *task, const vcl_access *access, int64_t origin,
                         vcl_footprint written) {
    vcl_layout layout;
    layout.ndim = 0;
    layout.offset = access->offset;
    for (int axis = 0; axis < task->ndim; axis++)
        vcl_layout_append(&layout, task->shape[axis], access->strides[axis]);
    return vcl_may_overlap((vcl_footprint){&layout, origin, vcl_dtype_size(access->dtype)},
                           written);
}

static bool has_hazard(const vcl_job_task *bound, const vcl_destination *into) {
    const vcl_task *task = &bound->task;
    const vcl_storage *storage = into->node->storage;
    if (storage->valid &&
        vcl_is_long_work(task->shape, task->ndim, task->called, vcl_layout_size(into->layout)))
        return true;
    if (task->step_count == 0) /* Such a call is only ever written to new memory. */
        return false;
    const vcl_step *write = &task->steps[task->step_count - 1];
    vcl_footprint written = {.layout = into->layout, .item_size = vcl_dtype_size(write->dtype)};
    for (const vcl_step *step = task->steps; step < write; step++) {
        for (int i = 0; i < vcl_step_accesses(step); i++) {
            const vcl_access *access = &task->accesses[step->slot + i];
            int64_t origin;
            if (access->buffer < 0 || !vcl_storages_meet(bound->storages[access->buffer], storage,
                                                         &origin, &written.origin))
                continue;
            if (vcl_step_is_indexed(write) || vcl_step_is_indexed(step))
                return true;
            bool is_same = step->kind == VCL_STEP_LOAD &&
                           vcl_access_equal(access, &task->accesses[write->slot], task->ndim) &&
                           !vcl_may_repeat(into->layout);
            if (!is_same && access_meets(task, access, origin, written))
                return true;
        }
    }
    return false;
}

bool vcl_job_has_hazard(const vcl_job *job, const vcl_destination *into) {
    for (const vcl_job_task *each = job->tasks; each; each = each->next)
        if (has_hazard(each, into))
            return true;
    return false;
}
