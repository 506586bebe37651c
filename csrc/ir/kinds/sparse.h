/* The product of a CSR matrix and a dense one, as a kind. It shares the entries evenly among
 * threads, however long the rows are. VCL_STEP_SPARSE is the same product for short rows. */
#pragma once

#include "ir/kind.h"

/* Over (rows, columns of the result). The dense matrix and the result are in C order. */
extern const vcl_kind vcl_sparse_kind;

/* The accesses of the kind, of which a step has the first three from its slot on. A row's end is
 * the next row's start. The indices, starts and ends are all int32 or all int64; the rest are all
 * int64, or of one floating type.
 *
 * Nobody has checked the structure, so a worker skips whatever lies outside its buffer. */
enum {
    VCL_SPARSE_DENSE,
    VCL_SPARSE_INDICES,
    VCL_SPARSE_VALUES,
    VCL_SPARSE_STARTS,
    VCL_SPARSE_ENDS,
    VCL_SPARSE_RESULT,
};

/* The elements of an access's buffer, from its offset on. */
static inline int64_t vcl_sparse_room(const vcl_task *task, const vcl_access *access) {
    return task->buffers[access->buffer].bytes / vcl_dtype_size(access->dtype) - access->offset;
}

/* How many entries may be read, given the slot of the first access. */
static inline int64_t vcl_sparse_entries(const vcl_task *task, int slot) {
    int64_t indices = vcl_sparse_room(task, &task->accesses[slot + VCL_SPARSE_INDICES]);
    int64_t values = vcl_sparse_room(task, &task->accesses[slot + VCL_SPARSE_VALUES]);
    return indices < values ? indices : values;
}

/* In additions, for one entry and one column. */
enum { VCL_SPARSE_ENTRY_COST = 5 };
