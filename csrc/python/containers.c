#include "python/containers.h"

enum { DEEPEST_CONTAINER = 16 };

static bool is_named_tuple(PyObject *object) {
    return PyTuple_Check(object) && PyObject_HasAttrString(object, "_fields");
}

/* Those whose `copy` method gives another of the same type. */
static bool is_standard_dict(PyObject *object) {
    return PyDict_Check(object) &&
           (PyDict_CheckExact(object) || PyODict_CheckExact(object) ||
            strcmp(Py_TYPE(object)->tp_name, "collections.defaultdict") == 0);
}

bool vclpy_is_container(PyObject *object, int depth) {
    return depth < DEEPEST_CONTAINER && (PyTuple_CheckExact(object) || PyList_CheckExact(object) ||
                                         is_standard_dict(object) || is_named_tuple(object));
}

static bool may_hold_arrays(PyObject *object) {
    return !PyFloat_CheckExact(object) && !PyLong_CheckExact(object) &&
           !PyUnicode_CheckExact(object);
}

static PyObject *rebuild_dict(PyObject *dict, PyObject *values) {
    PyObject *copy =
        PyDict_CheckExact(dict) ? PyDict_New() : PyObject_CallMethod(dict, "copy", NULL);
    PyObject *key, *value;
    for (Py_ssize_t place = 0, i = 0;
         copy && i < PyList_GET_SIZE(values) && PyDict_Next(dict, &place, &key, &value); i++)
        if (PyObject_SetItem(copy, key, PyList_GET_ITEM(values, i)) < 0)
            Py_CLEAR(copy);
    return copy;
}

static PyObject *rebuild(PyObject *container, PyObject *items) {
    if (PyList_Check(container))
        return Py_NewRef(items);
    if (PyDict_Check(container))
        return rebuild_dict(container, items);
    return PyTuple_CheckExact(container) ? PyList_AsTuple(items)
                                         : PyObject_CallMethod(container, "_make", "(O)", items);
}

PyObject *vclpy_map_items(void *context, PyObject *container, vclpy_visitor visit, int depth) {
    PyObject *items =
        PyDict_Check(container) ? PyDict_Values(container) : PySequence_List(container);
    bool changed = false;
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(items); i++) {
        PyObject *item = PyList_GET_ITEM(items, i);
        if (!may_hold_arrays(item))
            continue;
        PyObject *mapped = visit(context, item, depth + 1);
        changed |= mapped != item;
        if (!mapped || PyList_SetItem(items, i, mapped) < 0)
            Py_CLEAR(items);
    }
    if (items)
        Py_SETREF(items, changed ? rebuild(container, items) : Py_NewRef(container));
    return items;
}

PyObject *vclpy_by_id(PyObject *table, PyObject *key) {
    PyObject *id = PyLong_FromVoidPtr(key);
    PyObject *value = id ? PyDict_GetItem(table, id) : NULL;
    Py_XDECREF(id);
    return value;
}

bool vclpy_set_by_id(PyObject *table, PyObject *key, PyObject *value) {
    PyObject *id = value ? PyLong_FromVoidPtr(key) : NULL;
    bool stored = id && PyDict_SetItem(table, id, value) == 0;
    Py_XDECREF(id);
    return stored;
}
