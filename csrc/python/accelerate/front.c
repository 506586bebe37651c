#include "python/accelerate/front.h"

#include "python/accelerate/consumers.h"
#include "python/accelerate/deferred.h"
#include "python/accelerate/entry.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/iteration.h"
#include "python/accelerate/manager.h"
#include "python/accelerate/models.h"
#include "python/accelerate/operand.h"
#include "python/accelerate/operators.h"
#include "python/accelerate/site.h"

vclpy_front_table vclpy_front;
int64_t vclpy_large = VCLPY_USUAL_LARGE;

PyObject *vclpy_ask(PyObject *function, PyObject *args) {
    if (!args)
        return NULL;
    PyThreadState_EnterTracing(PyThreadState_Get());
    Py_SETREF(args, PyObject_Call(function, args, NULL));
    PyThreadState_LeaveTracing(PyThreadState_Get());
    return args;
}

/* Without memory for a name, a hook gets None, and fails with a TypeError. */
PyObject *vclpy_intern(PyObject **cache, const char *text) {
    *cache = PyUnicode_InternFromString(text);
    return *cache ? *cache : Py_None;
}

static PyObject *originals;

/* The program may have replaced `getattr` or the like by now. */
PyObject *vclpy_import(PyObject **cache, const char *module, const char *name) {
    PyObject *namespace = PyDict_GetItemString(originals, module);
    *cache = namespace ? Py_XNewRef(PyDict_GetItemString(namespace, name)) : NULL;
    return *cache ? *cache : Py_None;
}

static PyObject *install(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"rewrite",         "classify",      "read_policy", "warn_of_fault",
                            "report",          "object_to",     "models",      "inert_types",
                            "container_types", "adaptor_types", "memmap",      "error_state",
                            "warnings",        "originals",     "loops",       NULL};
    vclpy_front_table t;
    if (vclpy_front.rewrite)
        return PyErr_Format(PyExc_RuntimeError, "the front end has been installed already");
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "OOOOOOO!O!O!O!O!O!OO!(OOOOO)", names, &t.rewrite, &t.classify,
            &t.read_policy, &t.warn_of_fault, &t.report, &t.object_to, &PyDict_Type, &t.models,
            &PySet_Type, &t.inert_types, &PySet_Type, &t.container_types, &PySet_Type,
            &t.adaptor_types, &PyType_Type, &t.memmap, &PyContextVar_Type, &t.error_state,
            &t.warnings, &PyDict_Type, &originals, &t.translate_loop, &t.resume_loop, &t.items_of,
            &t.iterate_from, &t.report_loop) ||
        !vclpy_start_functions() || !vclpy_start_operators())
        return NULL;
    PyObject *value;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, NULL, &value);)
        Py_INCREF(value);
    Py_INCREF(args);
    vclpy_front = t;
    Py_RETURN_NONE;
}

static PyObject *large_size(PyObject *Py_UNUSED(module), PyObject *args) {
    long long size = VCLPY_USUAL_LARGE;
    if (!PyArg_ParseTuple(args, "|L", &size))
        return NULL;
    vclpy_large = size;
    Py_RETURN_NONE;
}

PyMethodDef vclpy_accelerate_functions[] = {
    {"install_front_end", VCLPY_FUNCTION(install), METH_VARARGS | METH_KEYWORDS, NULL},
    {"large_size", large_size, METH_VARARGS, NULL},
    {0},
};

bool vclpy_add_front_end(PyObject *module) {
    /* Later releases of NumPy may add fields. */
    vclpy_deferred_type.tp_basicsize = PyArray_Type.tp_basicsize;
    return PyType_Ready(&vclpy_deferred_type) == 0 && vclpy_start_operands() &&
           vclpy_start_iteration() && vclpy_start_consumers() && vclpy_start_managers() &&
           vclpy_add_site_type(module) && vclpy_add_entry_type(module) &&
           vclpy_add_model_type(module);
}
