/* Arrays of one element as Python numbers. */
#include "backends/host/host.h"
#include "engine/evaluate.h"
#include "python/arguments.h"
#include "python/operands.h"

static bool read_as(const vcl_array *array, vcl_dtype dtype, vcl_scalar *value) {
    vcl_scalar own;
    if (!array->base && array->dtype == dtype)
        *value = array->value;
    else if (vclpy_check(vcl_evaluate_element(array, &own)))
        vcl_host_cast_loop(array->dtype, dtype)(value, &(const void *){&own}, 0, 1);
    else
        return false;
    return true;
}

PyObject *vclpy_item(const vcl_array *array) {
    vcl_scalar value;
    switch (vcl_dtypes[array->dtype].kind) {
    case VCL_KIND_BOOL: return read_as(array, VCL_BOOL, &value) ? PyBool_FromLong(value.u8) : NULL;
    case VCL_KIND_SIGNED:
        return read_as(array, VCL_INT64, &value) ? PyLong_FromLongLong(value.i64) : NULL;
    case VCL_KIND_UNSIGNED:
        return read_as(array, VCL_UINT64, &value) ? PyLong_FromUnsignedLongLong(value.u64) : NULL;
    case VCL_KIND_REAL:
        return read_as(array, VCL_FLOAT64, &value) ? PyFloat_FromDouble(value.f64) : NULL;
    default:
        return read_as(array, VCL_COMPLEX128, &value)
                   ? PyComplex_FromDoubles(value.c128[0], value.c128[1])
                   : NULL;
    }
}

PyObject *vclpy_numpy_scalar(const vcl_array *array) {
    vcl_scalar value;
    if (!vclpy_check(vcl_evaluate_element(array, &value)))
        return NULL;
    return PyArray_Scalar(&value, vclpy_descr(array->dtype), NULL);
}

/* Whether an array of one element converts, or a complex number to a real one, and with what
 * warning, is for the installed NumPy to say. */
static PyObject *number_of(PyObject *self, PyObject *(*convert)(PyObject *)) {
    const vcl_array *array = vclpy_array(self);
    if (vcl_array_size(array) != 1)
        return PyErr_Format(PyExc_TypeError,
                            "only 0-dimensional arrays can be converted to Python scalars, not one "
                            "of shape %s",
                            vcl_layout_describe(&array->layout).text);
    bool is_plain = array->layout.ndim == 0 && !vcl_dtype_is(array->dtype, VCL_KIND_COMPLEX);
    PyObject *item = is_plain           ? vclpy_item(array)
                     : array->is_scalar ? vclpy_numpy_scalar(array)
                                        : vclpy_share(array, false);
    if (item)
        Py_SETREF(item, convert(item));
    return item;
}

static PyObject *as_int(PyObject *self) {
    return number_of(self, PyNumber_Long);
}

static PyObject *as_float(PyObject *self) {
    return number_of(self, PyNumber_Float);
}

static PyObject *to_complex(PyObject *number) {
    return PyObject_CallOneArg((PyObject *)&PyComplex_Type, number);
}

static PyObject *as_complex(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return number_of(self, to_complex);
}

static PyObject *as_index(PyObject *self) {
    const vcl_array *array = vclpy_array(self);
    if (array->layout.ndim > 0 || !vcl_dtype_is(array->dtype, VCL_KIND_INTEGER))
        return PyErr_Format(PyExc_TypeError,
                            "only integer scalar arrays can be converted to a scalar index");
    return vclpy_item(array);
}

static int as_bool(PyObject *self) {
    const vcl_array *array = vclpy_array(self);
    vcl_scalar value;
    if (vcl_array_size(array) == 1)
        return read_as(array, VCL_BOOL, &value) ? value.u8 != 0 : -1;
    if (vcl_array_size(array) == 0 && vcl_numpy_release < 2)
        return vclpy_warn(PyExc_DeprecationWarning,
                          "The truth value of an empty array is ambiguous")
                   ? 0
                   : -1;
    PyErr_Format(PyExc_ValueError,
                 "the truth value of an array of shape %s is ambiguous; use a.any() or a.all()",
                 vcl_layout_describe(&array->layout).text);
    return -1;
}

static Py_hash_t hash(PyObject *self) {
    if (!vclpy_array(self)->is_scalar)
        return PyObject_HashNotImplemented(self);
    PyObject *item = vclpy_item(vclpy_array(self));
    Py_hash_t result = item ? PyObject_Hash(item) : -1;
    Py_XDECREF(item);
    return result;
}

/* One index counts through the array in C order. */
static PyObject *flat_item(const vcl_array *array, int64_t index) {
    int64_t size = vcl_array_size(array), rest = index < 0 ? index + size : index;
    if (rest < 0 || rest >= size)
        return PyErr_Format(PyExc_IndexError, "index %lld is out of bounds for size %lld",
                            (long long)index, (long long)size);
    vcl_array element;
    vcl_array_move(&element, array);
    for (int axis = array->layout.ndim - 1; axis >= 0; rest /= array->layout.shape[axis--])
        element.layout.offset += rest % array->layout.shape[axis] * array->layout.strides[axis];
    return vclpy_item(&element);
}

static PyObject *item(PyObject *self, PyObject *args) {
    const vcl_array *array = vclpy_array(self);
    PyObject *first = PyTuple_GET_SIZE(args) == 1 ? PyTuple_GET_ITEM(args, 0) : NULL;
    PyObject *key = first && PyTuple_Check(first) ? first : args;
    int64_t index[VCL_MAX_DIMS];
    int count;
    if (!vclpy_parse_integers(key, index, &count))
        return NULL;
    if (count == 1 || (count == 0 && vcl_array_size(array) == 1))
        return flat_item(array, count ? index[0] : 0);
    if (count == 0 || count != array->layout.ndim)
        return PyErr_Format(PyExc_ValueError, "%d indices do not name one element of shape %s",
                            count, vcl_layout_describe(&array->layout).text);
    PyObject *element = PyObject_GetItem(self, key);
    if (element)
        Py_SETREF(element, vclpy_item(vclpy_array(element)));
    return element;
}

const PyType_Slot vclpy_scalar_slots[] = {
    {Py_nb_int, as_int},   {Py_nb_float, as_float}, {Py_nb_index, as_index},
    {Py_nb_bool, as_bool}, {Py_tp_hash, hash},      {0, NULL},
};

PyMethodDef vclpy_scalar_methods[] = {
    {"item", item, METH_VARARGS, "item($self, /, *index)\n--\n\nOne element as a Python number."},
    {"__complex__", as_complex, METH_NOARGS, NULL},
    {0},
};
