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

static bool gives_position(int statistic) {
    return statistic < VCL_REDUCTION_COUNT && vcl_reduction_gives_position(statistic);
}

/* How many options a call may give by position. The methods `any` and `all` differ from the
 * functions after the axis. */
static int most_positional(int statistic, bool is_method) {
    if (statistic == VCL_STATISTIC_ANY || statistic == VCL_STATISTIC_ALL)
        return is_method ? 1 : 3;
    return gives_position(statistic) ? 2 : statistic == VCL_STATISTIC_MEAN ? 4 : OPTION_COUNT;
}

static bool parse_options(int statistic, bool is_method, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords, PyObject **options) {
    static const char *const untyped[] = {"axis", "out", "keepdims", "initial", "where", NULL};
    const char *name = vcl_statistic_name(statistic);
    bool is_typed = takes_dtype(statistic);
    if (!vclpy_parse(name, is_typed ? option_names : untyped, 0, args, count, keywords,
                     options + !is_typed))
        return false;
    if (!is_typed) {
        options[AXIS] = options[DTYPE];
        options[DTYPE] = NULL;
    }
    bool fits = count <= most_positional(statistic, is_method) &&
                !(options[INITIAL] && statistic > VCL_REDUCE_MAX) &&
                !(options[WHERE] && gives_position(statistic)) &&
                (!options[KEEPDIMS] || PyLong_Check(options[KEEPDIMS]));
    return fits || vclpy_decline("%s() does not take these arguments", name);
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

/* NumPy accumulates in an output of another dtype, with a cast at steps of its own choosing. */
static PyObject *deliver(vcl_array *result, PyObject *out) {
    vclpy_operand to;
    bool done = vclpy_operand_read_output(out, &to) &&
                ((to.array->dtype == result->dtype &&
                  vcl_layout_same_shape(&to.array->layout, &result->layout)) ||
                 vclpy_decline("out must have the result's dtype and shape")) &&
                vclpy_check(vcl_assign(to.array, result));
    vclpy_operand_release(&to);
    vcl_array_release(result);
    return done ? Py_NewRef(out) : NULL;
}

/* Without a dtype, a sum is as wide as an output of double precision. */
static bool find_dtype(int statistic, const vcl_array *array, PyObject *const *options,
                       vcl_dtype *dtype, bool *is_given) {
    *is_given = vclpy_is_given(options[DTYPE]);
    if (*is_given)
        return vclpy_parse_dtype(options[DTYPE], dtype) &&
               (!vcl_dtype_is(array->dtype, VCL_KIND_COMPLEX) ||
                vcl_dtype_is(*dtype, VCL_KIND_COMPLEX) ||
                vclpy_decline("NumPy warns of this cast"));
    if (takes_dtype(statistic) && options[OUT] && vclpy_is_array(options[OUT])) {
        *dtype = vcl_dtype_promote(vclpy_array(options[OUT])->dtype, array->dtype);
        *is_given = *dtype == VCL_FLOAT64 ||
                    (*dtype == VCL_COMPLEX128 && vcl_dtype_is(array->dtype, VCL_KIND_COMPLEX));
    }
    return true;
}

static bool is_empty_along(const vcl_layout *layout, vcl_axes axes) {
    for (int axis = 0; axis < layout->ndim; axis++)
        if (vcl_axes_has(axes, axis) && layout->shape[axis] == 0)
            return true;
    return false;
}

static PyObject *reduce_array(int statistic, const vcl_array *array, PyObject *const *options) {
    vcl_axes axes;
    vcl_dtype dtype;
    bool has_dtype;
    if (gives_position(statistic) && options[AXIS] && PyTuple_Check(options[AXIS]))
        return PyErr_Format(PyExc_TypeError, "%s takes one axis, not a tuple",
                            vcl_statistic_name(statistic));
    if (vclpy_is_given(options[OUT]) && !vclpy_is_output(options[OUT]))
        return PyErr_Format(vclpy_unsupported, "out must be an Array or a plain NumPy array");
    int keepdims = options[KEEPDIMS] && PyObject_IsTrue(options[KEEPDIMS]);
    if (!vclpy_parse_axes(options[AXIS], array->layout.ndim, &axes) ||
        !find_dtype(statistic, array, options, &dtype, &has_dtype))
        return NULL;
    if (statistic == VCL_STATISTIC_MEAN) {
        bool is_empty = is_empty_along(&array->layout, axes);
        /* The warning must not come twice, as it would if the output were then declined. */
        if ((is_empty && vclpy_is_given(options[OUT])) ||
            (array->layout.ndim == 0 && vclpy_is_given(options[AXIS])))
            return PyErr_Format(vclpy_unsupported, "a mean of nothing");
        if (is_empty &&
            !vclpy_warn(PyExc_RuntimeWarning,
                        vcl_numpy_release < 4 ? "Mean of empty slice." : "Mean of empty slice"))
            return NULL;
    }
    vcl_array result;
    if (!vclpy_check(
            vcl_reduce(statistic, array, axes, has_dtype ? &dtype : NULL, keepdims, &result)))
        return NULL;
    return vclpy_is_given(options[OUT]) ? deliver(&result, options[OUT]) : vclpy_wrap(&result);
}

static PyObject *reduce_object(int statistic, bool is_method, PyObject *object,
                               PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    PyObject *options[OPTION_COUNT];
    if (!parse_options(statistic, is_method, args, count, keywords, options))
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

static PyObject *call_function(int statistic, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    if (count == 0)
        return PyErr_Format(vclpy_unsupported, "the array is not given by position");
    return reduce_object(statistic, false, args[0], args + 1, count - 1, keywords);
}

static PyObject *call_method(int statistic, PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    PyObject *result = reduce_object(statistic, true, self, args, count, keywords);
    return result ? result
                  : vclpy_or_numpy_method(NULL, vcl_statistic_name(statistic), self, args, count,
                                          keywords);
}

#define TOTAL_OPTIONS "axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True"
#define EXTREME_OPTIONS "axis=None, out=None, keepdims=False, initial=None, where=True"
#define POSITION_OPTIONS "axis=None, out=None, *, keepdims=False"
#define TRUTH_OPTIONS "axis=None, out=None, keepdims=False, *, where=True"
#define MEAN_OPTIONS "axis=None, dtype=None, out=None, keepdims=False, *, where=True"

/* Each is a function of the module and a method of Array. */
#define EACH_REDUCTION(X)                                                                          \
    X(sum, VCL_REDUCE_SUM, TOTAL_OPTIONS, "The sum over some axes.")                               \
    X(prod, VCL_REDUCE_PROD, TOTAL_OPTIONS, "The product over some axes.")                         \
    X(min, VCL_REDUCE_MIN, EXTREME_OPTIONS, "The least element over some axes.")                   \
    X(max, VCL_REDUCE_MAX, EXTREME_OPTIONS, "The greatest element over some axes.")                \
    X(argmin, VCL_REDUCE_ARGMIN, POSITION_OPTIONS, "The position of the first least element.")     \
    X(argmax, VCL_REDUCE_ARGMAX, POSITION_OPTIONS, "The position of the first greatest element.")  \
    X(any, VCL_STATISTIC_ANY, TRUTH_OPTIONS, "Whether any element is true.")                       \
    X(all, VCL_STATISTIC_ALL, TRUTH_OPTIONS, "Whether every element is true.")                     \
    X(mean, VCL_STATISTIC_MEAN, MEAN_OPTIONS, "The mean over some axes.")

#define DEFINE(name, statistic, options, doc)                                                      \
    static PyObject *name##_function(PyObject *Py_UNUSED(module), PyObject *const *args,           \
                                     Py_ssize_t count, PyObject *keywords) {                       \
        return call_function(statistic, args, count, keywords);                                    \
    }                                                                                              \
    static PyObject *name##_method(PyObject *self, PyObject *const *args, Py_ssize_t count,        \
                                   PyObject *keywords) {                                           \
        return call_method(statistic, self, args, count, keywords);                                \
    }
EACH_REDUCTION(DEFINE)

static bool find_reduction(PyObject *name, int *reduction) {
    for (*reduction = 0; *reduction < VCL_REDUCE_ARGMIN; ++*reduction)
        if (PyUnicode_CompareWithASCIIString(name, vcl_statistic_name(*reduction)) == 0)
            return true;
    return vclpy_refuse(PyExc_ValueError, "unknown reduction %R", name);
}

static PyObject *scan(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name, *object, *axis_object, *dtype_object;
    int reduction, axis;
    vcl_dtype dtype;
    vclpy_operand x;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "UO!OO", &name, vclpy_array_type, &object, &axis_object,
                          &dtype_object) ||
        !find_reduction(name, &reduction) ||
        !vclpy_parse_axis(axis_object, vclpy_array(object)->layout.ndim, &axis) ||
        !vclpy_parse_dtype(dtype_object, &dtype) || !vclpy_operand_read(object, &x))
        return NULL;
    vcl_status status = vcl_scan(reduction, x.array, axis, dtype, &result);
    vclpy_operand_release(&x);
    return vclpy_result(status, &result);
}

#define METHOD(name, statistic, options, doc)                                                      \
    {#name, VCLPY_FUNCTION(name##_method), VCLPY_KEYWORDS,                                         \
     #name "($self, /, " options ")\n--\n\n" doc},
#define FUNCTION(name, statistic, options, doc)                                                    \
    {#name, VCLPY_FUNCTION(name##_function), VCLPY_KEYWORDS,                                       \
     #name "($module, /, a, " options ")\n--\n\n" doc},

PyMethodDef vclpy_reduction_methods[] = {EACH_REDUCTION(METHOD){0}};

PyMethodDef vclpy_reduction_functions[] = {
    {"scan", scan, METH_VARARGS, NULL},
    EACH_REDUCTION(FUNCTION){0},
};
