/* The host's workers for the kinds of ir/kinds/statistics.h. */
#pragma once

#include "backends/host/host.h"
#include "base/numeric.h"
#include "base/threads.h"

void vcl_host_register_statistics(void);

vcl_status vcl_host_tally(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory);
vcl_status vcl_host_place(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory);
vcl_status vcl_host_select(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory);
vcl_status vcl_host_segments(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory);

/* Elements are converted and used this many at a time, within the L1 cache. */
enum { VCL_BLOCK = 512 };

typedef struct {
    char *first;
    vcl_dtype dtype;
} vcl_elements;

static inline vcl_elements vcl_elements_of(const vcl_task *task, const vcl_memory *memory,
                                           int slot) {
    const vcl_access *access = &task->accesses[slot];
    return (vcl_elements){(char *)memory[access->buffer] +
                              access->offset * vcl_dtype_size(access->dtype),
                          access->dtype};
}

static inline void *vcl_elements_at(vcl_elements elements, int64_t position) {
    return elements.first + position * vcl_dtype_size(elements.dtype);
}

/* Some of them as `dtype`: where they are, or else converted into `room`. */
static inline const void *vcl_elements_read(vcl_elements elements, int64_t first, int64_t count,
                                            vcl_dtype dtype, void *room) {
    const void *given = vcl_elements_at(elements, first);
    if (elements.dtype == dtype)
        return given;
    vcl_host_cast_loop(elements.dtype, dtype)(room, &given, 0, count);
    return room;
}

/* How many threads repay being woken for so many elements, at about half a nanosecond each. */
static inline int vcl_threads_for(const vcl_task *task, int64_t elements) {
    return (int)vcl_max(vcl_min(elements >> 15, vcl_min(task->threads, VCL_MAX_THREADS)), 1);
}

/* Where one of `parts` nearly equal parts of `length` begins. */
static inline int64_t vcl_part_start(int64_t length, int64_t parts, int64_t part) {
    return length / parts * part + vcl_min(length % parts, part);
}
