/* The hooks for loops, comprehensions and unpacking.
 *
 * A loop is written out in several forms, and each takes the rest of the iterator from the one
 * before. The first has hooks, and ends early if it meets no large array. The last is as the user
 * wrote it. Between them, a statement has one that only lets its head be compiled. */
#pragma once

#include "python/loops/head.h"

/* Gives what to unpack in the place of `object`, into a target that is nested `depth` deep. */
PyObject *vclpy_unpacked(vclpy_site *site, PyObject *object, int depth);

typedef enum {
    VCLPY_LOOP_PACED,
    VCLPY_LOOP_WHOLE, /* One form gets all the items: the first, if they are few. */
    VCLPY_LOOP_INNER, /* There is no second form. */
} vclpy_loop_kind;

/* The iterator of the first form. Its items are unpacked `depth` deep. */
PyObject *vclpy_loop_new(vclpy_site *site, PyObject *iterable, int depth, vclpy_loop_kind kind);
/* That of the next. Call it as soon as one has ended. */
PyObject *vclpy_loop_rest(void);

/* The head of a statement's first form. */
vcl_loop_status vclpy_loop_reach_head(vclpy_site *site, vclpy_cursor *cursor);
/* The barrier after that form. */
bool vclpy_loop_go_plain(void);

bool vclpy_start_iteration(void);
