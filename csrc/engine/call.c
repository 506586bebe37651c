#include "engine/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/host.h"
#include "base/alloc.h"
#include "engine/call_in_place.h"
#include "engine/evaluate.h"
#include "engine/execute.h"
#include "engine/placement/evict.h"
#include "engine/placement/family.h"
#include "engine/write.h"

/* A device that computes in host memory has to be waited for after every call. Arrays up to a
 * size can be given buffers there as on a GPU instead, so that calls queue. */
enum { MOST_QUEUED_BYTES = 32 << 20, ALWAYS_QUEUED_BYTES = 256 << 10, LEAST_CALLS = 16 };
/* From this size, a pending argument is computed where the kernel runs rather than sent there. */
enum { LEAST_DRAWN_BYTES = 8 << 20 };

typedef struct {
    vcl_kernel *kernel;
    vcl_call *call;
    const vcl_array *const *arrays;
    bool is_forced;

    /* Of the present attempt. */
    vcl_storage *storages[VCL_MAX_PARAMETERS];
    vcl_claim claim;
    vcl_journal log;
    bool is_in_place; /* The kernel works on the host's bytes. */
    bool has_started;
    vcl_receipt receipt;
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

static bool works_in_place(const attempt *self) {
    const vcl_device *device = self->kernel->device;
    if (device->index == 0 || !device->shares_host_memory)
        return device->index == 0;
    return self->log.is_profiling || self->kernel->prints || !is_worth_queuing(self);
}

/* The bit of `valid` for the memory that the kernel works on. */
static uint32_t place_of(const attempt *self) {
    return self->is_in_place ? VCL_ON_HOST : 1U << self->kernel->device->index;
}

static vcl_status list_storages(attempt *self) {
    int count = self->kernel->parameter_count;
    for (int i = 0; i < count; i++)
        self->storages[i] = self->arrays[i] ? self->arrays[i]->base->node->storage : NULL;
    self->is_in_place = works_in_place(self);
    /* A wrapping must be the only one of its bytes, whichever thread made the other. */
    bool is_wrapped = self->is_in_place && self->kernel->device->index != 0;
    self->claim.count = 0;
    for (int i = 0; i < count; i++) {
        vcl_storage *storage = self->storages[i];
        if (storage &&
            !vcl_claim_add(&self->claim, storage,
                           is_written(self, i) || is_wrapped || self->call->arguments[i].texture ||
                               !(storage->valid & place_of(self))))
            return vcl_fail(VCL_VALUE_ERROR, "a kernel can be given at most %d different arrays",
                            VCL_MAX_CLAIMED);
    }
    return VCL_OK;
}

static vcl_status bring(attempt *self, vcl_storage *storage) {
    vcl_device *device = self->kernel->device;
    VCL_TRY(vcl_storage_check(storage));
    if (storage->valid & place_of(self))
        return VCL_OK;
    VCL_TRY(vcl_execute_await_move(storage, device));
    if (self->is_in_place || !device->shares_host_memory)
        return vcl_journal_bring(&self->log, storage, device, true);
    VCL_TRY(vcl_storage_reserve(storage, device));
    if (storage->valid) {
        VCL_TRY(vcl_journal_bring(&self->log, storage, vcl_host_device(), true));
        VCL_TRY(device->upload(device, storage->copies[device->index].memory, storage->host,
                               storage->bytes));
    }
    storage->valid |= place_of(self);
    return VCL_OK;
}

static void locate_arguments(const attempt *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        const vcl_storage *storage = self->storages[i];
        vcl_argument *argument = &self->call->arguments[i];
        if (!storage)
            continue;
        int64_t offset = self->arrays[i]->layout.offset * vcl_dtype_size(self->arrays[i]->dtype);
        argument->memory = self->is_in_place ? storage->host + offset
                                             : storage->copies[self->kernel->device->index].memory;
        argument->offset = self->is_in_place ? 0 : offset;
        argument->block_bytes = self->is_in_place ? argument->bytes : storage->bytes;
    }
}

/* What was written is now valid only where it was written, unless outsiders have to see it. */
static vcl_status note_writes(attempt *self) {
    vcl_status status = VCL_OK;
    for (int i = 0; i < self->kernel->parameter_count; i++)
        if (is_written(self, i))
            vcl_storage_note_write(self->storages[i], place_of(self), &self->receipt);
    for (int i = 0; i < self->kernel->parameter_count && status == VCL_OK; i++)
        if (is_written(self, i) && vcl_storage_is_tied_to_host(self->storages[i]))
            status = vcl_journal_bring(&self->log, self->storages[i], vcl_host_device(), true);
    return status;
}

/* After a device has failed part-way: it may have written any part of its copies. */
static void contain_damage(const attempt *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        vcl_storage *storage = self->storages[i];
        if (!is_written(self, i))
            continue;
        if (vcl_storage_is_tied_to_host(storage))
            vcl_storage_note_write(storage, VCL_ON_HOST, &self->receipt);
        else if (storage->valid & ~place_of(self))
            vcl_storage_keep_only(storage, ~place_of(self));
        else
            vcl_storage_lose(storage, &self->receipt);
    }
}

static void report(attempt *self, double start, bool compiled) {
    const vcl_kernel *kernel = self->kernel;
    vcl_report line = {.kind = "kernel",
                       .device = kernel->device->id,
                       .worker = kernel->name,
                       .start = start,
                       .compiled = compiled};
    for (int i = 0; i < kernel->parameter_count; i++)
        line.bytes += self->storages[i] ? self->call->arguments[i].bytes : 0;
    vcl_journal_add(&self->log, line);
}

static vcl_status run_on_host(attempt *self) {
    vcl_status status = vcl_call_in_place(self->kernel, self->call);
    vcl_status noted = note_writes(self); /* Even an interrupted call has written. */
    return status == VCL_OK ? noted : status;
}

static vcl_status run_on_device(attempt *self) {
    const vcl_kernel *kernel = self->kernel;
    if (self->is_in_place) /* Its wait comes before it returns. */
        vcl_ledger_enter(&self->receipt);
    vcl_ledger_take_writes();
    vcl_status status =
        self->is_in_place ? vcl_call_in_place(kernel, self->call) : kernel->run(kernel, self->call);
    if (!vcl_ledger_take_writes() && status != VCL_OK)
        return status;
    if (!self->is_in_place)
        vcl_ledger_enter(&self->receipt);
    else if (status == VCL_OK) /* Another thread's wait may have had the bad news. */
        status = vcl_ledger_check(&self->receipt);
    if (status == VCL_OK && !self->is_in_place && (self->log.is_profiling || kernel->prints))
        status = kernel->device->await(kernel->device);
    /* An interrupt leaves the work queued, and is handled once the call has returned. */
    if (status == VCL_OK || status == VCL_RAISED)
        status = note_writes(self);
    if (status != VCL_OK)
        contain_damage(self);
    return status;
}

static vcl_status execute(attempt *self, bool compiled) {
    vcl_device *device = self->kernel->device;
    self->receipt = vcl_ledger_open(device, self->kernel->lasting_name);
    for (int i = 0; i < self->claim.count; i++)
        VCL_TRY(bring(self, self->claim.storages[i]));
    locate_arguments(self);
    /* Earlier work is no part of this call's time, nor of its wait, which nothing can end. */
    if (device->index && (self->log.is_profiling || self->is_in_place) &&
        vcl_ledger_is_busy(device))
        VCL_TRY(device->await(device));
    double start = vcl_journal_now(&self->log);
    self->has_started = true;
    vcl_status status = device->index ? run_on_device(self) : run_on_host(self);
    if (self->kernel->prints)
        (void)fflush(stdout);
    if (self->log.is_profiling)
        report(self, start, compiled);
    return status;
}

/* Brings the records of the claimed storages up to date. */
static void settle(const attempt *self) {
    for (int i = 0; i < self->kernel->parameter_count; i++) {
        if (is_written(self, i)) {
            vcl_base_note_write(self->arrays[i]->base);
            vcl_family_leave(self->storages[i]);
        }
    }
    for (int i = 0; i < self->claim.count && self->kernel->device->index != 0; i++) {
        vcl_storage *storage = self->claim.storages[i];
        storage->kernel_calls++;
        if (self->is_in_place)
            continue;
        vcl_storage_touch(storage);
        storage->is_visiting |= !self->is_forced || self->kernel->device->shares_host_memory;
        if (self->claim.exclusive[i] && vcl_storage_is_tied_to_host(storage) &&
            (storage->valid & VCL_ON_HOST))
            vcl_storage_keep_only(storage, VCL_ON_HOST);
    }
}

static vcl_status try_once(attempt *self, bool *done) {
    bool is_clear;
    VCL_TRY(clear_the_way(self, &is_clear));
    if (!is_clear)
        return VCL_OK;
    VCL_TRY(vcl_journal_open(&self->log));
    VCL_TRY(list_storages(self));
    if (!vcl_claim_take(&self->claim, self->kernel->device))
        return vcl_runtime_pause();
    bool compiled = self->kernel->was_compiled;
    self->kernel->was_compiled = self->has_started = false;

    void *token = vcl_runtime.unlock();
    vcl_status status = execute(self, compiled);
    vcl_runtime.lock(token);

    *done = status == VCL_OK;
    self->kernel->was_compiled |= compiled && !self->has_started;
    settle(self);
    if (status == VCL_MEMORY_ERROR && !self->is_in_place && !self->has_started) {
        VCL_TRY(vcl_evict_for(&self->claim));
        return vcl_journal_close(&self->log);
    }
    vcl_claim_release(&self->claim);
    /* Only now, as a handler may use the same arrays. If it lets us go on, the rest is run. */
    if (status == VCL_RAISED)
        status = vcl_runtime.handle_interrupt();
    return status == VCL_OK ? vcl_journal_close(&self->log) : status;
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

vcl_status vcl_call_run(vcl_kernel *kernel, vcl_call *call, const vcl_array *const *arrays,
                        bool is_forced) {
    if (!kernel->lasting_name)
        kernel->lasting_name = keep_name(kernel->name);
    attempt self;
    self.kernel = kernel;
    self.call = call;
    self.arrays = arrays;
    self.is_forced = is_forced;
    call->is_interrupted = vcl_runtime.is_interrupted;
    call->progress = NULL;
    vcl_status status = VCL_OK;
    for (bool done = false; status == VCL_OK && !done;)
        status = try_once(&self, &done);
    free(call->progress);
    return status;
}
