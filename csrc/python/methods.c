/* Array's methods that copy or rearrange. */
#include "python/arguments.h"
#include "routines/order.h"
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
    if (PyUnicode_Check(rule) && PyUnicode_CompareWithASCIIString(rule, "same_value") == 0)
        return vclpy_decline("this rule looks at every value");
    if (!PyArray_CastingConverter(rule, &casting))
        return false;
    return PyArray_CanCastTypeTo(vclpy_descr(from), vclpy_descr(to), casting) ||
           vclpy_refuse(PyExc_TypeError, "cannot cast from %s to %s according to the rule %R",
                        vcl_dtypes[from].name, vcl_dtypes[to].name, rule);
}

static PyObject *cast(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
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
    if (copies < 0 || !vclpy_warn_of_cast(array->dtype, dtype))
        return NULL;
    if (!copies && dtype == array->dtype && vcl_is_in_order(array, order))
        return Py_NewRef(self);
    vcl_array result;
    return vclpy_result(vcl_copy_array(array, dtype, order, &result), &result);
}

static PyObject *astype(PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    return vclpy_or_numpy_method(cast(self, args, count, keywords), "astype", self, args, count,
                                 keywords);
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

static PyObject *give_shape(PyObject *self, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords) {
    static const char *const names[] = {"order", "copy", NULL};
    const vcl_array *array = vclpy_array(self);
    PyObject *given[2];
    vcl_layout shape;
    vcl_order order = VCL_ORDER_C;
    if (count == 0 || args[0] == Py_None)
        return PyErr_Format(vclpy_unsupported, "reshape() needs a shape");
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
    vcl_status status = vcl_view_reshape(array, &shape, order, mode, &result);
    result.is_scalar = array->is_scalar && shape.ndim == 0;
    return vclpy_result(status, &result);
}

static PyObject *reshape(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    return vclpy_or_numpy_method(give_shape(self, args, count, keywords), "reshape", self, args,
                                 count, keywords);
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

/* Reorders the axes so that C order visits the elements in the given order. */
static void transpose_to_c_order(vcl_layout *layout, vcl_order order) {
    if (order == VCL_ORDER_F)
        vcl_layout_reverse_axes(layout);
    if (order != VCL_ORDER_KEEP)
        return;
    vcl_axis_order axes;
    vcl_order_of_ufunc(&(const vcl_layout *){layout}, 1, layout->ndim, &axes);
    vcl_order_transpose(layout, &axes);
}

static PyObject *as_vector(PyObject *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords, bool copies) {
    static const char *const names[] = {"order", NULL};
    PyObject *given;
    vcl_order order = VCL_ORDER_C;
    if (!vclpy_parse(copies ? "flatten" : "ravel", names, 0, args, count, keywords, &given) ||
        !vclpy_parse_order(given, vclpy_array(self), &order))
        return NULL;
    vcl_array ordered, result;
    vcl_array_move(&ordered, vclpy_array(self));
    transpose_to_c_order(&ordered.layout, order);
    vcl_layout vector;
    vector.ndim = 1;
    vector.shape[0] = vcl_array_size(&ordered);
    vcl_copy_mode mode =
        copies || !vcl_layout_is_contiguous(&ordered.layout) ? VCL_COPY_ALWAYS : VCL_COPY_IF_NEEDED;
    return vclpy_result(vcl_view_reshape(&ordered, &vector, VCL_ORDER_C, mode, &result), &result);
}

static PyObject *ravel(PyObject *self, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    return as_vector(self, args, count, keywords, false);
}

static PyObject *flatten(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    return as_vector(self, args, count, keywords, true);
}

static PyObject *swapaxes(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    int ndim = vclpy_array(self)->layout.ndim, first, second;
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "swapaxes() takes 2 axes, not %zd", count);
    if (!vclpy_parse_axis(args[0], ndim, &first) || !vclpy_parse_axis(args[1], ndim, &second))
        return NULL;
    vcl_array view;
    vcl_array_alias(&view, vclpy_array(self));
    vcl_layout_swap_axes(&view.layout, first, second);
    return vclpy_wrap(&view);
}

static void take_diagonal(vcl_layout *layout, int64_t offset, int row, int column) {
    int shifted = offset < 0 ? row : column;
    int64_t length = layout->shape[shifted];
    int64_t skipped = offset > length || offset < -length ? length : offset < 0 ? -offset : offset;
    vcl_layout_narrow(layout, shifted, skipped < length ? skipped : 0, length - skipped);
    int64_t rows = layout->shape[row], columns = layout->shape[column];
    int64_t stride = layout->strides[row] + layout->strides[column];
    vcl_layout_remove_axes(layout, 1U << row | 1U << column);
    vcl_layout_append(layout, rows < columns ? rows : columns, stride);
}

static PyObject *diagonal_view(PyObject *self, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    static const char *const names[] = {"offset", "axis1", "axis2", NULL};
    PyObject *given[3];
    int ndim = vclpy_array(self)->layout.ndim, row = 0, column = 1;
    if (ndim < 2)
        return PyErr_Format(PyExc_ValueError, "a diagonal needs 2 dimensions, not %d", ndim);
    if (!vclpy_parse("diagonal", names, 0, args, count, keywords, given) ||
        (given[1] && !vclpy_parse_axis(given[1], ndim, &row)) ||
        (given[2] && !vclpy_parse_axis(given[2], ndim, &column)))
        return NULL;
    Py_ssize_t offset = given[0] ? PyNumber_AsSsize_t(given[0], NULL) : 0;
    if (PyErr_Occurred())
        return NULL;
    if (row == column)
        return PyErr_Format(PyExc_ValueError, "axis1 and axis2 cannot be the same");
    vcl_array view;
    vcl_array_alias(&view, vclpy_array(self));
    take_diagonal(&view.layout, offset, row, column);
    return vclpy_wrap(&view);
}

static PyObject *diagonal(PyObject *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    PyObject *view = diagonal_view(self, args, count, keywords);
    if (view)
        vclpy_array(view)->is_readonly = true;
    return view;
}

PyMethodDef vclpy_array_methods[] = {
    {"ravel", VCLPY_FUNCTION(ravel), VCLPY_KEYWORDS,
     "ravel($self, /, order='C')\n--\n\nA dense vector: a view if one is possible."},
    {"flatten", VCLPY_FUNCTION(flatten), VCLPY_KEYWORDS,
     "flatten($self, /, order='C')\n--\n\nA copy as a vector."},
    {"swapaxes", VCLPY_FUNCTION(swapaxes), METH_FASTCALL,
     "swapaxes($self, axis1, axis2, /)\n--\n\nA view with two axes swapped."},
    {"diagonal", VCLPY_FUNCTION(diagonal), VCLPY_KEYWORDS,
     "diagonal($self, /, offset=0, axis1=0, axis2=1)\n--\n\n"
     "A read-only view of a diagonal, which becomes the last axis."},
    {"_writable_diagonal", VCLPY_FUNCTION(diagonal_view), VCLPY_KEYWORDS, NULL},
    {"copy", VCLPY_FUNCTION(copy), VCLPY_KEYWORDS,
     "copy($self, /, order='C')\n--\n\nAn independent array."},
    {"astype", VCLPY_FUNCTION(astype), VCLPY_KEYWORDS,
     "astype($self, /, dtype, order='K', casting='unsafe', subok=True, copy=True)\n--\n\n"
     "A copy with the elements converted."},
    {"_cast", VCLPY_FUNCTION(cast), VCLPY_KEYWORDS, NULL},
    {"reshape", VCLPY_FUNCTION(reshape), VCLPY_KEYWORDS,
     "reshape($self, /, *shape, order='C', copy=None)\n--\n\n"
     "The same elements in another shape: a view if one is possible."},
    {"transpose", VCLPY_FUNCTION(transpose), METH_FASTCALL,
     "transpose($self, /, *axes)\n--\n\nA view with the axes permuted."},
    {0},
};
