#include "python/accelerate/lists.h"

#include <numpy/arrayscalars.h>

static bool is_long_list(PyObject *object) {
    enum { LEAST_LENGTH = 64 };
    return PyList_CheckExact(object) && PyList_GET_SIZE(object) >= LEAST_LENGTH;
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

static PyObject *as_array(PyObject *term) {
    if (!is_long_list(term))
        return Py_NewRef(term);
    npy_intp length = PyList_GET_SIZE(term);
    PyObject *array = PyArray_SimpleNew(1, &length, NPY_INTP);
    npy_intp *indices = array ? PyArray_DATA((PyArrayObject *)array) : NULL;
    for (npy_intp i = 0; array && i < length; i++)
        if (!read_integer(PyList_GET_ITEM(term, i), &indices[i])) {
            Py_DECREF(array);
            return Py_NewRef(term);
        }
    return array;
}

PyObject *vclpy_with_index_arrays(PyObject *key) {
    bool has_list = false;
    for (Py_ssize_t i = 0; PyTuple_CheckExact(key) && i < PyTuple_GET_SIZE(key); i++)
        has_list |= is_long_list(PyTuple_GET_ITEM(key, i));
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
