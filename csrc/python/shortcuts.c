/* The plainest calls of those NumPy functions that are so quick on small arrays that one Python
 * frame would show. The Python package implements the same functions in full. */
#include "base/numeric.h"
#include "python/arguments.h"
#include "routines/create.h"
#include "routines/join.h"
#include "routines/order.h"
#include "routines/reduce.h"
#include "routines/search.h"
#include "routines/truth.h"

enum { FEW_PIECES = 8 };

/* Each takes the positional arguments, of which the first is an Array unless it says otherwise,
 * and returns NotImplemented to leave the call to the face. */
typedef PyObject *(*shortcut)(PyObject *const *args);

static PyObject *dot(PyObject *const *args) {
    int ndim = vclpy_is_array(args[1]) ? vclpy_array(args[1])->layout.ndim : 0;
    int first = vclpy_array(args[0])->layout.ndim;
    if (first == 0 || first > 2 || ndim == 0 || ndim > 2)
        Py_RETURN_NOTIMPLEMENTED;
    return vclpy_apply(VCLPY_MATMUL, args, NULL, NULL);
}

static PyObject *dot_of_real_vectors(PyObject *const *args) {
    const vcl_array *a = vclpy_array(args[0]);
    if (!vclpy_is_array(args[1]) || a->layout.ndim != 1 || vclpy_array(args[1])->layout.ndim != 1 ||
        vcl_dtype_is(a->dtype, VCL_KIND_COMPLEX))
        Py_RETURN_NOTIMPLEMENTED;
    return dot(args);
}

static PyObject *where(PyObject *const *args) {
    if (vclpy_array(args[0])->layout.ndim == 0)
        Py_RETURN_NOTIMPLEMENTED;
    return vclpy_apply(VCL_OP_WHERE, args, NULL, NULL);
}

static bool is_real_number(PyObject *object) {
    return PyFloat_CheckExact(object) || PyLong_CheckExact(object);
}

/* Of two zeros these operations give the second, and from 2.1 on NumPy keeps the element's sign. */
static PyObject *clip(PyObject *const *args) {
    if (!vcl_dtype_is(vclpy_array(args[0])->dtype, VCL_KIND_REAL) || !is_real_number(args[1]) ||
        !is_real_number(args[2]) || vcl_numpy_release == 0)
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *result = vclpy_apply(VCL_OP_MAXIMUM, (PyObject *[]){args[1], args[0]}, NULL, NULL);
    if (result)
        Py_SETREF(result, vclpy_apply(VCL_OP_MINIMUM, (PyObject *[]){args[2], result}, NULL, NULL));
    return result;
}

static PyObject *nonzero(PyObject *const *args) {
    if (vclpy_array(args[0])->layout.ndim != 1)
        Py_RETURN_NOTIMPLEMENTED;
    vcl_array result;
    PyObject *positions = vclpy_result(vcl_flat_nonzero(vclpy_array(args[0]), &result), &result);
    return Py_BuildValue("(N)", positions);
}

static PyObject *count_nonzero(PyObject *const *args) {
    const vcl_array *mask = vclpy_array(args[0]);
    if (mask->dtype != VCL_BOOL || vcl_truth_is_doubtful(mask) || vcl_numpy_release < 3)
        Py_RETURN_NOTIMPLEMENTED;
    vcl_array result;
    return vclpy_result(
        vcl_reduce(VCL_REDUCE_SUM, mask, vcl_axes_all(mask->layout.ndim), NULL, false, &result),
        &result);
}

static PyObject *empty_like(PyObject *const *args) {
    const vcl_array *model = vclpy_array(args[0]);
    vcl_layout layout;
    vcl_layout_copy(&layout, &model->layout);
    vcl_axis_order order;
    vcl_order_of_copy(&layout, &order);
    vcl_order_pack(&layout, &order);
    vcl_array result;
    return vclpy_result(vcl_create_empty(&layout, model->dtype, model->pin, &result), &result);
}

static PyObject *full_like(const vcl_array *model, bool one) {
    if (!vcl_layout_is_contiguous(&model->layout))
        Py_RETURN_NOTIMPLEMENTED;
    vcl_array value, result;
    vcl_array_of_value(&value, VCL_BOOL, (vcl_scalar){.u8 = one});
    return vclpy_result(vcl_create_full(&model->layout, &value, model->dtype, model->pin, &result),
                        &result);
}

static PyObject *zeros_like(PyObject *const *args) {
    return full_like(vclpy_array(args[0]), false);
}

static PyObject *ones_like(PyObject *const *args) {
    return full_like(vclpy_array(args[0]), true);
}

static PyObject *copy(PyObject *const *args) {
    const vcl_array *array = vclpy_array(args[0]);
    if (array->is_scalar)
        Py_RETURN_NOTIMPLEMENTED;
    vcl_array result;
    return vclpy_result(vcl_copy_array(array, array->dtype, VCL_ORDER_KEEP, &result), &result);
}

static PyObject *join(PyObject *items) {
    const vcl_array *pieces[FEW_PIECES];
    int count = (int)PyTuple_GET_SIZE(items);
    for (int i = 0; i < count; i++) {
        PyObject *piece = PyTuple_GET_ITEM(items, i);
        if (!vclpy_is_array(piece) || vclpy_array(piece)->layout.ndim == 0 ||
            vcl_truth_is_doubtful(vclpy_array(piece)))
            Py_RETURN_NOTIMPLEMENTED;
        pieces[i] = vclpy_array(piece);
    }
    vcl_array result;
    return vclpy_result(vcl_concat(pieces, count, 0, &result), &result);
}

/* The argument is a tuple or a list of Arrays. */
static PyObject *concatenate(PyObject *const *args) {
    if (!(PyTuple_CheckExact(args[0]) || PyList_CheckExact(args[0])) || Py_SIZE(args[0]) == 0 ||
        Py_SIZE(args[0]) > FEW_PIECES)
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *items = PySequence_Tuple(args[0]); /* Another thread may empty a list meanwhile. */
    PyObject *joined = items ? join(items) : NULL;
    Py_XDECREF(items);
    return joined;
}

static struct {
    const char *name;
    int arity;
    shortcut call;
    PyObject *function; /* NumPy's. */
} shortcuts[] = {
    {"dot", 2, dot, NULL},
    {"vdot", 2, dot_of_real_vectors, NULL},
    {"inner", 2, dot_of_real_vectors, NULL},
    {"where", 3, where, NULL},
    {"where", 1, nonzero, NULL},
    {"clip", 3, clip, NULL},
    {"nonzero", 1, nonzero, NULL},
    {"count_nonzero", 1, count_nonzero, NULL},
    {"empty_like", 1, empty_like, NULL},
    {"zeros_like", 1, zeros_like, NULL},
    {"ones_like", 1, ones_like, NULL},
    {"copy", 1, copy, NULL},
    {"concatenate", 1, concatenate, NULL},
};

bool vclpy_find_shortcuts(PyObject *numpy) {
    for (int i = 0; i < VCL_COUNT_OF(shortcuts); i++) {
        shortcuts[i].function = PyObject_GetAttrString(numpy, shortcuts[i].name);
        if (!shortcuts[i].function)
            return false;
    }
    return true;
}

bool vclpy_has_shortcut(PyObject *function) {
    for (int i = 0; i < VCL_COUNT_OF(shortcuts); i++)
        if (shortcuts[i].function == function)
            return true;
    return false;
}

PyObject *vclpy_call_shortcut(PyObject *function, PyObject *const *args, Py_ssize_t count) {
    for (int i = 0; i < VCL_COUNT_OF(shortcuts); i++)
        if (shortcuts[i].function == function && shortcuts[i].arity == count &&
            (shortcuts[i].call == concatenate || vclpy_is_array(args[0])))
            return shortcuts[i].call(args);
    Py_RETURN_NOTIMPLEMENTED;
}

PyObject *vclpy_try_shortcut(PyObject *function, PyObject *args) {
    return vclpy_call_shortcut(function, PySequence_Fast_ITEMS(args), PyTuple_GET_SIZE(args));
}
