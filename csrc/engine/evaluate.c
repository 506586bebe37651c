#include "engine/evaluate.h"

#include <stdlib.h>

#include "backends/host/host.h"
#include "base/spares.h"
#include "device/pool.h"
#include "engine/hazards.h"
#include "engine/placement/commit.h"
#include "engine/placement/machine.h"
#include "engine/placement/place.h"
#include "engine/run.h"
#include "engine/runtime.h"

/* After so many single elements have been read from a device, the rest probably will be too. A
 * large array gets one more for each stretch that takes as long to download as an element does. */
enum { MOST_PEEKS = 16, BYTES_PER_PEEK = 256 << 10 };

/* Sends work that nobody asked a device to do back to the host, when the device fails at it.
 * `target` is what the next attempt will go by, or NULL if there is to be none. */
static vcl_status retreat(const vcl_plan *plan, vcl_target *target, vcl_status failure) {
    const vcl_device *device = plan->worker->device;
    if (plan->target.device || device->index == 0 || failure == VCL_RAISED || !target)
        return failure;
    target->device = vcl_host_device();
    if (failure != VCL_MEMORY_ERROR)
        vcl_machine_distrust(device->index);
    vcl_runtime_note_failure(device);
    return vcl_runtime_warn_of_failures();
}

/* Not inlined, so that the plan is off the stack before evaluation recurses into `needs`. */
__attribute__((noinline)) static vcl_status plan_and_run(vcl_node *const *roots, int count,
                                                         const vcl_destination *into,
                                                         vcl_plan_state *result,
                                                         vcl_node_list *needs) {
    vcl_plan plan;
    vcl_status status = vcl_plan_build(&plan, roots, count, into);
    if (status == VCL_OK && plan.state == VCL_PLAN_READY && !plan.worker)
        status = vcl_place(&plan);
    if (status == VCL_OK && plan.state == VCL_PLAN_READY) {
        bool done;
        status = vcl_run_plan(&plan, &done);
        if (status != VCL_OK)
            status = retreat(&plan, roots[0]->recipe ? &roots[0]->recipe->target : NULL, status);
        plan.state = done ? VCL_PLAN_READY : VCL_PLAN_BLOCKED;
    }
    *result = plan.state;
    vcl_plan_end(&plan);
    *needs = plan.needs;
    return status;
}

static int64_t serial_of(const vcl_node *node) {
    return node->recipe ? node->recipe->serial : 0;
}

static bool is_only_queued(const vcl_node *node) {
    const vcl_device *device = node->recipe ? node->recipe->target.device : NULL;
    return device && !device->shares_host_memory;
}

/* Work that is only queued goes before work that is waited for, so that the two overlap. */
static int newest_first(const void *a, const void *b) {
    const vcl_node *x = *(vcl_node *const *)a, *y = *(vcl_node *const *)b;
    if (is_only_queued(x) != is_only_queued(y))
        return is_only_queued(x) ? -1 : 1;
    return (serial_of(x) < serial_of(y)) - (serial_of(x) > serial_of(y));
}

/* The first node, and those of the next few that can share its pass. */
static int gather_roots(vcl_node *const *nodes, int count, vcl_node **roots) {
    int found = 1;
    roots[0] = nodes[0];
    for (int i = 1; i < count && i < 4 * VCL_MAX_OUTPUTS && found < VCL_MAX_OUTPUTS; i++)
        if (nodes[i]->recipe && nodes[i] != roots[found - 1] &&
            vcl_plan_can_join(nodes[0], nodes[i]))
            roots[found++] = nodes[i];
    return found;
}

static void mark_wanted(vcl_node *const *nodes, int count, bool wanted) {
    for (int i = 0; i < count; i++)
        if (nodes[i]->recipe)
            nodes[i]->recipe->wanted = wanted;
}

/* Plans the first node, which is pending, with those that can join it. Not inlined either. */
__attribute__((noinline)) static vcl_status attempt_first(vcl_node *const *nodes, int count,
                                                          vcl_node_list *needs) {
    vcl_node *roots[VCL_MAX_OUTPUTS];
    vcl_plan_state result;
    return plan_and_run(roots, gather_roots(nodes, count, roots), NULL, &result, needs);
}

/* Reorders the nodes, which the caller holds: newest first, because an older node may be stored on
 * the way to a newer one. This recurses once for each node of a chain, so its frame is kept small.
 */
static vcl_status evaluate_held(vcl_node **nodes, int count) {
    static vcl_spares spares;
    vcl_node_list *needs = vcl_spares_take(&spares, sizeof *needs);
    if (!needs)
        return VCL_MEMORY_ERROR;
    if (count > 1)
        qsort((void *)nodes, (size_t)count, sizeof(vcl_node *), newest_first);
    mark_wanted(nodes, count, true);
    vcl_status status = VCL_OK;
    for (int first = 0; first < count && status == VCL_OK;) {
        if (!nodes[first]->recipe) {
            first++;
            continue;
        }
        status = attempt_first(nodes + first, count - first, needs);
        if (status == VCL_OK && needs->count > 0)
            status = evaluate_held(needs->nodes, needs->count);
        vcl_node_list_clear(needs);
    }
    mark_wanted(nodes, count, false);
    vcl_spares_give(&spares, needs);
    return status;
}

vcl_status vcl_evaluate_into(vcl_node *node, const vcl_destination *into, vcl_plan_state *result) {
    vcl_node_list needs;
    vcl_status status = plan_and_run(&node, 1, into, result, &needs);
    if (status == VCL_OK && needs.count > 0)
        status = evaluate_held(needs.nodes, needs.count);
    vcl_node_list_clear(&needs);
    return status;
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

vcl_status vcl_evaluate_readers(vcl_node *node) {
    vcl_node_list readers;
    vcl_status status = VCL_OK;
    readers.count = 0;
    vcl_node_retain(node);
    do {
        vcl_node_list_clear(&readers);
        vcl_pending_find_readers(node, NULL, &readers);
        if (vcl_nodes_are_protracted(&readers, node->size) && vcl_orphans_spare(node))
            break;
        status = vcl_evaluate(readers.nodes, readers.count);
    } while (status == VCL_OK && readers.count > 0);
    vcl_node_list_clear(&readers);
    vcl_node_release(node);
    return status;
}

static void add_dense_access(vcl_job *job, const vcl_array *array, bool written) {
    vcl_path path = {.offset = array->layout.offset};
    int64_t stride = 1;
    for (int axis = job->task.ndim - 1; axis >= 0; stride *= job->task.shape[axis--])
        path.strides[axis] = stride;
    vcl_job_access(job, array->base->node->storage, array->dtype, &path, written);
}

vcl_status vcl_evaluate_whole(vcl_task_kind kind, const vcl_layout *shape, vcl_target target,
                              const vcl_array *from, const vcl_array *to, bool *ran) {
    vcl_status status = VCL_OK;
    for (*ran = false; status == VCL_OK && !*ran;) {
        if (from->base->node->recipe) {
            status = vcl_evaluate_node(from->base->node);
            continue;
        }
        vcl_plan plan;
        vcl_plan_begin(&plan, target);
        plan.jobs = vcl_job_new(kind);
        if (!plan.jobs)
            return VCL_MEMORY_ERROR;
        plan.jobs->task.ndim = shape->ndim;
        memcpy(plan.jobs->task.shape, shape->shape, (size_t)shape->ndim * sizeof(int64_t));
        add_dense_access(plan.jobs, from, false);
        add_dense_access(plan.jobs, to, true);
        status = vcl_place(&plan);
        if (status == VCL_OK && plan.worker) {
            status = vcl_run_plan(&plan, ran);
            status = status == VCL_OK ? status : retreat(&plan, &target, status);
        } else if (status == VCL_OK) {
            vcl_commit(&plan);
        }
        vcl_plan_end(&plan);
        if (!plan.worker)
            break;
    }
    return status;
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
                vcl_family_note_read(array->base->node->storage, size);
            break;
        }
        vcl_storage *storage = array->base->node->storage;
        if (!storage)
            VCL_TRY(vcl_evaluate_node(array->base->node));
        else if (!storage->has_writer && storage->valid && storage->bytes > size &&
                 storage->peeks++ < MOST_PEEKS + storage->bytes / BYTES_PER_PEEK)
            VCL_TRY(vcl_run_peek(storage, array->layout.offset * size, size, value, &done));
        else
            VCL_TRY(vcl_evaluate_on(array->base, vcl_host_device()));
    }
    return VCL_OK;
}
