/* Finalisers. Python calls `__del__` from no hook, so a class that has one gets a barrier put
 * before it, in its C slot, where no program can see that. */
#pragma once

#include "python/accelerate/front.h"

void vclpy_guard_finaliser(PyTypeObject *type);

/* Call with any object whose attributes accelerated code uses. */
static inline void vclpy_note_instance(PyObject *object) {
    if (Py_TYPE(object)->tp_finalize)
        vclpy_guard_finaliser(Py_TYPE(object));
}
