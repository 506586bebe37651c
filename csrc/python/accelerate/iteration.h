/* The hooks for loops, comprehensions and unpacking.
 *
 * A loop is written out twice, with hooks and as it was. The first ends early if it meets no large
 * array, and the second takes the rest of its iterator. */
#pragma once

#include "python/accelerate/front.h"

/* Gives what to unpack in the place of `object`, into a target that is nested `depth` deep. */
PyObject *vclpy_unpacked(vclpy_site *site, PyObject *object, int depth);

typedef enum {
    VCLPY_LOOP_PACED,
    VCLPY_LOOP_WHOLE, /* One form gets all the items: the first, if they are few. */
    VCLPY_LOOP_INNER, /* There is no second form. */
} vclpy_loop_kind;

/* The iterator of the first form. Its items are unpacked `depth` deep. */
PyObject *vclpy_loop_new(vclpy_site *site, PyObject *iterable, int depth, vclpy_loop_kind kind);
/* That of the second. Call it as soon as the first has ended. */
PyObject *vclpy_loop_rest(void);

/* The barrier between the two. */
bool vclpy_loop_go_plain(void);

bool vclpy_start_iteration(void);
