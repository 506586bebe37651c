#include "python/numerics.h"

#include "routines/numerics.h"

static PyObject *interp(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *x, *xp, *fp;
    PyTypeObject *type = vclpy_array_type;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O!O!", type, &x, type, &xp, type, &fp))
        return NULL;
    return vclpy_result(vcl_interp(vclpy_array(x), vclpy_array(xp), vclpy_array(fp), &result),
                        &result);
}

static PyObject *correlate(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *a, *taps;
    int leads;
    long long count;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O!pL", vclpy_array_type, &a, vclpy_array_type, &taps, &leads,
                          &count))
        return NULL;
    return vclpy_result(vcl_correlate(vclpy_array(a), vclpy_array(taps), leads, count, &result),
                        &result);
}

static PyObject *factor_matrices(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *a, *b;
    int option;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "iO!O!", &option, vclpy_array_type, &a, vclpy_array_type, &b))
        return NULL;
    return vclpy_result(vcl_factor_matrices(option, vclpy_array(a), vclpy_array(b), &result),
                        &result);
}

PyMethodDef vclpy_numerics_functions[] = {
    {"interp", interp, METH_VARARGS, NULL},
    {"correlate", correlate, METH_VARARGS, NULL},
    {"factor_matrices", factor_matrices, METH_VARARGS, NULL},
    {0},
};
