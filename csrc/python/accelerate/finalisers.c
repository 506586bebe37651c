#include "python/accelerate/finalisers.h"

#include "python/accelerate/barrier.h"

/* The one function that Python gives every class whose `__del__` is written in Python. */
static destructor call_del;

static void finalise(PyObject *object) {
    if (vclpy_has_work()) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        if (!vclpy_barrier(VCLPY_KEEP_LOCALS, VCLPY_NAME("__del__")))
            PyErr_WriteUnraisable(object);
        PyErr_Restore(type, value, traceback);
    }
    call_del(object);
}

void vclpy_guard_finaliser(PyTypeObject *type) {
    if (type->tp_finalize == finalise || !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
        return;
    PyObject *method = _PyType_Lookup(type, VCLPY_NAME("__del__"));
    if (method && PyFunction_Check(method) && (!call_del || type->tp_finalize == call_del)) {
        call_del = type->tp_finalize;
        type->tp_finalize = finalise;
    }
}
