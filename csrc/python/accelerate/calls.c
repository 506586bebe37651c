#include "python/accelerate/calls.h"

#include "base/alloc.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/entry.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/models.h"
#include "python/accelerate/site.h"

static PyObject *dispatch_with(const vclpy_call *call, PyObject *callee, PyObject *const *first,
                               Py_ssize_t added) {
    enum { FEW = 12 };
    PyObject *few[FEW];
    Py_ssize_t length = vclpy_call_length(call);
    PyObject **args = added + length <= FEW ? few : vcl_alloc((added + length) * sizeof *args);
    if (!args)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < added + length; i++)
        args[i] = i < added ? first[i] : call->args[i - added];
    PyObject *result = vclpy_dispatch(
        &(vclpy_call){call->site, callee, args, added + call->count, call->keywords});
    if (args != few)
        free((void *)args);
    return result;
}

/* NumPy resizes only an array that one name refers to. From Python 3.14 it counts too exactly to
 * overlook the reference that a hook holds for the method, so the count is made here. */
static PyObject *resize(const vclpy_call *call, PyObject *method, PyObject *array) {
    if (!vclpy_barrier(VCLPY_FINISH_ALL, method))
        return NULL;
    if (call->keywords || Py_REFCNT(array) != 2)
        return dispatch_with(call, method, &array, 1);
    PyObject *bound = PyMethod_New(method, array), *result = NULL;
    PyObject *options = bound ? Py_BuildValue("{sO}", "refcheck", Py_False) : NULL;
    if (options)
        result = PyObject_VectorcallDict(bound, call->args, (size_t)call->count, options);
    Py_XDECREF(bound);
    Py_XDECREF(options);
    return result;
}

PyObject *vclpy_dispatch_method(const vclpy_call *call, PyObject *callee, PyObject *first) {
    if (Py_IS_TYPE(callee, &PyMethodDescr_Type) && PyDescr_TYPE(callee) == &PyArray_Type &&
        PyDescr_NAME(callee) == VCLPY_NAME("resize"))
        return resize(call, callee, first);
    return dispatch_with(call, callee, &first, 1);
}

/* The method descriptor that a bound method of a built-in type was made from, or NULL. */
static PyObject *unbind(PyObject *callee) {
    const PyCFunctionObject *bound = (PyCFunctionObject *)callee;
    if (!bound->m_self || PyModule_Check(bound->m_self))
        return NULL;
    PyObject *name = PyUnicode_InternFromString(bound->m_ml->ml_name);
    PyObject *found = name ? _PyType_Lookup(Py_TYPE(bound->m_self), name) : NULL;
    Py_XDECREF(name);
    PyErr_Clear();
    return found && Py_IS_TYPE(found, &PyMethodDescr_Type) &&
                   ((PyMethodDescrObject *)found)->d_method == bound->m_ml
               ? found
               : NULL;
}

/* Calls of what has been given keywords already go through a dict. */
static PyObject *dispatch_merged(const vclpy_call *call, PyObject *function, PyObject *first,
                                 PyObject *given) {
    PyObject *merged = PyDict_Copy(given), *result = NULL;
    for (Py_ssize_t i = call->count; merged && i < vclpy_call_length(call); i++)
        if (PyDict_SetItem(merged, PyTuple_GET_ITEM(call->keywords, i - call->count),
                           call->args[i]) < 0)
            Py_CLEAR(merged);
    PyObject *names = merged ? PySequence_Tuple(merged) : NULL;
    PyObject *args = names ? PyDict_Values(merged) : NULL;
    for (Py_ssize_t i = call->count - 1; args && i >= 0; i--)
        if (PyList_Insert(args, 0, call->args[i]) < 0)
            Py_CLEAR(args);
    if (args)
        result = dispatch_with(&(vclpy_call){call->site, function, PySequence_Fast_ITEMS(args),
                                             call->count, PyTuple_GET_SIZE(names) ? names : NULL},
                               function, PySequence_Fast_ITEMS(first), PyTuple_GET_SIZE(first));
    Py_XDECREF(merged);
    Py_XDECREF(names);
    Py_XDECREF(args);
    return result;
}

static PyObject *dispatch_partial(const vclpy_call *call) {
    PyObject *function = PyObject_GetAttr(call->callee, VCLPY_NAME("func"));
    PyObject *first = function ? PyObject_GetAttr(call->callee, VCLPY_NAME("args")) : NULL;
    PyObject *given = first ? PyObject_GetAttr(call->callee, VCLPY_NAME("keywords")) : NULL;
    PyObject *result = NULL;
    /* From Python 3.14, a partial's arguments may be placeholders. */
    bool is_simple = given && PyArg_ValidateKeywordArguments(given);
    for (Py_ssize_t i = 0; is_simple && i < PyTuple_GET_SIZE(first); i++)
        is_simple = !strstr(Py_TYPE(PyTuple_GET_ITEM(first, i))->tp_name, "_PlaceholderType");
    if (is_simple && PyDict_GET_SIZE(given) > 0)
        result = dispatch_merged(call, function, first, given);
    else if (is_simple)
        result = dispatch_with(call, function, PySequence_Fast_ITEMS(first), Py_SIZE(first));
    else if (!PyErr_Occurred())
        result = vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
    Py_XDECREF(function);
    Py_XDECREF(first);
    Py_XDECREF(given);
    return result;
}

/* What `type.__call__` does, for a class that leaves `__new__` to `object`. */
static PyObject *instantiate(const vclpy_call *call, PyObject *initialiser) {
    PyObject *nothing = PyTuple_New(0);
    PyObject *self = PyBaseObject_Type.tp_new((PyTypeObject *)call->callee, nothing, NULL);
    PyObject *result = self ? vclpy_dispatch_method(call, initialiser, self) : NULL;
    if (result && result != Py_None)
        PyErr_Format(PyExc_TypeError, "__init__() should return None, not '%.200s'",
                     Py_TYPE(result)->tp_name);
    if (result != Py_None)
        Py_CLEAR(self);
    Py_XDECREF(result);
    Py_DECREF(nothing);
    return self;
}

/* The Python function that calling a class or an instance comes down to, if there is one. */
static PyObject *function_behind(PyObject *callee) {
    PyObject *found = NULL;
    if (!PyType_Check(callee))
        found = _PyType_Lookup(Py_TYPE(callee), VCLPY_NAME("__call__"));
    else if (Py_TYPE(callee)->tp_call == PyType_Type.tp_call &&
             ((PyTypeObject *)callee)->tp_new == PyBaseObject_Type.tp_new)
        found = _PyType_Lookup((PyTypeObject *)callee, VCLPY_NAME("__init__"));
    return found && (PyFunction_Check(found) || vclpy_is_entry(found)) ? found : NULL;
}

PyObject *vclpy_call_unmodelled(const vclpy_call *call) {
    if (call->site->is_whole_program && !vclpy_mark_callbacks(call))
        return NULL;
    return vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
}

static PyObject *dispatch_unfollowed(const vclpy_call *call) {
    PyObject *callee = call->callee;
    const vclpy_model *model;
    if (!vclpy_find_model(callee, &model))
        return NULL;
    if (model)
        return model->action(call, model);
    PyObject *function = Py_XNewRef(function_behind(callee));
    bool is_followed = function && vclpy_is_entry(function);
    if (function && !is_followed && !vclpy_is_followed(call->site, function, &is_followed))
        callee = NULL;
    PyObject *result = NULL;
    if (is_followed)
        result = PyType_Check(callee) ? instantiate(call, function)
                                      : vclpy_dispatch_method(call, function, callee);
    else if (callee)
        result = vclpy_call_unmodelled(call);
    Py_XDECREF(function);
    return result;
}

static PyObject *unwrap_and_dispatch(const vclpy_call *call) {
    PyObject *callee = call->callee, *unbound;
    if (PyMethod_Check(callee))
        return vclpy_dispatch_method(call, PyMethod_GET_FUNCTION(callee),
                                     PyMethod_GET_SELF(callee));
    if (vclpy_is_entry(callee))
        return vclpy_dispatch_entry(call);
    if (PyCFunction_Check(callee) && (unbound = unbind(callee)))
        return vclpy_dispatch_method(call, unbound, PyCFunction_GET_SELF(callee));
    if ((PyObject *)Py_TYPE(callee) == VCLPY_BUILTIN("functools", "partial"))
        return dispatch_partial(call);
    return dispatch_unfollowed(call);
}

PyObject *vclpy_dispatch(const vclpy_call *call) {
    /* Callables can wrap each other to any depth, and Python then raises RecursionError. */
    enum { MOST_LAYERS = 400 };
    static _Thread_local int layers;
    bool is_followed;
    if (!vclpy_is_followed(call->site, call->callee, &is_followed))
        return NULL;
    if (is_followed)
        return vclpy_call_followed(call);
    layers++;
    PyObject *result = layers < MOST_LAYERS ? unwrap_and_dispatch(call)
                                            : vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
    layers--;
    return result;
}
