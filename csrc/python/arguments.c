#include "python/arguments.h"

#include "python/accelerate/native.h"

#include "routines/devices.h"
#include "routines/order.h"

static bool place_keyword(const char *function, const char *const *names, PyObject *keyword,
                          PyObject *value, PyObject **values) {
    for (int i = 0; names[i]; i++) {
        if (PyUnicode_CompareWithASCIIString(keyword, names[i]) != 0)
            continue;
        if (values[i])
            return vclpy_decline("%s() got multiple values for argument '%U'", function, keyword);
        values[i] = value;
        return true;
    }
    return vclpy_decline("%s() got an unexpected keyword argument '%U'", function, keyword);
}

bool vclpy_parse(const char *function, const char *const *names, int required,
                 PyObject *const *args, Py_ssize_t count, PyObject *keywords, PyObject **values) {
    int most = 0;
    for (; names[most]; most++)
        values[most] = most < count ? args[most] : NULL;
    if (count > most)
        return vclpy_decline("%s() takes at most %d arguments (%zd given)", function, most, count);
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (!place_keyword(function, names, PyTuple_GET_ITEM(keywords, i), args[count + i], values))
            return false;
    for (int i = 0; i < required; i++)
        if (!values[i])
            return vclpy_decline("%s() missing required argument '%s'", function, names[i]);
    return true;
}

bool vclpy_dtype_of(const PyArray_Descr *descr, vcl_dtype *dtype) {
    int number = descr->type_num;
    if (PyTypeNum_ISINTEGER(number))
        *dtype = (PyTypeNum_ISSIGNED(number) ? VCL_INT8 : VCL_UINT8) +
                 __builtin_ctz((unsigned)PyDataType_ELSIZE(descr));
    else if (number == NPY_FLOAT || number == NPY_DOUBLE)
        *dtype = number == NPY_FLOAT ? VCL_FLOAT32 : VCL_FLOAT64;
    else if (number == NPY_CFLOAT || number == NPY_CDOUBLE)
        *dtype = number == NPY_CFLOAT ? VCL_COMPLEX64 : VCL_COMPLEX128;
    else if (number == NPY_BOOL)
        *dtype = VCL_BOOL;
    else
        return false;
    return true;
}

bool vclpy_exact_dtype_of(const PyArray_Descr *descr, vcl_dtype *dtype) {
    return vclpy_dtype_of(descr, dtype) && PyArray_ISNBO(descr->byteorder) &&
           !PyDataType_METADATA(descr) && !PyDataType_HASFIELDS(descr);
}

bool vclpy_parse_dtype(PyObject *object, vcl_dtype *dtype) {
    PyArray_Descr *descr;
    if (!PyArray_DescrConverter(object, &descr))
        return false;
    bool known = vclpy_exact_dtype_of(descr, dtype) &&
                 !(vclpy_is_long_long(descr) && vclpy_native_origin().operation);
    if (!known)
        PyErr_Format(vclpy_unsupported,
                     "pyvcl arrays cannot hold %R; they hold bool, integers, float32, float64, "
                     "complex64 and complex128, in native byte order",
                     descr);
    Py_DECREF(descr);
    return known;
}

PyArray_Descr *vclpy_descr(vcl_dtype dtype) {
    static const int numbers[VCL_DTYPE_COUNT] = {
        NPY_BOOL,   NPY_INT8,   NPY_INT16,   NPY_INT32,   NPY_INT64,     NPY_UINT8,     NPY_UINT16,
        NPY_UINT32, NPY_UINT64, NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128};
    static PyArray_Descr *descrs[VCL_DTYPE_COUNT];
    if (!descrs[dtype])
        descrs[dtype] = PyArray_DescrFromType(numbers[dtype]);
    return descrs[dtype];
}

bool vclpy_parse_device(PyObject *object, vcl_device **device) {
    *device = NULL;
    if (!vclpy_is_given(object))
        return true;
    PyObject *name =
        PyUnicode_Check(object) ? Py_NewRef(object) : PyObject_GetAttrString(object, "id");
    if (!name || !PyUnicode_Check(name)) {
        Py_XDECREF(name);
        PyErr_Clear();
        return vclpy_refuse(PyExc_ValueError, "a device is a name or a Device, not %R", object);
    }
    const char *text = PyUnicode_AsUTF8(name);
    bool found = text && vclpy_check(vcl_devices_find(text, device));
    Py_DECREF(name);
    return found;
}

static bool parse_integer(PyObject *object, int64_t *value) {
    if (PyBool_Check(object))
        return vclpy_refuse(PyExc_TypeError, "an integer is required, not a bool");
    *value = PyNumber_AsSsize_t(object, PyExc_ValueError);
    return *value != -1 || !PyErr_Occurred();
}

static bool is_lone_integer(PyObject *object) {
    if (vclpy_is_array(object))
        return vclpy_array(object)->layout.ndim == 0;
    if (PyArray_Check(object))
        return PyArray_NDIM((PyArrayObject *)object) == 0;
    return PyLong_Check(object) || !PySequence_Check(object);
}

bool vclpy_parse_integers(PyObject *object, int64_t *values, int *count) {
    *count = 1;
    if (is_lone_integer(object))
        return parse_integer(object, values);
    PyObject *items = PySequence_Tuple(object);
    if (!items)
        return false;
    bool parsed = vclpy_check(vcl_layout_check_ndim(PyTuple_GET_SIZE(items)));
    for (*count = 0; parsed && *count < PyTuple_GET_SIZE(items); ++*count)
        parsed = parse_integer(PyTuple_GET_ITEM(items, *count), &values[*count]);
    Py_DECREF(items);
    return parsed;
}

bool vclpy_parse_shape(PyObject *object, vcl_layout *shape) {
    shape->offset = 0;
    if (!vclpy_parse_integers(object, shape->shape, &shape->ndim))
        return false;
    memset(shape->strides, 0, (size_t)shape->ndim * sizeof(int64_t));
    return true;
}

bool vclpy_normalise_axis(int64_t value, int ndim, int *axis) {
    if (value >= -ndim && value < ndim) {
        *axis = (int)(value < 0 ? value + ndim : value);
        return true;
    }
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *error =
        module ? PyObject_CallMethod(module, "AxisError", "Li", (long long)value, ndim) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(module);
    return false;
}

bool vclpy_parse_axis(PyObject *object, int ndim, int *axis) {
    int64_t value;
    return parse_integer(object, &value) && vclpy_normalise_axis(value, ndim, axis);
}

bool vclpy_parse_axes(PyObject *object, int ndim, vcl_axes *axes) {
    *axes = vcl_axes_all(ndim);
    if (!vclpy_is_given(object))
        return true;
    bool is_tuple = PyTuple_Check(object);
    *axes = 0;
    for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_GET_SIZE(object) : 1); i++) {
        int axis;
        /* NumPy lets a 0-d array be reduced along a lone axis 0 or -1. */
        if (!vclpy_parse_axis(is_tuple ? PyTuple_GET_ITEM(object, i) : object,
                              ndim == 0 && !is_tuple ? 1 : ndim, &axis))
            return false;
        if (vcl_axes_has(*axes, axis))
            return vclpy_refuse(PyExc_ValueError, "duplicate value in 'axis': %R", object);
        *axes |= (vcl_axes)(ndim > 0) << axis;
    }
    return true;
}

bool vclpy_parse_order(PyObject *object, const vcl_array *array, vcl_order *order) {
    if (!vclpy_is_given(object))
        return true;
    NPY_ORDER given = NPY_CORDER;
    if (!PyArray_OrderConverter(object, &given))
        return false;
    if (given == NPY_ANYORDER)
        given = vcl_order_is_fortran(&array->layout) ? NPY_FORTRANORDER : NPY_CORDER;
    *order = given == NPY_CORDER         ? VCL_ORDER_C
             : given == NPY_FORTRANORDER ? VCL_ORDER_F
                                         : VCL_ORDER_KEEP;
    return true;
}

PyObject *vclpy_integer_tuple(const int64_t *values, int count, int64_t scale) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i] * scale);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}
