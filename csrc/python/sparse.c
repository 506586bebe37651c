#include "python/sparse.h"

#include "backends/host/sparse/ilu.h"
#include "routines/sparse.h"

static PyObject *sparse_product(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *values, *indices, *starts, *dense;
    PyTypeObject *type = vclpy_array_type;
    int fuses;
    if (!PyArg_ParseTuple(args, "O!O!O!O!p", type, &values, type, &indices, type, &starts, type,
                          &dense, &fuses))
        return NULL;
    vcl_csr matrix = {vclpy_array(values), vclpy_array(indices), vclpy_array(starts)};
    vcl_array result;
    return vclpy_result(vcl_sparse_product(&matrix, vclpy_array(dense), fuses, &result), &result);
}

static bool is_vector_of(PyArrayObject *array, int type) {
    return PyArray_NDIM(array) == 1 && PyArray_TYPE(array) == type && PyArray_ISCARRAY(array);
}

static bool has_ordered_starts(const vcl_ilu_matrix *matrix, int64_t entries) {
    for (int64_t row = 0; row < matrix->rows; row++)
        if (matrix->starts[row] > matrix->starts[row + 1])
            return false;
    return matrix->rows >= 0 && matrix->starts[0] == 0 && matrix->starts[matrix->rows] == entries;
}

static PyObject *factor_incompletely(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArrayObject *values, *indices, *starts;
    if (!PyArg_ParseTuple(args, "O!O!O!", &PyArray_Type, &values, &PyArray_Type, &indices,
                          &PyArray_Type, &starts))
        return NULL;
    vcl_ilu_matrix matrix = {PyArray_SIZE(starts) - 1, PyArray_DATA(starts), PyArray_DATA(indices),
                             PyArray_DATA(values), is_vector_of(values, NPY_COMPLEX128)};
    if (!(matrix.is_complex || is_vector_of(values, NPY_FLOAT64)) ||
        !is_vector_of(indices, NPY_INT64) || !is_vector_of(starts, NPY_INT64) ||
        !PyArray_SAMESHAPE(values, indices) || !has_ordered_starts(&matrix, PyArray_SIZE(values)))
        return PyErr_Format(PyExc_ValueError, "expected the arrays of a CSR matrix, in 64 bits");
    return vclpy_check(vcl_ilu_factor(&matrix)) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef vclpy_sparse_functions[] = {
    {"sparse_product", sparse_product, METH_VARARGS, NULL},
    {"factor_incompletely", factor_incompletely, METH_VARARGS, NULL},
    {0},
};
