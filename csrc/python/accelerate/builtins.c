#include "python/accelerate/builtins.h"

#include "base/numeric.h"
#include "python/accelerate/attributes.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/consumers.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/items.h"
#include "python/accelerate/loans.h"
#include "python/accelerate/operators.h"
#include "python/accelerate/policy.h"
#include "python/accelerate/reach.h"
#include "python/accelerate/sparse.h"

#define ACTION(name) static PyObject *name(const vclpy_call *call, const vclpy_model *model)

enum { FEW_ARGUMENTS = 8 };

static bool takes(const vclpy_call *call, Py_ssize_t count) {
    return call->count == count && !call->keywords;
}

ACTION(call_exposed) {
    return vclpy_call_exposed(call, model->uses);
}

/* It may look at the caller's variables, start a debugger, or change what a warning does. */
ACTION(call_after_everything) {
    (void)model;
    PyObject *result = vclpy_call_foreign(call, VCLPY_FINISH_ALL);
    vclpy_forget_policy();
    return result;
}

/* The time that a program measures has to include its work. */
ACTION(read_clock) {
    return vclpy_compute_all() ? call_exposed(call, model) : NULL;
}

/* Text may go down a pipe, and a deque is a queue between threads. */
ACTION(write_text) {
    return vclpy_loans_end_shared(false) ? call_exposed(call, model) : NULL;
}

ACTION(enqueue) {
    return vclpy_loans_end_shared(true) ? call_exposed(call, model) : NULL;
}

ACTION(iterate) {
    if (call->count > FEW_ARGUMENTS || call->keywords || !vclpy_has_work())
        return call_exposed(call, model);
    PyObject *args[FEW_ARGUMENTS], *result = NULL;
    Py_ssize_t count = 0;
    while (count < call->count && (args[count] = vclpy_rows_of(call->site, call->args[count])))
        count++;
    if (count == call->count)
        result = call_exposed(&(vclpy_call){call->site, call->callee, args, count, NULL}, model);
    while (count > 0)
        Py_DECREF(args[--count]);
    return result;
}

/* Another metaclass, or a hook of the user's, could have its own idea of an instance. */
static bool is_plain_class(PyObject *object) {
    for (Py_ssize_t i = 0; PyTuple_CheckExact(object) && i < PyTuple_GET_SIZE(object); i++)
        if (PyTuple_Check(PyTuple_GET_ITEM(object, i)) ||
            !is_plain_class(PyTuple_GET_ITEM(object, i)))
            return false;
    if ((PyObject *)Py_TYPE(object) != VCLPY_BUILTIN("abc", "ABCMeta"))
        return PyTuple_CheckExact(object) || PyType_CheckExact(object);
    PyObject *hook = VCLPY_NAME("__subclasshook__");
    PyObject *module = _PyType_Lookup((PyTypeObject *)object, VCLPY_NAME("__module__"));
    return _PyType_Lookup((PyTypeObject *)object, hook) ==
               _PyType_Lookup(&PyBaseObject_Type, hook) ||
           (module && PyUnicode_Check(module) &&
            PyUnicode_CompareWithASCIIString(module, "collections.abc") == 0);
}

/* `type`, `isinstance` and the like give the same for every ndarray. */
ACTION(ask_type) {
    static PyObject *any_array;
    bool is_plain = takes(call, 1) || (takes(call, 2) && is_plain_class(call->args[1]));
    if (!is_plain || !vclpy_has_work())
        return call_exposed(call, model);
    PyObject *args[] = {call->args[0], call->args[call->count - 1]};
    if (vclpy_is_deferred(args[0])) {
        if (!any_array && !(any_array = PyArray_ZEROS(1, (npy_intp[]){0}, NPY_DOUBLE, false)))
            return NULL;
        args[0] = any_array;
    }
    bool has_own_class = Py_TYPE(args[0])->tp_getattro != PyObject_GenericGetAttr ||
                         _PyType_Lookup(Py_TYPE(args[0]), VCLPY_NAME("__class__")) !=
                             _PyType_Lookup(&PyBaseObject_Type, VCLPY_NAME("__class__"));
    return vclpy_call_exposed(&(vclpy_call){call->site, call->callee, args, call->count, NULL},
                              has_own_class ? "rk" : "k");
}

ACTION(length) {
    PyArrayObject *array = takes(call, 1) ? (PyArrayObject *)call->args[0] : NULL;
    if (array && vclpy_is_any_ndarray(call->args[0]) && PyArray_NDIM(array) > 0)
        return PyLong_FromSsize_t(PyArray_DIM(array, 0));
    return call_exposed(call, model);
}

ACTION(absolute) {
    return takes(call, 1) ? vclpy_unary(call->site, VCLPY_ABSOLUTE, call->args[0])
                          : call_exposed(call, model);
}

ACTION(sum) {
    (void)model;
    return vclpy_sum(call);
}

/* A library's stream is taken to do nothing with its text but pass it on. */
ACTION(print) {
    PyObject *stream = vclpy_call_keyword(call, "file"), *own = NULL;
    if (!vclpy_has_work() || vclpy_call_length(call) > 4 * FEW_ARGUMENTS)
        return write_text(call, model);
    stream = stream && stream != Py_None ? stream : PySys_GetObject("stdout");
    if (stream && (!vclpy_find_special(call->site, stream, VCLPY_NAME("write"), &own) ||
                   (!own && !vclpy_find_special(call->site, stream, VCLPY_NAME("flush"), &own))))
        return NULL;
    bool is_library = stream && !own && _PyType_Lookup(Py_TYPE(stream), VCLPY_NAME("write"));
    Py_XDECREF(own);
    if (!is_library)
        return vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
    for (Py_ssize_t i = 0; i < vclpy_call_length(call); i++)
        if (!(i >= call->count && call->args[i] == stream) &&
            !vclpy_expose(call->args[i], VCLPY_READS))
            return NULL;
    return vclpy_loans_end_shared(false) ? vclpy_call_directly(call) : NULL;
}

/* `getattr`, and `hasattr`, whose default is False. */
ACTION(get_attribute) {
    bool only_asks = call->callee == VCLPY_BUILTIN("builtins", "hasattr");
    if (!(takes(call, 2) || (takes(call, 3) && !only_asks)) || !PyUnicode_CheckExact(call->args[1]))
        return call_exposed(call, model);
    if (only_asks && vclpy_is_deferred(call->args[0]) &&
        vclpy_find_method(call->args[0], call->args[1]))
        Py_RETURN_TRUE;
    PyObject *value = vclpy_get_attribute(call->site, call->args[0], call->args[1]);
    if (value && only_asks)
        Py_SETREF(value, Py_NewRef(Py_True));
    if (value || !(only_asks || call->count == 3) || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return value;
    PyErr_Clear();
    return Py_NewRef(only_asks ? Py_False : call->args[2]);
}

ACTION(set_attribute) {
    if (!takes(call, 3) || !PyUnicode_CheckExact(call->args[1]))
        return call_exposed(call, model);
    return vclpy_set_attribute(call->site, call->args[0], call->args[1], call->args[2])
               ? Py_NewRef(Py_None)
               : NULL;
}

vclpy_action vclpy_builtin_action(const char *name) {
    static const struct {
        const char *name;
        vclpy_action action;
    } actions[] = {
        {"call", call_exposed},
        {"inspects", call_after_everything},
        {"clock", read_clock},
        {"writes", write_text},
        {"enqueues", enqueue},
        {"iterates", iterate},
        {"type", ask_type},
        {"len", length},
        {"abs", absolute},
        {"sum", sum},
        {"print", print},
        {"getattr", get_attribute},
        {"setattr", set_attribute},
        {"sparse", vclpy_call_sparse},
        {"operator", vclpy_call_operator},
    };
    for (int i = 0; i < VCL_COUNT_OF(actions); i++)
        if (strcmp(name, actions[i].name) == 0)
            return actions[i].action;
    return NULL;
}
