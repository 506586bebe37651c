#include "routines/boundary.h"

#include <math.h>
#include <stdlib.h>

#include "backends/host/host.h"
#include "base/alloc.h"
#include "base/threads.h"
#include "engine/evaluate.h"
#include "engine/record.h"
#include "routines/elementwise.h"
#include "run/run.h"

static void add_access(vcl_job *job, const vcl_array *array, bool is_written) {
    vcl_task *task = &job->tasks->task;
    int i = task->access_count++;
    vcl_storage *storage = job->tasks->storages[task->buffer_count++] = array->base->node->storage;
    job->uses[job->use_count++] =
        (vcl_use){storage, !is_written, is_written, .is_needed = !is_written};
    task->buffers[i] = (vcl_task_buffer){storage->bytes, !is_written, is_written};
    task->accesses[i] = (vcl_access){i, array->dtype, .offset = array->layout.offset};
    memcpy(task->accesses[i].strides, array->layout.strides, array->layout.ndim * sizeof(int64_t));
}

/* On the host, whatever device is in force, and with no node. */
static vcl_status try_copy(const vcl_array *from, const vcl_array *to, bool *done) {
    vcl_work work;
    VCL_TRY(vcl_work_begin(&work, NULL, 0));
    vcl_job job;
    vcl_job_begin(&job, vcl_alloc(sizeof *job.tasks), work.target);
    if (!job.tasks)
        return VCL_MEMORY_ERROR;
    job.is_unreported = true;
    job.tasks->next = NULL;
    vcl_task *task = &job.tasks->task;
    vcl_task_reset(task, VCL_TASK_MAP);
    task->threads = work.target.threads ? work.target.threads : vcl_threads_limit();
    task->ndim = to->layout.ndim;
    memcpy(task->shape, to->layout.shape, (size_t)to->layout.ndim * sizeof(int64_t));
    add_access(&job, from, false);
    add_access(&job, to, true);
    task->steps[task->step_count++] = (vcl_step){.kind = VCL_STEP_LOAD, .dtype = from->dtype};
    if (to->dtype != from->dtype)
        task->steps[task->step_count++] = (vcl_step){.kind = VCL_STEP_CAST, .dtype = to->dtype};
    task->steps[task->step_count] = (vcl_step){
        .kind = VCL_STEP_STORE, .dtype = to->dtype, .slot = 1, .args = {task->step_count - 1}};
    task->step_count++;
    vcl_task_simplify(task);
    vcl_choice choice;
    vcl_choice_begin(&choice, vcl_host_worker(), VCL_REASON_FORCED);
    vcl_status status = vcl_run_job(&job, &choice, NULL, NULL, done);
    free(job.tasks);
    return status;
}

static void begin_like(const vcl_array *array, vcl_dtype dtype, vcl_device *pin,
                       vcl_array *result) {
    vcl_array_begin(result, dtype, pin);
    vcl_layout_copy(&result->layout, &array->layout);
    vcl_layout_pack_like(&result->layout, &(const vcl_layout *){&array->layout}, 1);
}

/* One attempt to fill `result`, which is on the host. */
static vcl_status try_fill(const vcl_array *from, const vcl_array *result, bool *done) {
    int64_t size = vcl_array_size(from);
    int item_size = vcl_dtype_size(from->dtype);
    const char *data = vcl_array_readable(from);
    char *to = result->base->node->storage->host;
    *done = size == 0 || (data && size <= VCL_SMALL && from->dtype == result->dtype);
    if (data && from->base)
        vcl_residency_note_read(from->base->node->storage, size * item_size);
    if (*done) {
        if (size > 0)
            vcl_host_copy(to, result->layout.strides, data, from->layout.strides,
                          from->layout.shape, from->layout.ndim, item_size);
        return VCL_OK;
    }
    vcl_storage *storage = from->base->node->storage;
    if (!storage)
        return vcl_evaluate_node(from->base->node);
    if (!data && !storage->has_writer && storage->valid && vcl_layout_is_dense(&from->layout))
        return vcl_run_peek(storage, from->layout.offset * item_size, size * item_size, to, done);
    if (!data)
        vcl_residency_note_read(storage, storage->bytes);
    return try_copy(from, result, done);
}

static vcl_status copy_on_host(const vcl_array *from, vcl_array *result) {
    char *data;
    VCL_TRY(vcl_layout_check_size(&result->layout, vcl_dtype_size(result->dtype)));
    VCL_TRY(vcl_array_allocate_host(result, &data));
    vcl_status status = VCL_OK;
    for (bool done = false; status == VCL_OK && !done;)
        status = try_fill(from, result, &done);
    if (status != VCL_OK)
        vcl_array_release(result);
    return status;
}

static bool is_whole(const vcl_array *array) {
    const vcl_node *node = array->base->node;
    return node->dtype == array->dtype && node->size == vcl_array_size(array) &&
           vcl_layout_is_dense(&array->layout);
}

/* Uploads from where the bytes lie, and hands the device's copy to the result. */
static vcl_status upload(const vcl_array *foreign, vcl_array *result) {
    VCL_TRY(vcl_evaluate_on(foreign->base, result->pin));
    VCL_TRY(vcl_array_allocate(result));
    vcl_storage_take_copies(result->base->node->storage, foreign->base->node->storage);
    return VCL_OK;
}

vcl_status vcl_copy_in(const vcl_array *foreign, vcl_dtype dtype, vcl_device *pin,
                       vcl_array *result) {
    begin_like(foreign, dtype, pin, result);
    bool is_remote = pin && vcl_storage_place(pin) != VCL_ON_HOST;
    if (is_remote && dtype == foreign->dtype && foreign->base->references == 1 &&
        vcl_array_size(foreign) > 0 && is_whole(foreign) &&
        vcl_node_bytes(foreign->base->node) <= pin->largest_buffer_bytes)
        return upload(foreign, result);
    return copy_on_host(foreign, result);
}

/* Leaves `result` without a base if the node came to be evaluated on the way, or has to be. */
static vcl_status compute_into_copy(vcl_node *node, vcl_array *result) {
    vcl_layout domain;
    vcl_progress state = VCL_PUT_OFF;
    VCL_TRY(vcl_array_allocate(result));
    vcl_destination into = {result->base->node, &domain};
    vcl_status status = VCL_OK;
    vcl_node_retain(node);
    while (status == VCL_OK && !vcl_progress_is_final(state) && node->recipe) {
        vcl_recipe_domain(node->recipe, &domain);
        status = vcl_evaluate_into(node, &into, &state);
    }
    if (node->recipe)
        node->recipe->wasted = INFINITY; /* If the guess was wrong, it is not made again. */
    vcl_node_release(node);
    if (status != VCL_OK || state != VCL_WRITTEN)
        vcl_array_release(result);
    return status;
}

/* A few scattered elements of an array that may be on a device, such as a column, are better
 * gathered there than downloaded with all the rest. */
static bool is_worth_gathering(const vcl_array *array) {
    const vcl_node *node = array->base ? array->base->node : NULL;
    return node && node->storage && node->storage->is_unread &&
           vcl_array_size(array) < node->size / 8 && !vcl_layout_is_dense(&array->layout);
}

static vcl_status copy_gathered(const vcl_array *array, vcl_array *result) {
    vcl_array gathered;
    VCL_TRY(vcl_copy_array(array, array->dtype, VCL_ORDER_KEEP, &gathered));
    vcl_status status = copy_on_host(&gathered, result);
    vcl_array_release(&gathered);
    return status;
}

vcl_status vcl_copy_out(const vcl_array *array, bool is_last_use, vcl_array *result) {
    begin_like(array, array->dtype, NULL, result);
    const vcl_base *base = array->base;
    if (is_last_use && base && base->references == 1 && base->node->references == 1 &&
        base->node->recipe && base->node->recipe->wasted == 0 && is_whole(array))
        VCL_TRY(compute_into_copy(base->node, result));
    if (result->base)
        return VCL_OK;
    if (base)
        VCL_TRY(vcl_evaluate_node(base->node));
    return is_worth_gathering(array) ? copy_gathered(array, result) : copy_on_host(array, result);
}
