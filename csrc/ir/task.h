/* The flat task: all that a backend sees of a computation.
 *
 * A task is a loop nest over `shape` and a straight-line program that runs at each point. Memory
 * is reached through affine accesses. Sizes, offsets, strides and scalars are data, so one
 * compiled kernel serves every task of the same structure.
 *
 * What the engine guarantees:
 * - No axis is empty, and there is at least one. Except in a call, axes of one element are
 *   dropped, the rest are ordered by the memory they walk (the last moves fastest), and neighbours
 *   that walk it as one are merged.
 * - A step's arguments come before it and have the types it needs. Every step is used. Stores and
 *   scatters come last.
 * - A store overlaps no other store. It overlaps a load only if the two are the same access, so a
 *   backend must finish a point's loads before its stores.
 * - Memory is aligned for its real element type, and no more. A buffer may end at a page's end. */
#pragma once

#include <stddef.h>

#include "ir/layout.h"
#include "ir/ops.h"

enum {
    VCL_MAX_STEPS = 1024,
    VCL_MAX_ACCESSES = 48,
    VCL_MAX_BUFFERS = 32,
    VCL_MAX_SCALARS = 384,
    /* The longest row of a task whose rows are resident. */
    VCL_MAX_RESIDENT_ROW = 32768,
};

typedef enum {
    /* Steps at every point; `reduced` is empty. */
    VCL_TASK_MAP,
    /* A map with REDUCE steps, which all fold the axes in `reduced`. The points that share their
     * other coordinates form a row, wherever the reduced axes lie in the nest. */
    VCL_TASK_REDUCE,
    /* A map whose last two steps are a SCAN along the one axis in `reduced`, and its STORE. */
    VCL_TASK_SCAN,
    /* A map whose last step, and only write, is a SCATTER. Points that write the same element
     * take effect in the order of the nest, which is never rearranged. */
    VCL_TASK_SCATTER,
    /* A whole-array operation of the kind `called`; see ir/kind.h. */
    VCL_TASK_CALL,
} vcl_task_kind;

typedef enum {
    VCL_STEP_LOAD,   /* The element at access `slot`. */
    VCL_STEP_SCALAR, /* scalars[slot]. */
    VCL_STEP_INDEX,  /* The int64 position that access `slot` names; it has no buffer. */
    VCL_STEP_CAST,   /* args[0] converted as NumPy's astype does. */
    VCL_STEP_APPLY,  /* The vcl_op `op` on args. */
    /* The element args[0] (int64) past access `slot`, the position clamped to the buffer. */
    VCL_STEP_GATHER,
    /* The int64 place of args[0] among the args[1] (an int64 SCALAR) sorted, dense elements of the
     * same type at the offset of access `slot`: before equal ones, or after them if `op` is 1. */
    VCL_STEP_SEARCH,
    /* The entries from args[0] up to args[1] (two LOADs) of a CSR matrix, times the column that
     * begins at access `slot` and has the stride args[2] (an int64 SCALAR). The next two accesses
     * are the matrix's indices and values; see ir/kinds/sparse.h. */
    VCL_STEP_SPARSE,
    /* The uniform of a draw from PCG64 at the position that access `slot` names, with no negative
     * stride. The buffer holds only a vcl_stream. args are a vcl_start, as uint64 SCALARs. */
    VCL_STEP_UNIFORM,
    /* The vcl_reduction `op` of args[0] over a row. A position counts the row's points in the
     * order of the nest. */
    VCL_STEP_REDUCE,
    VCL_STEP_SCAN,    /* The inclusive running vcl_reduction `op` of args[0]. */
    VCL_STEP_PRODUCT, /* The sum over k of access `slot` times access `slot + 1`. */
    VCL_STEP_STORE,   /* Writes args[0] to access `slot`. */
    /* Writes args[0] to the element args[1] (int64) past access `slot`, clamped like a gather.
     * `op` is 1 if the order of writes cannot matter. */
    VCL_STEP_SCATTER,
} vcl_step_kind;

/* Without padding, and with unused fields zero, so that steps compare and hash as bytes. */
typedef struct {
    uint8_t kind;  /* vcl_step_kind */
    uint8_t dtype; /* Of the value made or stored. */
    uint8_t op;
    /* The value is the same all along a row: a REDUCE, a SCALAR, or a step whose arguments and
     * access are. A STORE is per row if its access is. False in tasks without rows. */
    bool per_row;
    uint16_t slot;
    uint16_t args[3]; /* Earlier steps. */
} vcl_step;

/* Element `offset + sum(strides[axis] * coordinate[axis])` of a buffer seen as `dtype`. */
typedef struct {
    int buffer; /* -1 for an INDEX. */
    vcl_dtype dtype;
    int64_t offset;
    int64_t strides[VCL_MAX_DIMS];
} vcl_access;

typedef struct {
    int64_t bytes;
    bool read, written;
} vcl_task_buffer;

typedef struct vcl_fault_log vcl_fault_log;
typedef struct vcl_kind vcl_kind;

/* What a worker has made of a task, and can use again whenever only the memory, the scalars and the
 * threads differ. It is one block, for free(), that begins with this and never changes. */
typedef struct {
    const void *maker;
    size_t bytes;
} vcl_executable;

typedef struct {
    vcl_task_kind kind;
    const vcl_kind *called; /* NULL unless it is a call. */
    int option;             /* The call's. */
    int ndim;
    int64_t shape[VCL_MAX_DIMS];
    vcl_axes reduced;
    /* A step that is not per row uses the result of a REDUCE, as softmax does, so each row has to
     * stay close at hand until it has been folded. */
    bool resident_rows;
    int threads;     /* The most host threads to use; at least 1. */
    bool may_borrow; /* They may be a BLAS's; see vcl_threads_lend. */
    /* NULL, or what the host calls now and then during long work, on the thread that gave it the
     * task. A failure abandons the task, with its stores partly done, and is returned. */
    vcl_status (*poll)(void);
    vcl_fault_log *watch; /* NULL unless somebody cares about faults; see fault_log.h. */
    /* NULL unless the task will come again. If this points to NULL, the worker may fill it in. */
    vcl_executable **executable;

    int step_count, access_count, buffer_count, scalar_count;
    vcl_step steps[VCL_MAX_STEPS];
    vcl_task_buffer buffers[VCL_MAX_BUFFERS];
    vcl_scalar scalars[VCL_MAX_SCALARS];
    vcl_access accesses[VCL_MAX_ACCESSES];
} vcl_task;

/* Empties a task without touching its tables. */
void vcl_task_reset(vcl_task *task, vcl_task_kind kind);
void vcl_task_reset_as_call(vcl_task *task, const vcl_kind *called);

const char *vcl_task_name(const vcl_task *task);

static inline int vcl_step_arity(const vcl_step *step) {
    switch (step->kind) {
    case VCL_STEP_LOAD:
    case VCL_STEP_SCALAR:
    case VCL_STEP_INDEX:
    case VCL_STEP_PRODUCT: return 0;
    case VCL_STEP_APPLY: return vcl_ops[step->op].arity;
    case VCL_STEP_SEARCH:
    case VCL_STEP_SCATTER: return 2;
    case VCL_STEP_SPARSE:
    case VCL_STEP_UNIFORM: return 3;
    default: return 1;
    }
}

static inline bool vcl_step_has_access(const vcl_step *step) {
    switch (step->kind) {
    case VCL_STEP_SCALAR:
    case VCL_STEP_CAST:
    case VCL_STEP_APPLY:
    case VCL_STEP_REDUCE:
    case VCL_STEP_SCAN: return false;
    default: return true;
    }
}

/* How many accesses it has, from `slot` on. */
static inline int vcl_step_accesses(const vcl_step *step) {
    switch (step->kind) {
    case VCL_STEP_PRODUCT: return 2;
    case VCL_STEP_SPARSE: return 3;
    default: return vcl_step_has_access(step);
    }
}

/* Whether values say what it reads or writes, which may lie anywhere in its buffers. */
static inline bool vcl_step_is_indexed(const vcl_step *step) {
    return step->kind == VCL_STEP_GATHER || step->kind == VCL_STEP_SEARCH ||
           step->kind == VCL_STEP_SPARSE || step->kind == VCL_STEP_SCATTER;
}

/* Rough time per point, in additions. */
enum { VCL_GATHER_COST = 10, VCL_UNIFORM_COST = 10, VCL_SEARCH_COST = 200 };
int vcl_step_cost(const vcl_task *task, const vcl_step *step);

static inline int64_t vcl_task_points(const vcl_task *task) {
    int64_t points = 1;
    for (int axis = 0; axis < task->ndim; axis++)
        if (__builtin_mul_overflow(points, task->shape[axis], &points))
            return INT64_MAX; /* Only a product's nest can be this large. */
    return points;
}

int64_t vcl_task_row_length(const vcl_task *task);
/* The bytes that the task must move to and from memory, and its arithmetic in additions. */
int64_t vcl_task_bytes(const vcl_task *task);
double vcl_task_arithmetic(const vcl_task *task);
/* Whether any value in the task is a float64 or a complex128. */
bool vcl_task_needs_float64(const vcl_task *task);

bool vcl_access_equal(const vcl_access *a, const vcl_access *b, int ndim);
/* The lowest and highest element that an access reaches. */
void vcl_access_span(const vcl_task *task, const vcl_access *access, int64_t *low, int64_t *high);

/* Drops, orders and merges axes as promised above. */
void vcl_task_simplify(vcl_task *task);
