/* What code that we do model can reach through its arguments.
 *
 * Python's and NumPy's own functions touch nothing but what they are given. If that is only
 * numbers, strings, arrays and plain containers, finishing those arrays is enough, and needs no
 * barrier. */
#pragma once

#include "python/accelerate/deferred.h"

/* How a function uses an argument. These are the letters of a model's `uses`. */
typedef enum {
    VCLPY_KEEPS = 'k',      /* It only stores it, or passes it on. */
    VCLPY_ITERATES = 'i',   /* It takes out items, and only keeps those. */
    VCLPY_READS = 'r',      /* It looks at all that is inside. */
    VCLPY_INDEXES = 'x',    /* The same, for a key. */
    VCLPY_WRITES = 'w',     /* It may also write the arrays there. */
    VCLPY_OVERWRITES = 'o', /* A flag that lets the call overwrite its other arguments. */
} vclpy_use;

enum { VCLPY_MOST_REACHED = 64 };

typedef struct {
    bool is_foreign; /* Something else was met, whose code might run; or there was too much. */
    int budget, count;
    PyObject *arrays[VCLPY_MOST_REACHED]; /* Real or deferred, and counted. */
    bool written[VCLPY_MOST_REACHED];
} vclpy_reach;

/* Whether using it can run none of the user's code, and touch no array. */
bool vclpy_is_inert(PyObject *object);
/* One of Python's own containers, or an iterator over one. */
bool vclpy_is_plain_container(PyObject *object);

/* An ndarray that NumPy treats as any other: of that very type, or a memmap. */
static inline bool vclpy_is_ndarray(PyObject *object) {
    return PyArray_CheckExact(object) || Py_IS_TYPE(object, (PyTypeObject *)vclpy_front.memmap);
}

static inline bool vclpy_is_any_ndarray(PyObject *object) {
    return vclpy_is_ndarray(object) || vclpy_is_deferred(object);
}

void vclpy_reach_begin(vclpy_reach *reach);
void vclpy_reach_add(vclpy_reach *reach, PyObject *object, vclpy_use use);
/* Adds a call's arguments. The last of `uses` stands for the remaining positional ones. */
void vclpy_reach_add_call(vclpy_reach *reach, const vclpy_call *call, const char *uses);
/* Makes the arrays real, and their bytes right. */
bool vclpy_reach_finish(const vclpy_reach *reach);
void vclpy_reach_end(vclpy_reach *reach);

/* Makes one object, or a call's arguments, safe for such a use; through a barrier if need be. */
bool vclpy_expose(PyObject *object, vclpy_use use);
PyObject *vclpy_call_exposed(const vclpy_call *call, const char *uses);
