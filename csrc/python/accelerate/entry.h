/* What `accelerate` returns: the way into accelerated code. It is written in C so that it adds no
 * frame to a traceback or to a warning's stack level. */
#pragma once

#include "python/accelerate/front.h"

extern PyTypeObject *vclpy_entry_type;

static inline bool vclpy_is_entry(PyObject *object) {
    return Py_IS_TYPE(object, vclpy_entry_type);
}

/* A call of one from accelerated code, which needs no barrier at its end. */
PyObject *vclpy_dispatch_entry(const vclpy_call *call);

bool vclpy_add_entry_type(PyObject *module);
