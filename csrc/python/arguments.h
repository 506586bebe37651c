/* Python arguments other than arrays, as the core's types. */
#pragma once

#include "python/core.h"
#include "routines/elementwise.h"

/* Spreads a vectorcall's arguments over `values`, by the NULL-terminated `names`. Those not given
 * are NULL; the references are borrowed. A call that does not fit is declined. */
bool vclpy_parse(const char *function, const char *const *names, int required,
                 PyObject *const *args, Py_ssize_t count, PyObject *keywords, PyObject **values);

static inline bool vclpy_is_given(PyObject *value) {
    return value && value != Py_None;
}

/* False, with no exception, for a type that we do not have. Byte order is ignored. */
bool vclpy_dtype_of(const PyArray_Descr *descr, vcl_dtype *dtype);
/* Whether NumPy would see that very dtype on an Array: one in native order, without metadata. */
bool vclpy_exact_dtype_of(const PyArray_Descr *descr, vcl_dtype *dtype);
/* An Array calls it a long, which accelerated code could notice. */
static inline bool vclpy_is_long_long(const PyArray_Descr *descr) {
    return descr->type_num == NPY_LONGLONG || descr->type_num == NPY_ULONGLONG;
}
/* Declines any other. */
bool vclpy_parse_dtype(PyObject *object, vcl_dtype *dtype);
/* A borrowed reference. */
PyArray_Descr *vclpy_descr(vcl_dtype dtype);

/* NULL for "auto", None, and a NULL object. */
bool vclpy_parse_device(PyObject *object, vcl_device **device);

/* An integer, or a sequence of at most VCL_MAX_DIMS of them. */
bool vclpy_parse_integers(PyObject *object, int64_t *values, int *count);
bool vclpy_parse_shape(PyObject *object, vcl_layout *shape);
/* Counts a negative axis from the end; raises NumPy's AxisError. */
bool vclpy_normalise_axis(int64_t value, int ndim, int *axis);
bool vclpy_parse_axis(PyObject *object, int ndim, int *axis);
/* None and NULL stand for every axis. */
bool vclpy_parse_axes(PyObject *object, int ndim, vcl_axes *axes);
/* "C", "F", "K", or "A" for F only if `array` is in that order. Leaves `order` if none is given. */
bool vclpy_parse_order(PyObject *object, const vcl_array *array, vcl_order *order);

PyObject *vclpy_integer_tuple(const int64_t *values, int count, int64_t scale);
