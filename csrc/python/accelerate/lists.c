#include "python/accelerate/lists.h"

#include <numpy/arrayscalars.h>

/* Gives its axes, one or two, as its first item has them; or 0 if it is no long list. */
static int shape_of(PyObject *object, npy_intp shape[2]) {
    enum { LEAST_SIZE = 64 };
    if (!PyList_CheckExact(object) || PyList_GET_SIZE(object) == 0)
        return 0;
    PyObject *first = PyList_GET_ITEM(object, 0);
    shape[0] = PyList_GET_SIZE(object);
    shape[1] = PyList_CheckExact(first) ? PyList_GET_SIZE(first) : 1;
    return (double)shape[0] * (double)shape[1] < LEAST_SIZE ? 0 : 1 + PyList_CheckExact(first);
}

static bool read_integer(PyObject *item, npy_intp *index) {
    int overflow = 0;
    if (PyLong_CheckExact(item))
        *index = PyLong_AsLongAndOverflow(item, &overflow);
    else if (Py_IS_TYPE(item, &PyLongArrType_Type))
        *index = PyArrayScalar_VAL(item, Long);
    else
        return false;
    return !overflow;
}

static bool read_row(PyObject *row, npy_intp length, npy_intp *indices) {
    bool is_read = PyList_CheckExact(row) && PyList_GET_SIZE(row) == length;
    for (npy_intp i = 0; is_read && i < length; i++)
        is_read = read_integer(PyList_GET_ITEM(row, i), &indices[i]);
    return is_read;
}

static PyObject *as_array(PyObject *term) {
    npy_intp shape[2];
    int ndim = shape_of(term, shape);
    if (!ndim)
        return Py_NewRef(term);
    PyObject *array = PyArray_SimpleNew(ndim, shape, NPY_INTP);
    npy_intp *indices = array ? PyArray_DATA((PyArrayObject *)array) : NULL;
    bool is_read = array && (ndim == 2 || read_row(term, shape[0], indices));
    for (npy_intp i = 0; is_read && ndim == 2 && i < shape[0]; i++)
        is_read = read_row(PyList_GET_ITEM(term, i), shape[1], indices + i * shape[1]);
    if (array && !is_read)
        Py_SETREF(array, Py_NewRef(term));
    return array;
}

PyObject *vclpy_with_index_arrays(PyObject *key) {
    bool has_list = false;
    for (Py_ssize_t i = 0; PyTuple_CheckExact(key) && i < PyTuple_GET_SIZE(key); i++)
        has_list |= shape_of(PyTuple_GET_ITEM(key, i), (npy_intp[2]){0}) > 0;
    if (!has_list)
        return as_array(key);
    PyObject *terms = PyTuple_New(PyTuple_GET_SIZE(key));
    for (Py_ssize_t i = 0; terms && i < PyTuple_GET_SIZE(key); i++) {
        PyTuple_SET_ITEM(terms, i, as_array(PyTuple_GET_ITEM(key, i)));
        if (!PyTuple_GET_ITEM(terms, i))
            Py_CLEAR(terms);
    }
    return terms;
}
