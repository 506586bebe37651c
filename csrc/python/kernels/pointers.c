/* The arguments of a kernel that are arrays. The caller adds the parameter to any message. */
#include "python/arguments.h"
#include "python/kernels/kernels.h"

static bool fits(const vcl_parameter *parameter, vcl_dtype dtype) {
    if (parameter->lanes == 0 || dtype == parameter->dtype)
        return true;
    if (dtype == VCL_BOOL) /* OpenCL C has no bool in memory. */
        return vcl_dtype_size(parameter->dtype) == 1;
    return parameter->lanes == 2 && vcl_dtype_real(dtype) == parameter->dtype;
}

static bool refuse_dtype(const vcl_parameter *parameter, PyArray_Descr *descr) {
    return vclpy_refuse(PyExc_TypeError, "takes an array of %s, not of %S",
                        parameter->is_half ? "float16" : vcl_dtypes[parameter->dtype].name, descr);
}

static bool check_array(const vcl_parameter *parameter, const vcl_array *array) {
    if (!fits(parameter, array->dtype))
        return refuse_dtype(parameter, vclpy_descr(array->dtype));
    int ndim = array->layout.ndim;
    if (parameter->lanes == 3 && ndim > 1 && array->layout.shape[ndim - 1] == 3)
        return vclpy_refuse(PyExc_ValueError,
                            "has four elements to each vector of three; pad the last axis, or use "
                            "vload3 on a pointer to scalars");
    return true;
}

/* Records, float16 and the like, which only a pointer to a type of their size can take. */
static bool check_foreign(const vcl_parameter *parameter, PyArrayObject *source) {
    PyArray_Descr *descr = PyArray_DESCR(source);
    if (parameter->lanes > 0)
        return (parameter->is_half && descr->type_num == NPY_HALF) ||
               refuse_dtype(parameter, descr);
    if (PyDataType_REFCHK(descr))
        return vclpy_refuse(PyExc_TypeError, "cannot take an array of Python objects");
    bool is_whole =
        PyDataType_HASFIELDS(descr)
            ? parameter->bytes == PyArray_ITEMSIZE(source)
            : PyArray_ITEMSIZE(source) && parameter->bytes % PyArray_ITEMSIZE(source) == 0;
    return parameter->bytes == 0 || is_whole ||
           vclpy_refuse(
               PyExc_TypeError,
               "has elements of %d bytes, but those of %S have %zd; for a struct, make the "
               "dtype with align=True",
               parameter->bytes, descr, (Py_ssize_t)PyArray_ITEMSIZE(source));
}

/* The bytes of a NumPy array that we cannot hold as it is, by way of a copy if need be. */
static bool read_as_bytes(PyArrayObject *source, bool is_written, vclpy_pointee *pointee) {
    if (is_written && !PyArray_ISWRITEABLE(source))
        return vclpy_refuse(PyExc_ValueError, "is not const, but the array is read-only");
    PyArray_Descr *native = PyArray_DescrNewByteorder(PyArray_DESCR(source), NPY_NATIVE);
    int flags = is_written ? NPY_ARRAY_INOUT_ARRAY2 : NPY_ARRAY_IN_ARRAY;
    PyArrayObject *dense =
        native ? (PyArrayObject *)PyArray_FromArray(source, native, flags) : NULL;
    if (!dense)
        return false;
    vclpy_extent extent = {.low = PyArray_BYTES(dense),
                           .high = PyArray_BYTES(dense) + PyArray_NBYTES(dense),
                           .dtype = VCL_UINT8};
    bool wrapped = vclpy_check(vclpy_wrap_extent(&extent, (PyObject *)dense, &pointee->array));
    if (wrapped) {
        pointee->array.base->node->storage->shares = 1;
        pointee->array.layout.ndim = 0;
        pointee->array.layout.offset = 0;
        vcl_layout_append(&pointee->array.layout, PyArray_NBYTES(dense), 1);
    }
    if (dense == source)
        Py_DECREF(dense);
    else
        pointee->stand_in = dense;
    return wrapped;
}

static bool read_numpy(PyArrayObject *source, const vcl_parameter *parameter,
                       vclpy_pointee *pointee) {
    vcl_dtype dtype;
    if (!vclpy_dtype_of(PyArray_DESCR(source), &dtype))
        return check_foreign(parameter, source) &&
               read_as_bytes(source, parameter->is_written, pointee);
    if (parameter->is_written && !vclpy_extent_of(source).is_usable)
        return fits(parameter, dtype) ? read_as_bytes(source, true, pointee)
                                      : refuse_dtype(parameter, PyArray_DESCR(source));
    return vclpy_import_numpy((PyArrayObject *)Py_NewRef(source), false, &pointee->array) &&
           check_array(parameter, &pointee->array);
}

bool vclpy_pointee_read(PyObject *object, const vcl_parameter *parameter, vclpy_pointee *pointee) {
    if (PyArray_Check(object))
        return read_numpy((PyArrayObject *)object, parameter, pointee);
    if (!vclpy_is_array(object))
        return vclpy_refuse(PyExc_TypeError, "takes an array, not %s", Py_TYPE(object)->tp_name);
    vcl_array_alias(&pointee->array, vclpy_array(object));
    return check_array(parameter, &pointee->array);
}

bool vclpy_pointee_release(vclpy_pointee *pointee, bool has_run) {
    vcl_array_release(&pointee->array);
    if (!pointee->stand_in)
        return true;
    bool released = !has_run || PyArray_ResolveWritebackIfCopy(pointee->stand_in) >= 0;
    PyArray_DiscardWritebackIfCopy(pointee->stand_in);
    Py_DECREF(pointee->stand_in);
    return released;
}
