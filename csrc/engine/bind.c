#include "engine/bind.h"

#include <string.h>

#include "base/numeric.h"
#include "base/spares.h"
#include "device/hooks.h"

typedef struct {
    vcl_job_task base;
    vcl_packed_task *packed;
    vcl_executable *executable;
    vcl_task_links links;
    vcl_fault_log watch;
} bound_task;

static vcl_spares spares;

static void begin_watch(bound_task *bound) {
    vcl_fault_log *watch = bound->base.task.watch = &bound->watch;
    size_t count = (size_t)bound->base.task.step_count;
    memcpy(watch->wanted, bound->links.faults, count);
    memset((void *)watch->found, 0, count);
    memset((void *)watch->suspected, 0, count);
    memset((void *)watch->searches, 0, count);
    atomic_init(&watch->count, 0);
}

static void bind_task(const vcl_binding *binding, vcl_packed_task *packed, bound_task *bound) {
    vcl_task *task = &bound->base.task;
    vcl_task_unpack(packed, task, &bound->links);
    for (int i = 0; i < task->buffer_count; i++)
        bound->base.storages[i] = binding->job.uses[bound->links.buffers[i]].storage;
    for (int i = 0; i < task->scalar_count; i++)
        task->scalars[i] = binding->arguments->constants[bound->links.constants[i]];
    if (bound->links.is_watched)
        begin_watch(bound);
    bound->packed = packed;
    bound->executable = packed->executable;
    task->executable = binding->plan->is_kept ? &bound->executable : NULL;
}

static vcl_status bind_buffers(vcl_binding *binding, vcl_storage *const *stand_ins) {
    const vcl_pass *pass = binding->pass;
    vcl_job *job = &binding->job;
    for (int i = 0; i < pass->buffer_count; i++) {
        int number = pass->buffers[i].node;
        const vcl_node *node = binding->arguments->nodes[number];
        bool is_new = pass->buffers[i].is_new;
        vcl_storage *storage = is_new          ? vcl_storage_new(vcl_node_bytes(node))
                               : node->storage ? node->storage
                                               : stand_ins[number];
        if (!storage)
            return VCL_MEMORY_ERROR;
        job->uses[job->use_count++] =
            (vcl_use){storage, pass->buffers[i].is_read, pass->buffers[i].is_written,
                      .is_needed = pass->buffers[i].is_read || pass->writes_destination};
    }
    return VCL_OK;
}

vcl_status vcl_bind(vcl_plan *plan, vcl_pass *pass, const vcl_arguments *arguments,
                    vcl_storage *const *stand_ins, vcl_binding *binding) {
    vcl_job *job = &binding->job;
    vcl_job_begin(
        job, NULL,
        (vcl_target){pass->target.device, pass->target.worker, .threads = pass->target.threads});
    if (pass->line_node >= 0)
        job->target.origin = arguments->origins[pass->line_node];
    job->demand = &pass->demand;
    job->keeps_order = pass->keeps_order;
    job->has_epilogue = pass->alternative_count > 0;
    binding->plan = plan;
    binding->pass = pass;
    binding->arguments = arguments;
    for (int i = 0; i < pass->output_count; i++)
        binding->outputs[i] = vcl_node_retain(arguments->nodes[pass->outputs[i].node]);
    VCL_TRY(bind_buffers(binding, stand_ins));

    vcl_job_task **end = &job->tasks;
    vcl_packed_task *packed = vcl_pass_first_task(pass);
    for (int i = 0; i < pass->region_count; i++, packed = vcl_packed_next(packed)) {
        bound_task *bound = vcl_spares_take(&spares, sizeof *bound);
        if (!bound)
            return VCL_MEMORY_ERROR;
        bind_task(binding, packed, bound);
        /* A device then has work to do while the thin regions are being launched. */
        vcl_job_task **link = i == pass->largest_region && !pass->keeps_order ? &job->tasks : end;
        bound->base.next = *link;
        *link = &bound->base;
        end = link == end ? &bound->base.next : end;
    }
    /* Naming a worker names its device. */
    const vcl_worker *named = job->target.worker;
    if (!job->target.device && named && job->tasks && named->kind == job->tasks->task.called)
        job->target.device = named->device;
    return VCL_OK;
}

void vcl_unbind(vcl_binding *binding) {
    const vcl_pass *pass = binding->pass;
    for (vcl_job_task *each = binding->job.tasks, *next; each; each = next) {
        next = each->next;
        bound_task *bound = (bound_task *)each;
        if (bound->executable)
            vcl_plan_keep_executable(binding->plan, bound->packed, bound->executable);
        vcl_spares_give(&spares, bound);
    }
    for (int i = 0; i < binding->job.use_count; i++)
        if (pass->buffers[i].is_new)
            vcl_storage_release(binding->job.uses[i].storage);
    for (int i = 0; i < pass->output_count; i++)
        vcl_node_release(binding->outputs[i]);
}

static const vcl_origin *origin_of(const vcl_binding *binding, const bound_task *bound,
                                   const vcl_witness *witness) {
    return &binding->arguments->origins[bound->links.origins[witness->step]];
}

/* Threads find them in any order, and the user hears of them in the program's. */
static vcl_status warn_of_faults(const vcl_binding *binding, const bound_task *bound) {
    const vcl_witness *witnesses = bound->watch.witnesses;
    int count = (int)vcl_min(bound->watch.count, VCL_MAX_WITNESSES);
    for (uint64_t done = 0; count > 0;) {
        const vcl_witness *next = NULL;
        uint64_t earliest = UINT64_MAX;
        for (const vcl_witness *each = witnesses; each < witnesses + count; each++) {
            uint64_t place = (uint64_t)origin_of(binding, bound, each)->operation << 24 |
                             (unsigned)each->step << 8 | each->fault;
            if (place > done && place < earliest) {
                earliest = place;
                next = each;
            }
        }
        if (!next)
            break;
        VCL_TRY(vcl_hooks.warn_of_fault(origin_of(binding, bound, next), next));
        done = earliest;
    }
    return VCL_OK;
}

vcl_status vcl_binding_warn_of_faults(const vcl_binding *binding) {
    for (const vcl_job_task *each = binding->job.tasks; each; each = each->next)
        if (each->task.watch)
            VCL_TRY(warn_of_faults(binding, (const bound_task *)each));
    return VCL_OK;
}
