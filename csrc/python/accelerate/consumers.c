#include "python/accelerate/consumers.h"

#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/iteration.h"
#include "python/accelerate/operators.h"
#include "python/accelerate/reach.h"

/* The items of a generator's first form and then of its second. It is never stored anywhere. */
typedef struct {
    PyObject_HEAD PyObject *source;
    PyObject *plain; /* Makes the second form, if there is one. */
    PyObject *first; /* An item that has been looked at, and is yet to be given. */
    bool has_hooks, are_read;
} items;

static PyTypeObject *items_type;

static PyObject *next_item(PyObject *object) {
    items *self = (items *)object;
    if (!self->has_hooks && !self->first)
        return Py_TYPE(self->source)->tp_iternext(self->source);
    PyObject *item = self->first ? self->first : PyIter_Next(self->source);
    self->first = NULL;
    /* The consumer adds or compares it to earlier ones, which must not have become stale. */
    if (item && self->are_read && !vclpy_is_inert(item) &&
        !vclpy_barrier(VCLPY_KEEP_LOCALS, (PyObject *)Py_TYPE(item)))
        Py_CLEAR(item);
    if (item || PyErr_Occurred() || !self->plain)
        return item;
    PyObject *rest = vclpy_loop_rest();
    PyObject *generator = rest ? PyObject_CallOneArg(self->plain, rest) : NULL;
    Py_XDECREF(rest);
    if (!generator)
        return NULL;
    Py_SETREF(self->source, generator);
    self->has_hooks = false;
    return next_item(object);
}

static void dealloc(PyObject *object) {
    items *self = (items *)object;
    Py_DECREF(self->source);
    Py_XDECREF(self->first);
    PyObject_Free(object);
    Py_DECREF(items_type);
}

/* Steals `source`, and borrows `plain`. */
static items *new_items(PyObject *source, PyObject *plain) {
    items *self = source ? PyObject_New(items, items_type) : NULL;
    if (self)
        *self = (items){self->ob_base, source, plain, NULL, true, false};
    else
        Py_XDECREF(source);
    return self;
}

static PyObject *call_with_items(const vclpy_call *call, items *all) {
    PyObject *args[] = {(PyObject *)all, call->count > 1 ? call->args[1] : NULL};
    return PyObject_Vectorcall(call->callee, args, (size_t)call->count, NULL);
}

/* Python has its own, more accurate, way to add floats. */
static PyObject *add_up(const vclpy_call *call, items *all) {
    PyObject *start = call->count > 1 ? call->args[1] : NULL;
    all->first = next_item((PyObject *)all);
    if (!all->first)
        return PyErr_Occurred() ? NULL : start ? Py_NewRef(start) : PyLong_FromLong(0);
    if (!vclpy_is_any_ndarray(all->first)) {
        all->are_read = true;
        return !start || vclpy_expose(start, VCLPY_READS) ? call_with_items(call, all) : NULL;
    }
    PyObject *total = start ? Py_NewRef(start) : PyLong_FromLong(0);
    for (PyObject *item; total && (item = PyIter_Next((PyObject *)all)); Py_DECREF(item))
        Py_SETREF(total, all->has_hooks
                             ? vclpy_binary(call->site, VCLPY_OPERATOR_add, total, item, false)
                             : PyNumber_Add(total, item));
    if (PyErr_Occurred())
        Py_CLEAR(total);
    return total;
}

static bool is_sum(const vclpy_call *call) {
    return call->callee == VCLPY_BUILTIN("builtins", "sum") && call->count <= 2 &&
           (call->count == 1 || PyLong_CheckExact(call->args[1]) ||
            PyFloat_CheckExact(call->args[1]) || vclpy_is_any_ndarray(call->args[1]));
}

static PyObject *use_up(const vclpy_call *call, items *all) {
    if (!all)
        return NULL;
    all->are_read = !is_sum(call) && !PyType_Check(call->callee);
    PyObject *result = is_sum(call) ? add_up(call, all) : call_with_items(call, all);
    Py_DECREF(all);
    return result;
}

PyObject *vclpy_sum(const vclpy_call *call) {
    if (call->count == 0 || call->keywords || !is_sum(call) ||
        !(PyList_CheckExact(call->args[0]) || PyTuple_CheckExact(call->args[0])) ||
        Py_SIZE(call->args[0]) == 0 ||
        !vclpy_is_any_ndarray(PySequence_Fast_GET_ITEM(call->args[0], 0)))
        return vclpy_call_exposed(call, "r");
    return use_up(call, new_items(PyObject_GetIter(call->args[0]), NULL));
}

static bool is_consumer(const vclpy_call *call) {
    PyObject *callee = call->callee;
    return is_sum(call) || (call->count == 1 && (callee == (PyObject *)&PyList_Type ||
                                                 callee == (PyObject *)&PyTuple_Type ||
                                                 callee == VCLPY_BUILTIN("builtins", "min") ||
                                                 callee == VCLPY_BUILTIN("builtins", "max") ||
                                                 callee == VCLPY_BUILTIN("builtins", "any") ||
                                                 callee == VCLPY_BUILTIN("builtins", "all")));
}

PyObject *vclpy_consume(const vclpy_call *call, int depth, PyObject *hooked, PyObject *plain) {
    bool has_hooks = is_consumer(call);
    PyObject *source = has_hooks
                           ? vclpy_loop_new(call->site, call->args[0], depth, VCLPY_LOOP_PACED)
                           : vclpy_unpacked(call->site, call->args[0], 1);
    if (source)
        Py_SETREF(source, PyObject_CallOneArg(has_hooks ? hooked : plain, source));
    if (has_hooks || !source)
        return use_up(call, new_items(source, plain));
    PyObject *args[] = {source, call->count > 1 ? call->args[1] : NULL};
    Py_SETREF(source,
              vclpy_dispatch(&(vclpy_call){call->site, call->callee, args, call->count, NULL}));
    return source;
}

bool vclpy_start_consumers(void) {
    PyType_Slot slots[] = {{Py_tp_iter, PyObject_SelfIter},
                           {Py_tp_iternext, next_item},
                           {Py_tp_dealloc, dealloc},
                           {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Items", sizeof(items), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    items_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return items_type != NULL;
}
