/* What the files of the extension module share. They alone see Python and NumPy.
 *
 * Functions that return an object give a new reference, or NULL with an exception set. Those that
 * return bool set an exception when they return false, unless they say otherwise. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL vclpy_numpy_api
#ifndef VCLPY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "graph/array.h"

/* For a method table, whose entries all have one type. */
#define VCLPY_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))
#define VCLPY_KEYWORDS (METH_FASTCALL | METH_KEYWORDS)

/* errors.c */

/* Turns a failure into the exception that NumPy would raise. Returns NULL. */
PyObject *vclpy_raise(vcl_status status);

static inline bool vclpy_check(vcl_status status) {
    if (status != VCL_OK)
        vclpy_raise(status);
    return status == VCL_OK;
}

/* PyErr_Format for a function that returns bool. */
#define vclpy_refuse(...) (PyErr_Format(__VA_ARGS__), false)

/* pyvcl._core.Unsupported: the call is left to NumPy, and has changed nothing. It is a TypeError,
 * for those functions that have nobody to leave it to. */
extern PyObject *vclpy_unsupported;
#define vclpy_decline(...) vclpy_refuse(vclpy_unsupported, __VA_ARGS__)

/* Whether the exception that is set is that one, which is then cleared. */
bool vclpy_take_decline(void);

/* These warn at the line that called into pyvcl; the second if the cast drops imaginary parts. */
bool vclpy_warn(PyObject *category, const char *message);
bool vclpy_warn_of_cast(vcl_dtype from, vcl_dtype to);

bool vclpy_add_errors(PyObject *module);

/* array_type.c */

typedef struct {
    PyObject_HEAD PyObject *weak_references;
    vcl_array array; /* Last: a lone element is allocated without its axes. */
} vclpy_array_object;

extern PyTypeObject *vclpy_array_type;

static inline bool vclpy_is_array(PyObject *object) {
    return Py_TYPE(object) == vclpy_array_type;
}

static inline vcl_array *vclpy_array(PyObject *object) {
    return &((vclpy_array_object *)object)->array;
}

/* An Array that takes over `array`. */
PyObject *vclpy_wrap(vcl_array *array);

/* The same for what a routine has just made, or its exception. */
static inline PyObject *vclpy_result(vcl_status status, vcl_array *array) {
    return status == VCL_OK ? vclpy_wrap(array) : vclpy_raise(status);
}

/* A guess that the caller's expression made this object, and will drop it after the operation.
 * `held` counts the references that the operation itself has added. */
bool vclpy_is_temporary(PyObject *object, int held);

bool vclpy_add_array_type(PyObject *module);

/* The parts of the Array type, and of the module, that other files provide. */

extern const PyType_Slot vclpy_operator_slots[], vclpy_subscript_slots[], vclpy_scalar_slots[];
extern PyMethodDef vclpy_array_methods[], vclpy_reduction_methods[], vclpy_scalar_methods[],
    vclpy_exchange_methods[], vclpy_dispatch_methods[];
extern PyMethodDef vclpy_routine_functions[], vclpy_reduction_functions[],
    vclpy_exchange_functions[], vclpy_dispatch_functions[], vclpy_accelerate_functions[],
    vclpy_handover_functions[], vclpy_device_functions[], vclpy_testing_functions[],
    vclpy_tuning_functions[], vclpy_chooser_functions[], vclpy_driver_functions[];

/* scalars.c */

/* The first element as a Python bool, int, float or complex. */
PyObject *vclpy_item(const vcl_array *array);
PyObject *vclpy_numpy_scalar(const vcl_array *array);

/* function.c */

/* Calls a native function, or a Function's own without asking NumPy's signature. However that
 * declines, the result is NotImplemented. `keywords` may be NULL. */
PyObject *vclpy_attempt(PyObject *native, PyObject *args, PyObject *keywords);

bool vclpy_add_function_types(PyObject *module);

/* dispatch.c */

typedef struct {
    PyObject *ufunc, *function, *method, *operator, * reduce, *functions;
} vclpy_hook_table;

extern vclpy_hook_table vclpy_hooks;

/* `result`, unless that is NULL for a decline: then NumPy's method of that name gets the call. */
PyObject *vclpy_or_numpy_method(PyObject *result, const char *name, PyObject *self,
                                PyObject *const *args, Py_ssize_t count, PyObject *keywords);

/* One past the operations of ops.def, for the places that treat both alike. */
enum { VCLPY_MATMUL = VCL_OP_COUNT };

/* NumPy's function for an operation; a borrowed reference. */
PyObject *vclpy_ufunc(int op);

/* Applies an operation to Python objects, writing to `out` and returning it if it is not NULL.
 * Returns NotImplemented where only NumPy can give NumPy's result. */
PyObject *vclpy_apply(int op, PyObject *const *objects, const vcl_dtype *dtype, PyObject *out);

bool vclpy_add_elementwise(PyObject *module);

/* shortcuts.c */

bool vclpy_find_shortcuts(PyObject *numpy);
/* A NumPy function's result for a tuple of positional arguments, or NotImplemented. */
PyObject *vclpy_try_shortcut(PyObject *function, PyObject *args);
PyObject *vclpy_call_shortcut(PyObject *function, PyObject *const *args, Py_ssize_t count);
bool vclpy_has_shortcut(PyObject *function);

/* settings.c */

bool vclpy_add_settings(PyObject *module);

/* chooser.c */

/* Stores what has been learnt, and ends the work in the background. */
void vclpy_close_chooser(void);

void vclpy_register_numpy_workers(void);

/* Takes over `item`, and drops the list if anything has failed. */
static inline void vclpy_append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}
/* Has OpenCL stopped once the interpreter is gone, so that exit handlers and finalisers can use it.
 */
void vclpy_stop_drivers_last(void);

/* kernels/ */

bool vclpy_add_kernels(PyObject *module);
/* The Array behind an Image, borrowed; NULL, with no exception, for anything else. */
PyObject *vclpy_image_contents(PyObject *object);

/* accelerate/ */

bool vclpy_add_front_end(PyObject *module);
