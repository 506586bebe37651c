/* The primitives beneath histograms, `ufunc.at`, `reduceat` and order statistics; see _core.pyi. */
#include "python/statistics.h"

#include "engine/evaluate.h"
#include "ir/kinds/statistics.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/statistics.h"

static int parse_reduction(PyObject *name, void *result) {
    static const char *const names[] = {"sum", "min", "max"};
    static const vcl_reduction reductions[] = {VCL_REDUCE_SUM, VCL_REDUCE_MIN, VCL_REDUCE_MAX};
    for (size_t i = 0; PyUnicode_Check(name) && i < sizeof names / sizeof *names; i++) {
        *(vcl_reduction *)result = reductions[i];
        if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0)
            return 1;
    }
    return vclpy_refuse(PyExc_ValueError, "expected sum, min or max");
}

/* The second is released even if the first could not be read. */
static bool read_two(PyObject *first, PyObject *second, vclpy_operand *operands) {
    operands[1].room.base = NULL;
    return vclpy_operand_read(first, &operands[0]) && vclpy_operand_read(second, &operands[1]);
}

static PyObject *finish(vcl_status status, vcl_array *result, vclpy_operand *operands) {
    vclpy_operand_release(&operands[0]);
    vclpy_operand_release(&operands[1]);
    return vclpy_result(status, result);
}

static PyObject *tally(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *positions, *values, *start;
    vcl_reduction reduction;
    Py_ssize_t bins;
    int wraps;
    if (!PyArg_ParseTuple(args, "O&OOO!np", parse_reduction, &reduction, &positions, &values,
                          vclpy_array_type, &start, &bins, &wraps))
        return NULL;
    vclpy_operand in[2];
    vcl_array result, second;
    vcl_scalar highest = {0};
    vcl_status status = read_two(positions, values, in)
                            ? vcl_tally((int)reduction | (wraps ? VCL_TALLY_WRAPS : 0), in[0].array,
                                        in[1].array, vclpy_array(start), bins, &result, &second)
                            : VCL_RAISED;
    if (status == VCL_OK) {
        status = vcl_evaluate_element(&second, &highest);
        vcl_array_release(&second);
        if (status != VCL_OK)
            vcl_array_release(&result);
    }
    PyObject *array = finish(status, &result, in);
    return array ? Py_BuildValue("NL", array, (long long)highest.i64) : NULL;
}

static PyObject *place(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *elements, *edges;
    vclpy_operand in[2];
    vcl_array result;
    if (!PyArg_ParseTuple(args, "OO", &elements, &edges))
        return NULL;
    return finish(read_two(elements, edges, in) ? vcl_place(in[0].array, in[1].array, &result)
                                                : VCL_RAISED,
                  &result, in);
}

static PyObject *select_ranks(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *rows, *ranks;
    int spreads_nan;
    vclpy_operand in[2];
    vcl_array result;
    if (!PyArg_ParseTuple(args, "OOp", &rows, &ranks, &spreads_nan))
        return NULL;
    return finish(read_two(rows, ranks, in)
                      ? vcl_select(in[0].array, in[1].array, spreads_nan, &result)
                      : VCL_RAISED,
                  &result, in);
}

static PyObject *partition(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *rows, *ranks;
    int as_numpy;
    vclpy_operand in[2];
    vcl_array result;
    if (!PyArg_ParseTuple(args, "OOp", &rows, &ranks, &as_numpy))
        return NULL;
    return finish(read_two(rows, ranks, in)
                      ? vcl_partition(in[0].array, in[1].array, as_numpy, &result)
                      : VCL_RAISED,
                  &result, in);
}

static PyObject *fold_segments(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *elements, *starts;
    vcl_reduction reduction;
    vclpy_operand in[2];
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O&OO", parse_reduction, &reduction, &elements, &starts))
        return NULL;
    return finish(read_two(elements, starts, in)
                      ? vcl_fold_segments(reduction, in[0].array, in[1].array, &result)
                      : VCL_RAISED,
                  &result, in);
}

PyMethodDef vclpy_statistics_functions[] = {
    {"tally", tally, METH_VARARGS, NULL},
    {"place", place, METH_VARARGS, NULL},
    {"select_ranks", select_ranks, METH_VARARGS, NULL},
    {"partition", partition, METH_VARARGS, NULL},
    {"fold_segments", fold_segments, METH_VARARGS, NULL},
    {0},
};
