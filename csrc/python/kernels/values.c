/* The arguments of a kernel that are not arrays. The caller adds the parameter to any message. */
#include <math.h>

#include "python/arguments.h"
#include "python/kernels/kernels.h"

static bool refuse_type(PyObject *object, const char *wanted) {
    return vclpy_refuse(PyExc_TypeError, "takes %s, not %s", wanted, Py_TYPE(object)->tp_name);
}

/* A Python bool, int, float or complex for any single number; None for anything else. */
static PyObject *plain_number(PyObject *object) {
    if (PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object))
        return Py_NewRef(object);
    if (vclpy_is_array(object))
        return vclpy_array(object)->layout.ndim ? Py_NewRef(Py_None)
                                                : vclpy_item(vclpy_array(object));
    if (PyArray_IsScalar(object, LongDouble))
        return PyNumber_Float(object);
    if (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool) ||
        (PyArray_IsZeroDim(object) && PyArray_ISNUMBER((PyArrayObject *)object)))
        return PyObject_CallMethod(object, "item", NULL);
    return PyIndex_Check(object) && !PyArray_Check(object) ? PyNumber_Index(object)
                                                           : Py_NewRef(Py_None);
}

static bool refuse_range(PyObject *number, vcl_dtype dtype) {
    PyErr_Clear();
    return vclpy_refuse(PyExc_OverflowError, "is %s, which cannot hold %R", vcl_dtypes[dtype].name,
                        number);
}

static bool pack_integer(PyObject *number, vcl_dtype dtype, vcl_scalar *to) {
    int bits = dtype == VCL_BOOL ? 1 : 8 * vcl_dtype_size(dtype);
    bool fits;
    if (vcl_dtype_is(dtype, VCL_KIND_SIGNED)) {
        to->i64 = PyLong_AsLongLong(number);
        fits = to->i64 >> (bits - 1) == 0 || to->i64 >> (bits - 1) == -1;
    } else {
        to->u64 = PyLong_AsUnsignedLongLong(number);
        fits = to->u64 >> (bits - 1) <= 1;
    }
    return (fits && !PyErr_Occurred()) || refuse_range(number, dtype);
}

static bool pack_floating(PyObject *number, vcl_dtype dtype, vcl_scalar *to) {
    Py_complex value = PyComplex_AsCComplex(number);
    if (value.real == -1 && PyErr_Occurred())
        return refuse_range(number, dtype);
    *to = (vcl_scalar){.c128 = {value.real, value.imag}};
    if (vcl_dtype_real(dtype) == VCL_FLOAT64)
        return true;
    *to = (vcl_scalar){.c64 = {(float)value.real, (float)value.imag}};
    return (!isinf(to->c64[0]) == !isinf(value.real) && !isinf(to->c64[1]) == !isinf(value.imag)) ||
           refuse_range(number, dtype);
}

/* As in an in-place operation of NumPy's, a float is never taken for an integer. */
static bool pack(PyObject *object, vcl_dtype dtype, void *to) {
    PyObject *number = plain_number(object);
    if (!number)
        return false;
    vcl_scalar value;
    bool packed;
    if (!vcl_dtype_is(dtype, VCL_KIND_FLOATING))
        packed = PyLong_Check(number) ? pack_integer(number, dtype, &value)
                                      : refuse_type(object, "an integer");
    else if (vcl_dtype_is(dtype, VCL_KIND_REAL) && !PyLong_Check(number) && !PyFloat_Check(number))
        packed = refuse_type(object, "a real number");
    else
        packed = number == Py_None ? refuse_type(object, "a number")
                                   : pack_floating(number, dtype, &value);
    if (packed)
        memcpy(to, &value, (size_t)vcl_dtype_size(dtype));
    Py_DECREF(number);
    return packed;
}

static bool pack_lane(PyObject *object, const vcl_parameter *parameter, void *to) {
    if (!parameter->is_half)
        return pack(object, parameter->dtype, to);
    double wide;
    return pack(object, VCL_FLOAT64, &wide) && PyFloat_Pack2(wide, to, PY_LITTLE_ENDIAN) == 0;
}

static bool has_length(PyObject *object) {
    if (vclpy_is_array(object))
        return vclpy_array(object)->layout.ndim > 0;
    return PyList_Check(object) || PyTuple_Check(object) ||
           (PyArray_Check(object) && !PyArray_IsZeroDim(object));
}

/* One number stands for every lane, as in OpenCL C, but a complex one fills a pair. */
static bool pack_vector(PyObject *object, const vcl_parameter *parameter, char *to) {
    vcl_dtype dtype = parameter->dtype;
    if (parameter->lanes == 2 && vcl_dtype_is(dtype, VCL_KIND_REAL) &&
        (PyComplex_Check(object) || PyArray_IsScalar(object, ComplexFloating)))
        return pack(object, dtype == VCL_FLOAT32 ? VCL_COMPLEX64 : VCL_COMPLEX128, to);
    bool is_sequence = has_length(object);
    Py_ssize_t length = is_sequence ? PyObject_Length(object) : parameter->lanes;
    if (length != parameter->lanes)
        return length >= 0 &&
               vclpy_refuse(PyExc_TypeError, "takes %d numbers, not %zd", parameter->lanes, length);
    for (Py_ssize_t lane = 0; lane < length; lane++) {
        PyObject *item = is_sequence ? PySequence_GetItem(object, lane) : Py_NewRef(object);
        bool packed = item && pack_lane(item, parameter, to + lane * vcl_dtype_size(dtype));
        Py_XDECREF(item);
        if (!packed)
            return false;
    }
    return true;
}

static bool pack_struct(PyObject *object, const vcl_parameter *parameter, void *to) {
    if (!PyObject_CheckBuffer(object))
        return refuse_type(object, "a NumPy record or other bytes");
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO) < 0)
        return false;
    bool packed =
        view.len == parameter->bytes
            ? PyBuffer_ToContiguous(to, &view, view.len, 'C') == 0
            : vclpy_refuse(PyExc_TypeError, "takes %d bytes, not %zd", parameter->bytes, view.len);
    PyBuffer_Release(&view);
    return packed;
}

bool vclpy_read_value(PyObject *object, const vcl_parameter *parameter, void *to) {
    return parameter->lanes == 1  ? pack_lane(object, parameter, to)
           : parameter->lanes > 1 ? pack_vector(object, parameter, to)
                                  : pack_struct(object, parameter, to);
}

bool vclpy_read_local_bytes(PyObject *object, int64_t *bytes) {
    if (has_length(object) || !PyIndex_Check(object))
        return refuse_type(object, "the size of the local memory in bytes");
    *bytes = PyNumber_AsSsize_t(object, NULL);
    return *bytes > 0 ||
           (!PyErr_Occurred() &&
            vclpy_refuse(PyExc_ValueError, "takes a positive number of bytes, not %R", object));
}

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

static bool read_sampling_word(const char *text, size_t length, vcl_sampling *sampling) {
    static const char *const edges[VCL_EDGE_COUNT] = {"clamp_to_edge", "clamp", "repeat",
                                                      "mirrored_repeat"};
    for (int edge = 0; edge < VCL_EDGE_COUNT; edge++) {
        if (is_word(text, length, edges[edge])) {
            sampling->edge = (vcl_edge)edge;
            return true;
        }
    }
    if (is_word(text, length, "normalized"))
        return sampling->is_normalised = true;
    sampling->is_linear = is_word(text, length, "linear");
    return sampling->is_linear || is_word(text, length, "nearest");
}

bool vclpy_read_sampling(PyObject *object, vcl_sampling *sampling) {
    if (!PyUnicode_Check(object))
        return refuse_type(object, "'nearest' or 'linear'");
    const char *text = PyUnicode_AsUTF8(object);
    if (!text)
        return false;
    for (size_t length; *(text += strspn(text, " ")); text += length) {
        length = strcspn(text, " ");
        if (!read_sampling_word(text, length, sampling))
            return vclpy_refuse(PyExc_ValueError,
                                "takes the words nearest, linear, clamp_to_edge, clamp, repeat, "
                                "mirrored_repeat and normalized, not %R",
                                object);
    }
    return sampling->edge < VCL_EDGE_REPEAT || sampling->is_normalised ||
           vclpy_refuse(PyExc_ValueError, "can repeat only with normalized coordinates");
}
