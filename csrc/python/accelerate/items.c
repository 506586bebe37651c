#include "python/accelerate/items.h"

#include "python/accelerate/arrays.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/reach.h"

typedef enum { VIEW, ELEMENT, PICKS } key_kind;

static bool is_integer(PyObject *object) {
    return PyLong_CheckExact(object) ||
           (PyArray_IsScalar(object, Integer) && vclpy_is_inert(object));
}

static key_kind kind_of(PyObject *key, PyObject *array) {
    bool is_tuple = PyTuple_CheckExact(key);
    Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(key) : 1, integers = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *term = is_tuple ? PyTuple_GET_ITEM(key, i) : key;
        if (is_integer(term))
            integers++;
        else if (term != Py_None && term != Py_Ellipsis &&
                 !(PySlice_Check(term) && vclpy_is_inert(term)))
            return PICKS;
    }
    return integers == count && count == PyArray_NDIM((PyArrayObject *)array) ? ELEMENT : VIEW;
}

/* NumPy gathers with the picked axes first. If they follow each other in the key, it then gives a
 * view that puts them back in their place. */
static bool are_picks_moved(PyObject *key, PyObject *array) {
    Py_ssize_t count = PyTuple_CheckExact(key) ? PyTuple_GET_SIZE(key) : 0;
    Py_ssize_t first = -1, last = -1, picks = 0, axes = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *term = PyTuple_GET_ITEM(key, i);
        bool is_mask = vclpy_is_any_ndarray(term) && PyArray_ISBOOL((PyArrayObject *)term);
        axes +=
            is_mask ? PyArray_NDIM((PyArrayObject *)term) : term != Py_None && term != Py_Ellipsis;
        if (term == Py_None || term == Py_Ellipsis || PySlice_Check(term))
            continue;
        first = picks++ == 0 ? i : first;
        last = i;
    }
    bool starts_empty = count > 0 && PyTuple_GET_ITEM(key, 0) == Py_Ellipsis &&
                        axes == PyArray_NDIM((PyArrayObject *)array);
    return first > starts_empty && last - first + 1 == picks;
}

static PyObject *get_from_array(const vclpy_call *call) {
    static const vclpy_model viewing = {.uses = "r", .is_native = true, .only_views = true},
                             picking = {.uses = "rx", VCLPY_SIZE_INDEX, .is_native = true},
                             one = {.uses = "r", VCLPY_SIZE_INDEX, true, .takes_memmap = true};
    PyObject *array = call->args[0];
    key_kind kind = kind_of(call->args[1], array);
    if (!vclpy_is_deferred(array) &&
        (kind == VIEW || (kind == ELEMENT && !vclpy_loans_hold((PyArrayObject *)array, false))))
        return vclpy_call_directly(call);
    PyObject *result = vclpy_call_numpy(call, kind == VIEW      ? &viewing
                                              : kind == ELEMENT ? &one
                                                                : &picking);
    return kind == PICKS && are_picks_moved(call->args[1], array) ? vclpy_deferred_as_view(result)
                                                                  : result;
}

static bool is_same_view(PyObject *one, PyObject *other) {
    if (!Py_IS_TYPE(one, Py_TYPE(other)) || !PyArray_Check(one))
        return false;
    PyArrayObject *a = (PyArrayObject *)one, *b = (PyArrayObject *)other;
    return PyArray_DATA(a) == PyArray_DATA(b) && PyArray_DESCR(a) == PyArray_DESCR(b) &&
           PyArray_SAMESHAPE(a, b) && PyArray_ISWRITEABLE(a) &&
           PyArray_CompareLists(PyArray_STRIDES(a), PyArray_STRIDES(b), PyArray_NDIM(a));
}

/* Through a view, so that only the elements which are written count. */
static PyObject *set_in_array(const vclpy_call *call) {
    static const vclpy_model whole = {.uses = "wr",
                                      .is_native = true,
                                      .warns = true,
                                      .writes_all = true,
                                      .takes_memmap = true},
                             part = {.uses = "wxr",
                                     VCLPY_SIZE_INDEX,
                                     .is_native = true,
                                     .warns = true,
                                     .takes_memmap = true};
    PyObject *array = call->args[0], *key = call->args[1], *value = call->args[2];
    if (vclpy_is_deferred(value) && vclpy_is_temporary(value, 0))
        vcl_array_mark_passing(vclpy_deferred_contents(value));
    if (kind_of(key, array) != VIEW || !vclpy_is_freely_written((PyArrayObject *)array))
        return vclpy_call_numpy(call, &part);
    PyObject *view = vclpy_get_item(call->site, array, key);
    if (!view)
        return NULL;
    /* `a[i] += b` ends by assigning a view to itself. */
    PyObject *result =
        is_same_view(view, value)
            ? Py_NewRef(Py_None)
            : vclpy_call_numpy(VCLPY_CALL(call->site, call->callee, view, Py_Ellipsis, value),
                               &whole);
    Py_DECREF(view);
    return result;
}

/* A defaultdict calls its factory for a key that it lacks. */
static bool is_plain_lookup(PyObject *object, PyObject *key) {
    if (Py_TYPE(object)->tp_as_mapping == NULL)
        return vclpy_is_plain_container(object);
    binaryfunc subscript = Py_TYPE(object)->tp_as_mapping->mp_subscript;
    if (PyDict_Check(object) && !PyDict_CheckExact(object))
        return subscript == PyDict_Type.tp_as_mapping->mp_subscript && vclpy_is_inert(key) &&
               PyDict_GetItem(object, key);
    return subscript == PyTuple_Type.tp_as_mapping->mp_subscript ||
           vclpy_is_plain_container(object);
}

/* The user's own special method if there is one, or else Python's. */
static PyObject *on_other(const vclpy_call *call, PyObject *name, const char *uses) {
    PyObject *function;
    if (!vclpy_find_special(call->site, call->args[0], name, &function))
        return NULL;
    if (!function)
        return vclpy_call_exposed(call, uses);
    Py_SETREF(function,
              vclpy_dispatch(&(vclpy_call){call->site, function, call->args, call->count, NULL}));
    return function;
}

PyObject *vclpy_get_item(vclpy_site *site, PyObject *object, PyObject *key) {
    const vclpy_call *call = VCLPY_CALL(site, VCLPY_BUILTIN("operator", "getitem"), object, key);
    if (vclpy_is_any_ndarray(object))
        return get_from_array(call);
    return on_other(call, VCLPY_NAME("__getitem__"), is_plain_lookup(object, key) ? "kr" : "r");
}

bool vclpy_set_item(vclpy_site *site, PyObject *object, PyObject *key, PyObject *value) {
    vclpy_call call = {
        site, value ? VCLPY_BUILTIN("operator", "setitem") : VCLPY_BUILTIN("operator", "delitem"),
        (PyObject *[]){object, key, value}, value ? 3 : 2, NULL};
    const char *uses = !vclpy_is_plain_container(object) ? "w" : PySlice_Check(key) ? "kri" : "krk";
    PyObject *result =
        value && vclpy_is_any_ndarray(object)
            ? set_in_array(&call)
            : on_other(&call, value ? VCLPY_NAME("__setitem__") : VCLPY_NAME("__delitem__"), uses);
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *vclpy_rows_of(vclpy_site *site, PyObject *object) {
    enum { FEW_ROWS = 64 };
    PyArrayObject *array = (PyArrayObject *)object;
    if (!vclpy_is_deferred(object) || PyArray_NDIM(array) < 2 || PyArray_DIM(array, 0) > FEW_ROWS)
        return Py_NewRef(object);
    PyObject *rows = PyTuple_New(PyArray_DIM(array, 0));
    for (Py_ssize_t i = 0; rows && i < PyTuple_GET_SIZE(rows); i++) {
        PyObject *index = PyLong_FromSsize_t(i);
        PyTuple_SET_ITEM(rows, i, index ? vclpy_get_item(site, object, index) : NULL);
        Py_XDECREF(index);
        if (!PyTuple_GET_ITEM(rows, i))
            Py_CLEAR(rows);
    }
    return rows;
}
