#include <string.h>

#include "plan/plan.h"

typedef struct {
    char *at;
    bool packs;
} cursor;

static inline void move(cursor *self, void *field, size_t bytes) {
    memcpy(self->packs ? self->at : field, self->packs ? field : self->at, bytes);
    self->at += bytes;
}

#define MOVE(first, count) move(self, &(first), (size_t)(count) * sizeof(first))

/* The one description of the format. Each count comes before what it counts. */
__attribute__((always_inline)) static inline void move_all(cursor *self, vcl_task *task,
                                                           vcl_task_links *links) {
    move(self, task, offsetof(vcl_task, shape));
    MOVE(task->step_count, 1);
    MOVE(task->access_count, 1);
    MOVE(task->buffer_count, 1);
    MOVE(task->scalar_count, 1);
    MOVE(task->reduced, 1);
    MOVE(task->resident_rows, 1);
    MOVE(task->shape[0], task->ndim);
    MOVE(task->steps[0], task->step_count);
    MOVE(task->buffers[0], task->buffer_count);
    for (vcl_access *each = task->accesses; each < task->accesses + task->access_count; each++) {
        move(self, each, offsetof(vcl_access, strides));
        for (int axis = 0; axis < task->ndim; axis++)
            MOVE(each->strides[axis], 1);
    }
    MOVE(links->buffers[0], task->buffer_count);
    MOVE(links->constants[0], task->scalar_count);
    MOVE(links->is_watched, 1);
    if (links->is_watched) {
        MOVE(links->origins[0], task->step_count);
        MOVE(links->faults[0], task->step_count);
    }
}

void vcl_task_pack(const vcl_task *task, const vcl_task_links *links, vcl_packed_task *packed) {
    cursor self = {(char *)(packed + 1), true};
    move_all(&self, (vcl_task *)task, (vcl_task_links *)links);
    *packed = (vcl_packed_task){.bytes = ((size_t)(self.at - (char *)packed) + 7) / 8 * 8};
}

void vcl_task_unpack(const vcl_packed_task *packed, vcl_task *task, vcl_task_links *links) {
    vcl_task_reset(task, VCL_TASK_MAP);
    move_all(&(cursor){(char *)(packed + 1), false}, task, links);
}
