/* Reductions and scans, with NumPy's arguments. */
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/reduce.h"

enum { AXIS, DTYPE, OUT, KEEPDIMS, INITIAL, WHERE, OPTION_COUNT };

static const char *const option_names[] = {"axis",    "dtype", "out", "keepdims",
                                           "initial", "where", NULL};

static bool takes_dtype(int statistic) {
    return statistic == VCL_REDUCE_SUM || statistic == VCL_REDUCE_PROD ||
           statistic == VCL_STATISTIC_MEAN;
}

static bool parse_options(int statistic, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords, PyObject **options) {
    static const char *const untyped[] = {"axis", "out", "keepdims", "initial", "where", NULL};
    const char *name = vcl_statistic_name(statistic);
    if (takes_dtype(statistic))
        return vclpy_parse(name, option_names, 0, args, count, keywords, options);
    if (!vclpy_parse(name, untyped, 0, args, count, keywords, options + 1))
        return false;
    options[AXIS] = options[DTYPE];
    options[DTYPE] = NULL;
    return true;
}

static PyObject *call_hook(int statistic, PyObject *object, PyObject *const *options) {
    PyObject *args = Py_BuildValue("sO", vcl_statistic_name(statistic), object);
    PyObject *keywords = args ? PyDict_New() : NULL;
    for (int i = 0; keywords && i < OPTION_COUNT; i++)
        if (options[i] && PyDict_SetItemString(keywords, option_names[i], options[i]) < 0)
            Py_CLEAR(keywords);
    PyObject *result = keywords ? PyObject_Call(vclpy_hooks.reduce, args, keywords) : NULL;
    Py_XDECREF(args);
    Py_XDECREF(keywords);
    return result;
}

static PyObject *deliver(vcl_array *result, PyObject *out) {
    vclpy_operand to;
    to.room.base = NULL;
    bool done = false;
    if (!vclpy_is_array(out) &&
        !(PyArray_CheckExact(out) && vclpy_extent_of((PyArrayObject *)out).is_usable))
        PyErr_Format(PyExc_TypeError, "out must be an Array or a plain NumPy array");
    else if (vclpy_operand_read(out, &to))
        done = vclpy_check(vcl_layout_same_shape(&to.array->layout, &result->layout)
                               ? vcl_assign(to.array, result)
                               : vcl_fail(VCL_VALUE_ERROR,
                                          "a result of shape %s cannot go to an "
                                          "output of shape %s",
                                          vcl_layout_describe(&result->layout).text,
                                          vcl_layout_describe(&to.array->layout).text));
    vclpy_operand_release(&to);
    vcl_array_release(result);
    return done ? Py_NewRef(out) : NULL;
}

/* Without a dtype, a sum is as wide as its output. */
static bool find_dtype(int statistic, const vcl_array *array, PyObject *const *options,
                       vcl_dtype *dtype, bool *is_given) {
    *is_given = vclpy_is_given(options[DTYPE]);
    if (*is_given)
        return vclpy_parse_dtype(options[DTYPE], dtype);
    if (takes_dtype(statistic) && options[OUT] && vclpy_is_array(options[OUT])) {
        *dtype = vcl_dtype_promote(vclpy_array(options[OUT])->dtype, array->dtype);
        *is_given = vcl_dtype_is(*dtype, VCL_KIND_FLOATING);
    }
    return true;
}

static PyObject *reduce_array(int statistic, const vcl_array *array, PyObject *const *options) {
    vcl_axes axes;
    vcl_dtype dtype;
    bool has_dtype;
    if (statistic < VCL_REDUCTION_COUNT && vcl_reduction_gives_position(statistic) &&
        options[AXIS] && PyTuple_Check(options[AXIS]))
        return PyErr_Format(PyExc_TypeError, "%s takes one axis, not a tuple",
                            vcl_statistic_name(statistic));
    int keepdims = options[KEEPDIMS] ? PyObject_IsTrue(options[KEEPDIMS]) : 0;
    if (keepdims < 0 || !vclpy_parse_axes(options[AXIS], array->layout.ndim, &axes) ||
        !find_dtype(statistic, array, options, &dtype, &has_dtype))
        return NULL;
    vcl_array result;
    if (!vclpy_check(
            vcl_reduce(statistic, array, axes, has_dtype ? &dtype : NULL, keepdims, &result)))
        return NULL;
    return vclpy_is_given(options[OUT]) ? deliver(&result, options[OUT]) : vclpy_wrap(&result);
}

static PyObject *reduce_object(int statistic, PyObject *object, PyObject *const *args,
                               Py_ssize_t count, PyObject *keywords) {
    PyObject *options[OPTION_COUNT];
    if (!parse_options(statistic, args, count, keywords, options))
        return NULL;
    if (vclpy_hooks.reduce && (options[INITIAL] || (options[WHERE] && options[WHERE] != Py_True)))
        return call_hook(statistic, object, options);
    vclpy_operand operand;
    PyObject *result = vclpy_operand_read(object, &operand)
                           ? reduce_array(statistic, operand.array, options)
                           : NULL;
    vclpy_operand_release(&operand);
    return result;
}

#define REDUCTION_METHOD(name, statistic)                                                          \
    static PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count,                 \
                          PyObject *keywords) {                                                    \
        return reduce_object(statistic, self, args, count, keywords);                              \
    }

REDUCTION_METHOD(sum, VCL_REDUCE_SUM)
REDUCTION_METHOD(prod, VCL_REDUCE_PROD)
REDUCTION_METHOD(min, VCL_REDUCE_MIN)
REDUCTION_METHOD(max, VCL_REDUCE_MAX)
REDUCTION_METHOD(argmin, VCL_REDUCE_ARGMIN)
REDUCTION_METHOD(argmax, VCL_REDUCE_ARGMAX)
REDUCTION_METHOD(any, VCL_STATISTIC_ANY)
REDUCTION_METHOD(all, VCL_STATISTIC_ALL)
REDUCTION_METHOD(mean, VCL_STATISTIC_MEAN)

static bool find_statistic(PyObject *name, int limit, int *statistic) {
    for (*statistic = 0; PyUnicode_Check(name) && *statistic < limit; ++*statistic)
        if (PyUnicode_CompareWithASCIIString(name, vcl_statistic_name(*statistic)) == 0)
            return true;
    return vclpy_refuse(PyExc_ValueError, "unknown reduction %R", name);
}

static PyObject *reduce(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    int statistic;
    if (count < 2)
        return PyErr_Format(PyExc_TypeError, "a reduction needs an array as its first argument");
    if (!find_statistic(args[0], VCL_STATISTIC_COUNT, &statistic))
        return NULL;
    return reduce_object(statistic, args[1], args + 2, count - 2, keywords);
}

static PyObject *scan(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name, *object, *axis_object, *dtype_object;
    int reduction, axis;
    vcl_dtype dtype;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "OO!OO", &name, vclpy_array_type, &object, &axis_object,
                          &dtype_object) ||
        !find_statistic(name, VCL_REDUCE_ARGMIN, &reduction) ||
        !vclpy_parse_axis(axis_object, vclpy_array(object)->layout.ndim, &axis) ||
        !vclpy_parse_dtype(dtype_object, &dtype))
        return NULL;
    return vclpy_result(vcl_scan(reduction, vclpy_array(object), axis, dtype, &result), &result);
}

PyMethodDef vclpy_reduction_methods[] = {
    {"sum", VCLPY_FUNCTION(sum), VCLPY_KEYWORDS, "The sum over the given axes."},
    {"prod", VCLPY_FUNCTION(prod), VCLPY_KEYWORDS, "The product over the given axes."},
    {"min", VCLPY_FUNCTION(min), VCLPY_KEYWORDS, "The least element over the given axes."},
    {"max", VCLPY_FUNCTION(max), VCLPY_KEYWORDS, "The greatest element over the given axes."},
    {"argmin", VCLPY_FUNCTION(argmin), VCLPY_KEYWORDS, "The position of the first least element."},
    {"argmax", VCLPY_FUNCTION(argmax), VCLPY_KEYWORDS, "The position of the first greatest."},
    {"any", VCLPY_FUNCTION(any), VCLPY_KEYWORDS, "Whether any element is true."},
    {"all", VCLPY_FUNCTION(all), VCLPY_KEYWORDS, "Whether every element is true."},
    {"mean", VCLPY_FUNCTION(mean), VCLPY_KEYWORDS, "The average over the given axes."},
    {0},
};

PyMethodDef vclpy_reduction_functions[] = {
    {"reduce", VCLPY_FUNCTION(reduce), VCLPY_KEYWORDS, NULL},
    {"scan", scan, METH_VARARGS, NULL},
    {0},
};
