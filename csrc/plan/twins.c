#include "plan/twins.h"

#include <string.h>

#define ARE_SAME(a, b, field, count)                                                               \
    (memcmp((a)->field, (b)->field, (size_t)(count) * sizeof *(a)->field) == 0)

/* Other steps have rules about their strides. */
static bool is_plain_map(const vcl_task *task) {
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++)
        if (vcl_step_accesses(step) > 0 && step->kind != VCL_STEP_LOAD &&
            step->kind != VCL_STEP_STORE && step->kind != VCL_STEP_INDEX)
            return false;
    return task->kind == VCL_TASK_MAP && task->ndim < VCL_MAX_DIMS;
}

static bool differ_only_in_offsets(const vcl_task *a, const vcl_task *b) {
    bool are_same = a->kind == b->kind && a->ndim == b->ndim && a->step_count == b->step_count &&
                    a->access_count == b->access_count && a->buffer_count == b->buffer_count &&
                    a->scalar_count == b->scalar_count && ARE_SAME(a, b, shape, a->ndim) &&
                    ARE_SAME(a, b, steps, a->step_count);
    for (int i = 0; are_same && i < a->access_count; i++) {
        const vcl_access *x = &a->accesses[i], *y = &b->accesses[i];
        are_same =
            x->buffer == y->buffer && x->dtype == y->dtype && ARE_SAME(x, y, strides, a->ndim);
    }
    return are_same;
}

static bool have_same_links(const vcl_task *task, const vcl_task_links *a,
                            const vcl_task_links *b) {
    return ARE_SAME(a, b, buffers, task->buffer_count) &&
           ARE_SAME(a, b, constants, task->scalar_count) && a->is_watched == b->is_watched &&
           (!a->is_watched || (ARE_SAME(a, b, origins, task->step_count) &&
                               ARE_SAME(a, b, faults, task->step_count)));
}

static void cover_both(vcl_task *task, const vcl_task *earlier) {
    for (int i = 0; i < task->access_count; i++) {
        vcl_access *access = &task->accesses[i];
        access->strides[task->ndim] = access->offset - earlier->accesses[i].offset;
        access->offset = earlier->accesses[i].offset;
    }
    task->shape[task->ndim++] = 2;
    vcl_task_simplify(task);
}

int vcl_twins_join(vcl_plan_buffer *buffer, size_t first, vcl_task *task,
                   const vcl_task_links *links) {
    static vcl_task earlier; /* Too large for the stack. */
    static vcl_task_links earlier_links;
    if (!is_plain_map(task))
        return -1;
    for (int position = 0; first < buffer->bytes; position++) {
        vcl_packed_task *packed = (vcl_packed_task *)(buffer->data + first);
        size_t bytes = packed->bytes;
        vcl_task_unpack(packed, &earlier, &earlier_links);
        if (differ_only_in_offsets(task, &earlier) &&
            have_same_links(task, links, &earlier_links)) {
            cover_both(task, &earlier);
            buffer->bytes -= bytes;
            memmove(packed, (char *)packed + bytes, buffer->bytes - first);
            return position;
        }
        first += bytes;
    }
    return -1;
}
