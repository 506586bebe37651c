#include "engine/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "device/hooks.h"
#include "device/kernel_in_place.h"
#include "engine/evaluate.h"
#include "engine/write.h"
#include "ir/kind.h"
#include "run/run.h"

/* A device that computes in host memory has to be waited for after every call. Arrays up to a
 * size can be given buffers there as on a GPU instead, so that calls queue. */
enum { MOST_QUEUED_BYTES = 32 << 20, ALWAYS_QUEUED_BYTES = 256 << 10, LEAST_CALLS = 16 };
/* From this size, a pending argument is computed where the kernel runs rather than sent there. */
enum { LEAST_DRAWN_BYTES = 8 << 20 };

/* It is never recorded, as it may have any effect. Its task's tables could not hold all its
 * arguments, so it has only one axis, which counts their bytes. */
static const vcl_kind kernel_kind = {"kernel", .is_opaque = true};

typedef struct {
    vcl_worker worker;
    vcl_kernel *kernel;
    vcl_call *call;
    const vcl_array *const *arrays;
    bool is_forced;

    /* Of the present attempt. */
    vcl_storage *storages[VCL_MAX_PARAMETERS];
    vcl_job job;
    vcl_job_task task;
} attempt;

static bool is_written(const attempt *self, int index) {
    return self->arrays[index] && self->kernel->parameters[index].is_written;
}

static vcl_node *draw_to(vcl_device *device, vcl_node *node) {
    vcl_recipe *recipe = node->recipe;
    /* What a reduction reads may be far larger than its result. */
    if (!device->shares_host_memory && !recipe->target.device && !recipe->folds &&
        vcl_node_bytes(node) >= LEAST_DRAWN_BYTES && device->has_float64)
        recipe->target.device = device;
    return node;
}

/* Evaluates something that has to precede the call, or sets `is_clear` if there is nothing. */
static vcl_status clear_the_way(const attempt *self, bool *is_clear) {
    vcl_node *pending[VCL_MAX_PARAMETERS];
    int count = 0;
    *is_clear = false;
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (self->arrays[i] && self->arrays[i]->base->node->recipe)
            pending[count++] = draw_to(self->kernel->device, self->arrays[i]->base->node);
    if (count > 0)
        return vcl_evaluate(pending, count);
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        const vcl_array *array = self->arrays[i];
        if (!is_written(self, i) || !array->base->node->readers)
            continue;
        vcl_footprint written = {&array->layout, 0, vcl_dtype_size(array->dtype)};
        if (vcl_pending_has_readers(array->base->node, &written))
            return vcl_write_serve_readers(array->base->node, &written);
    }
    *is_clear = true;
    return VCL_OK;
}

/* Whether it pays to give the arrays buffers on a device that could use them in place. A larger one
 * has to have been used for some calls. If the host takes it back, the next try is twice as late.
 */
static bool is_worth_queuing(const attempt *self) {
    uint32_t bit = 1U << self->kernel->device->index;
    bool has_to_move = false, is_due = false;
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        const vcl_storage *storage = self->storages[i];
        if (!storage)
            continue;
        if (vcl_storage_is_tied_to_host(storage) || storage->bytes > MOST_QUEUED_BYTES)
            return false;
        if (storage->bytes <= ALWAYS_QUEUED_BYTES ||
            (is_written(self, i) ? storage->valid == bit : storage->valid & bit))
            continue;
        if (storage->kernel_calls < LEAST_CALLS)
            return false;
        has_to_move = true;
        is_due |= __builtin_popcount(storage->kernel_calls) == 1;
    }
    return is_due || !has_to_move;
}

static bool is_in_place(const attempt *self) {
    return vcl_job_place(&self->job, self->kernel->device) == VCL_ON_HOST;
}

static vcl_status add_use(attempt *self, int index) {
    vcl_job *job = &self->job;
    vcl_use *use = job->uses;
    vcl_storage *storage = self->storages[index];
    while (use < job->uses + job->use_count && use->storage != storage)
        use++;
    if (use == job->uses + VCL_MAX_USES)
        return vcl_fail(VCL_VALUE_ERROR, "a kernel can be given at most %d different arrays",
                        VCL_MAX_USES);
    /* Memory that others can see is not given up, whatever a failure has left in it. */
    if (use == job->uses + job->use_count)
        job->uses[job->use_count++] =
            (vcl_use){storage, .is_read = !vcl_storage_is_tied_to_host(storage), .is_needed = true};
    use->is_written |= is_written(self, index);
    use->is_exclusive |= self->call->arguments[index].texture != NULL;
    self->task.task.shape[0] += self->call->arguments[index].bytes;
    return VCL_OK;
}

static vcl_status make_job(attempt *self) {
    const vcl_kernel *kernel = self->kernel;
    vcl_settings settings;
    VCL_TRY(vcl_hooks.settings(&settings));
    vcl_task_reset_as_call(&self->task.task, &kernel_kind);
    self->task.next = NULL;
    self->task.task.ndim = 1;
    self->task.task.shape[0] = 0;
    vcl_job_begin(&self->job, &self->task, (vcl_target){.device = kernel->device});
    for (int i = 0; i < kernel->parameter_count; i++) {
        self->storages[i] = self->arrays[i] ? self->arrays[i]->base->node->storage : NULL;
        if (self->storages[i])
            VCL_TRY(add_use(self, i));
        if (is_written(self, i))
            vcl_base_note_write(self->arrays[i]->base);
    }
    self->job.is_queued = kernel->device->index != 0 && kernel->device->shares_host_memory &&
                          !settings.is_profiling && !kernel->prints && is_worth_queuing(self);
    return VCL_OK;
}

static void locate_arguments(const attempt *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        const vcl_storage *storage = self->storages[i];
        vcl_argument *argument = &self->call->arguments[i];
        if (!storage)
            continue;
        int64_t offset = self->arrays[i]->layout.offset * vcl_dtype_size(self->arrays[i]->dtype);
        argument->memory = is_in_place(self) ? storage->host + offset
                                             : storage->copies[self->kernel->device->index].memory;
        argument->offset = is_in_place(self) ? 0 : offset;
        argument->block_bytes = is_in_place(self) ? argument->bytes : storage->bytes;
    }
}

static vcl_status prepare(vcl_worker *worker, const vcl_task *task, bool *compiled) {
    (void)task;
    *compiled = ((attempt *)worker)->kernel->was_compiled;
    return VCL_OK;
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)task, (void)memory;
    const attempt *self = (attempt *)worker;
    const vcl_kernel *kernel = self->kernel;
    locate_arguments(self);
    vcl_status status = is_in_place(self) ? vcl_kernel_run_in_place(kernel, self->call)
                                          : kernel->run(kernel, self->call);
    if (status == VCL_OK && kernel->prints && !is_in_place(self))
        status = kernel->device->await(kernel->device);
    if (kernel->prints)
        (void)fflush(stdout);
    /* An interrupt leaves a device's work queued, and is handled once the call has returned. */
    return status == VCL_RAISED && kernel->device->index != 0 ? VCL_OK : status;
}

static void settle(void *context) {
    const attempt *self = context;
    const vcl_device *device = self->kernel->device;
    self->kernel->was_compiled = false;
    for (int i = 0; i < self->job.use_count && device->index != 0; i++) {
        vcl_storage *storage = self->job.uses[i].storage;
        storage->kernel_calls++;
        storage->is_visiting |=
            !is_in_place(self) && (!self->is_forced || device->shares_host_memory);
    }
}

/* If the user's handler for Ctrl-C lets it go on, the next try runs the rest. */
static vcl_status try_once(attempt *self, bool *done) {
    bool is_clear;
    VCL_TRY(clear_the_way(self, &is_clear));
    if (!is_clear)
        return VCL_OK;
    VCL_TRY(make_job(self));
    vcl_choice choice;
    vcl_choice_begin(&choice, &self->worker, VCL_REASON_FORCED);
    return vcl_run_job(&self->job, &choice, settle, self, done);
}

/* A failure may be reported after its kernel has gone, so each name is stored once, for good. */
static const char *keep_name(const char *name) {
    static struct kept {
        struct kept *next;
        char name[];
    } * all;
    for (const struct kept *known = all; known; known = known->next)
        if (strcmp(known->name, name) == 0)
            return known->name;
    struct kept *added = vcl_alloc(sizeof *added + strlen(name) + 1);
    if (!added)
        return "kernel";
    added->next = all;
    all = added;
    return memcpy(added->name, name, strlen(name) + 1);
}

vcl_status vcl_kernel_run(vcl_kernel *kernel, vcl_call *call, const vcl_array *const *arrays,
                          bool is_forced) {
    if (!kernel->lasting_name)
        kernel->lasting_name = keep_name(kernel->name);
    attempt self;
    self.worker = (vcl_worker){kernel->lasting_name, .device = kernel->device, .kind = &kernel_kind,
                               .run = run, .prepare = prepare};
    self.kernel = kernel;
    self.call = call;
    self.arrays = arrays;
    self.is_forced = is_forced;
    call->is_interrupted = vcl_hooks.is_interrupted;
    call->progress = NULL;
    vcl_status status = VCL_OK;
    for (bool done = false; status == VCL_OK && !done;)
        status = try_once(&self, &done);
    free(call->progress);
    return status;
}
