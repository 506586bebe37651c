/* A kind of whole-array operation: one that the engine calls, where it fuses any other.
 *
 * A kind is one file in ir/kinds, and each of its workers is one more. Its task has the loop nest
 * that its routine chose, an access for each operand, and then one for each output. */
#pragma once

#include "ir/demand.h"

struct vcl_kind {
    const char *name; /* For profile and explain. */
    /* It sums the products of two operands along the reduced axes. Its task is then one with steps:
     * a PRODUCT, an epilogue that a worker may or may not support, and a STORE. */
    bool takes_epilogue;
    /* It is the user's code: nobody knows how long it takes, and it has been waited for when it
     * returns from work in host memory. Its one axis counts the bytes that it is given. */
    bool is_opaque;
    /* Its operands' values say what it reads, which may lie anywhere in their buffers. */
    bool reads_whole_buffers;
    /* Axes that are there to span an operand, and do not multiply the work. */
    vcl_axes spanning;
    /* For a task without steps: how many units of `price` it takes. */
    double (*work)(const vcl_task *task);
    vcl_price price;
};

/* Ctrl-C has to be able to abandon work on so many points, which it can only if that writes new
 * memory. Beside so much work, a copy of `elements` costs nothing. `called` may be NULL. */
static inline bool vcl_is_long_work(const int64_t *shape, int ndim, const vcl_kind *called,
                                    int64_t elements) {
    double points = 1;
    for (int axis = 0; axis < ndim; axis++)
        points *= called && vcl_axes_has(called->spanning, axis) ? 1 : (double)shape[axis];
    return points > (called ? 0x1p38 : 0x1p31) && points > 1024 * (double)elements;
}
