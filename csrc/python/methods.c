/* Array's methods that copy or rearrange. */
#include "python/arguments.h"
#include "routines/views.h"

static PyObject *copy(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    static const char *const names[] = {"order", NULL};
    const vcl_array *array = vclpy_array(self);
    PyObject *given;
    vcl_order order = VCL_ORDER_C;
    vcl_array result;
    if (!vclpy_parse("copy", names, 0, args, count, keywords, &given) ||
        !vclpy_parse_order(given, array, &order))
        return NULL;
    return vclpy_result(vcl_copy_array(array, array->dtype, order, &result), &result);
}

static bool check_casting(PyObject *rule, vcl_dtype from, vcl_dtype to) {
    NPY_CASTING casting;
    if (!rule)
        return true;
    if (!PyArray_CastingConverter(rule, &casting))
        return false;
    return PyArray_CanCastTypeTo(vclpy_descr(from), vclpy_descr(to), casting) ||
           vclpy_refuse(PyExc_TypeError, "cannot cast from %s to %s according to the rule %R",
                        vcl_dtypes[from].name, vcl_dtypes[to].name, rule);
}

static bool is_in_order(const vcl_array *array, vcl_order order) {
    vcl_layout layout;
    vcl_layout_copy(&layout, &array->layout);
    if (order == VCL_ORDER_F)
        vcl_layout_reverse_axes(&layout);
    return order == VCL_ORDER_KEEP || vcl_layout_is_contiguous(&layout);
}

static PyObject *astype(PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    static const char *const names[] = {"dtype", "order", "casting", "subok", "copy", NULL};
    const vcl_array *array = vclpy_array(self);
    PyObject *given[5];
    vcl_dtype dtype;
    vcl_order order = VCL_ORDER_KEEP;
    if (!vclpy_parse("astype", names, 1, args, count, keywords, given) ||
        !vclpy_parse_dtype(given[0], &dtype) || !vclpy_parse_order(given[1], array, &order) ||
        !check_casting(given[2], array->dtype, dtype))
        return NULL;
    int copies = given[4] ? PyObject_IsTrue(given[4]) : 1;
    if (copies < 0)
        return NULL;
    if (!copies && dtype == array->dtype && is_in_order(array, order))
        return Py_NewRef(self);
    vcl_array result;
    return vclpy_result(vcl_copy_array(array, dtype, order, &result), &result);
}

/* Integers given one by one, or as one sequence. */
static bool parse_spread(PyObject *const *args, Py_ssize_t count, int64_t *values, int *found) {
    if (count == 1)
        return vclpy_parse_integers(args[0], values, found);
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(args[i]));
    bool parsed = tuple && vclpy_parse_integers(tuple, values, found);
    Py_XDECREF(tuple);
    return parsed;
}

static PyObject *reshape(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const char *const names[] = {"order", "copy", NULL};
    const vcl_array *array = vclpy_array(self);
    PyObject *given[2];
    vcl_layout shape;
    vcl_order order = VCL_ORDER_C;
    if (count == 0)
        return PyErr_Format(PyExc_TypeError, "reshape() needs a shape");
    if (!vclpy_parse("reshape", names, 0, args + count, 0, keywords, given) ||
        !parse_spread(args, count, shape.shape, &shape.ndim) ||
        !vclpy_parse_order(given[0], array, &order))
        return NULL;
    if (order == VCL_ORDER_KEEP)
        return PyErr_Format(PyExc_ValueError, "order 'K' is not permitted for reshaping");
    int copies = vclpy_is_given(given[1]) ? PyObject_IsTrue(given[1]) : 0;
    if (copies < 0)
        return NULL;
    vcl_copy_mode mode = !vclpy_is_given(given[1]) ? VCL_COPY_IF_NEEDED
                         : copies                  ? VCL_COPY_ALWAYS
                                                   : VCL_COPY_NEVER;
    vcl_array result;
    return vclpy_result(vcl_view_reshape(array, &shape, order, mode, &result), &result);
}

static PyObject *transpose(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    if (count == 0 || (count == 1 && args[0] == Py_None))
        return PyObject_GetAttrString(self, "T");
    const vcl_layout *from = &vclpy_array(self)->layout;
    int64_t values[VCL_MAX_DIMS];
    int found;
    if (!parse_spread(args, count, values, &found))
        return NULL;
    if (found != from->ndim)
        return PyErr_Format(PyExc_ValueError, "%d axes do not match an array of shape %s", found,
                            vcl_layout_describe(from).text);
    vcl_layout permuted;
    vcl_axes seen = 0;
    permuted.ndim = 0;
    permuted.offset = from->offset;
    for (int i = 0, axis; i < found; i++) {
        if (!vclpy_normalise_axis(values[i], from->ndim, &axis))
            return NULL;
        if (vcl_axes_has(seen, axis))
            return PyErr_Format(PyExc_ValueError, "repeated axis %d in transpose", axis);
        seen |= 1U << axis;
        vcl_layout_append(&permuted, from->shape[axis], from->strides[axis]);
    }
    vcl_array view;
    vcl_array_alias(&view, vclpy_array(self));
    vcl_layout_copy(&view.layout, &permuted);
    return vclpy_wrap(&view);
}

PyMethodDef vclpy_array_methods[] = {
    {"copy", VCLPY_FUNCTION(copy), VCLPY_KEYWORDS, "An independent array."},
    {"astype", VCLPY_FUNCTION(astype), VCLPY_KEYWORDS, "A copy with the elements converted."},
    {"reshape", VCLPY_FUNCTION(reshape), VCLPY_KEYWORDS,
     "The same elements in another shape: a view if one is possible."},
    {"transpose", VCLPY_FUNCTION(transpose), METH_FASTCALL, "A view with the axes permuted."},
    {NULL},
};
