#include "engine/hazards.h"

#include "ir/overlap.h"

/* Only such memory can be wrapped twice. Unlike any other's, its address is fixed already. */
static bool is_known_outside(const vcl_storage *storage) {
    return storage->release_owner || storage->shares > 0;
}

bool vcl_storages_meet(const vcl_storage *a, const vcl_storage *b, int64_t *a_origin,
                       int64_t *b_origin) {
    *a_origin = *b_origin = 0;
    if (a == b || !is_known_outside(a) || !is_known_outside(b))
        return a == b;
    *a_origin = (int64_t)(intptr_t)a->host;
    *b_origin = (int64_t)(intptr_t)b->host;
    return *a_origin < *b_origin + b->bytes && *b_origin < *a_origin + a->bytes;
}

static bool is_protracted(const int64_t *shape, int ndim, bool is_product, int64_t elements) {
    double points = 1;
    for (int axis = 0; axis < ndim; axis++)
        points *= (double)shape[axis];
    return points > (is_product ? 0x1p38 : 0x1p31) && points > 1024 * (double)elements;
}

bool vcl_task_is_protracted(const vcl_task *task, int64_t elements_written) {
    return is_protracted(task->shape, task->ndim, task->kind == VCL_TASK_MATMUL, elements_written);
}

static bool has_protracted_part(vcl_node *node, int64_t elements, int64_t visit) {
    if (!node || !node->recipe || node->visit == visit)
        return false;
    node->visit = visit;
    const vcl_recipe *recipe = node->recipe;
    bool found =
        is_protracted(recipe->shape, recipe->ndim, recipe->kind == VCL_RECIPE_MATMUL, elements);
    for (int i = 0; !found && i < recipe->operand_count; i++)
        found = has_protracted_part(recipe->operands[i].node, elements, visit);
    return found;
}

bool vcl_nodes_are_protracted(const vcl_node_list *nodes, int64_t elements_copied) {
    int64_t visit = vcl_node_new_visit();
    for (int i = 0; i < nodes->count; i++)
        if (has_protracted_part(nodes->nodes[i], elements_copied, visit))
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

bool vcl_job_has_hazard(const vcl_job *job, const vcl_destination *into) {
    const vcl_task *task = &job->task;
    if (into->storage->valid && vcl_task_is_protracted(task, vcl_layout_size(into->layout)))
        return true;
    const vcl_step *write = &task->steps[task->step_count - 1];
    vcl_footprint written = {.layout = into->layout, .item_size = vcl_dtype_size(write->dtype)};
    for (const vcl_step *step = task->steps; step < write; step++) {
        int accesses = step->kind == VCL_STEP_PRODUCT ? 2 : vcl_step_has_access(step);
        for (int i = 0; i < accesses; i++) {
            const vcl_access *access = &task->accesses[step->slot + i];
            int64_t origin;
            if (access->buffer < 0 || !vcl_storages_meet(job->storages[access->buffer],
                                                         into->storage, &origin, &written.origin))
                continue;
            if (write->kind == VCL_STEP_SCATTER || step->kind == VCL_STEP_GATHER ||
                step->kind == VCL_STEP_SEARCH)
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
