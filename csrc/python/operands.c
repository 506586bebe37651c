#include "python/operands.h"

#include <numpy/arrayscalars.h>

#include "backends/host/host.h"
#include "base/numeric.h"
#include "engine/evaluate.h"
#include "python/arguments.h"
#include "python/lease.h"
#include "routines/truth.h"

/* NumPy takes any byte but 0 for true, and Pillow's one-bit images do hold 255. */
static bool has_only_zeros_and_ones(const char *bytes, npy_intp count) {
    vcl_scalar largest = {0};
    for (npy_intp done = 0; done < count && largest.u8 <= 1; done += VCL_HOST_MAX_FOLD)
        vcl_host_fold(VCL_REDUCE_MAX, VCL_UINT8, bytes + done,
                      vcl_min(count - done, VCL_HOST_MAX_FOLD), &largest);
    return largest.u8 <= 1;
}

/* The same for the elements alone, from `axis` inward, where most of the bytes are not theirs. */
static bool picks_only_zeros_and_ones(PyArrayObject *array, const char *first, int axis) {
    npy_intp length = PyArray_DIM(array, axis), stride = PyArray_STRIDE(array, axis);
    bool is_last = axis == PyArray_NDIM(array) - 1;
    if (is_last && stride == 1)
        return has_only_zeros_and_ones(first, length);
    for (npy_intp i = 0; i < length; i++)
        if (is_last ? (uint8_t)first[i * stride] > 1
                    : !picks_only_zeros_and_ones(array, first + i * stride, axis + 1))
            return false;
    return true;
}

vclpy_extent vclpy_span_of(PyArrayObject *array) {
    npy_intp item_size = PyArray_ITEMSIZE(array);
    vclpy_extent extent = {.low = PyArray_BYTES(array), .high = PyArray_BYTES(array) + item_size};
    extent.is_usable = vclpy_exact_dtype_of(PyArray_DESCR(array), &extent.dtype) &&
                       PyArray_ISALIGNED(array) && PyArray_NDIM(array) <= VCL_MAX_DIMS;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        npy_intp length = PyArray_DIM(array, axis), stride = PyArray_STRIDE(array, axis);
        if (length == 0) {
            extent.low = extent.high = PyArray_BYTES(array);
            break;
        }
        if (length > 1) {
            extent.is_usable &= (stride & (item_size - 1)) == 0;
            *(stride < 0 ? &extent.low : &extent.high) += stride * (length - 1);
        }
    }
    return extent;
}

vclpy_extent vclpy_extent_of(PyArrayObject *array) {
    vclpy_extent extent = vclpy_span_of(array);
    if (extent.is_usable && extent.dtype == VCL_BOOL)
        extent.is_usable = extent.high - extent.low <= 4 * PyArray_SIZE(array)
                               ? has_only_zeros_and_ones(extent.low, extent.high - extent.low)
                               : picks_only_zeros_and_ones(array, PyArray_BYTES(array), 0);
    return extent;
}

void vclpy_release_owner(void *owner) {
    Py_DECREF((PyObject *)owner);
}

vcl_status vclpy_wrap_extent(const vclpy_extent *extent, PyObject *owner, vcl_array *whole) {
    vcl_storage *storage =
        vcl_storage_wrap(extent->low, extent->high - extent->low, owner, vclpy_release_owner);
    if (storage)
        Py_INCREF(owner);
    vcl_array_begin(whole, extent->dtype, NULL);
    return vcl_array_own(whole, vcl_node_from_storage(storage, extent->dtype));
}

void vclpy_take_layout(vcl_array *array, PyArrayObject *source, const char *low) {
    int shift = __builtin_ctz(vcl_dtype_size(array->dtype));
    array->is_readonly = !PyArray_ISWRITEABLE(source);
    array->layout.ndim = 0;
    array->layout.offset = (PyArray_BYTES(source) - low) >> shift;
    for (int axis = 0; axis < PyArray_NDIM(source); axis++)
        vcl_layout_append(&array->layout, PyArray_DIM(source, axis),
                          PyArray_STRIDE(source, axis) >> shift);
}

/* The base whose memory `source` views at whole elements, if it came from vclpy_share. */
static vcl_base *lender_of(PyArrayObject *source, const vclpy_extent *extent) {
    PyObject *owner = PyArray_BASE(source);
    while (owner && PyArray_Check(owner))
        owner = PyArray_BASE((PyArrayObject *)owner);
    vcl_base *base = vclpy_lease_base(owner);
    if (!base)
        return NULL;
    const vcl_storage *storage = base->node->storage;
    bool fits = extent->low >= storage->host && extent->high <= storage->host + storage->bytes &&
                (extent->low - storage->host) % vcl_dtype_size(extent->dtype) == 0;
    return fits ? base : NULL;
}

static bool wrap_usable(PyArrayObject *source, const vclpy_extent *extent, bool is_private,
                        vcl_array *result) {
    vcl_base *lender = lender_of(source, extent);
    if (lender) {
        vcl_array_begin(result, extent->dtype, NULL);
        result->base = lender;
        lender->references++;
    } else {
        if (!vclpy_check(vclpy_wrap_extent(extent, (PyObject *)source, result)))
            return false;
        result->base->node->storage->shares = !is_private;
    }
    vclpy_take_layout(result, source, result->base->node->storage->host);
    return true;
}

bool vclpy_wrap_numpy(PyArrayObject *source, bool is_private, vcl_array *result) {
    vclpy_extent extent = vclpy_extent_of(source);
    return wrap_usable(source, &extent, is_private, result);
}

bool vclpy_import_numpy(PyArrayObject *source, bool is_private, vcl_array *result) {
    if (!source)
        return false;
    vclpy_extent extent = vclpy_extent_of(source);
    bool imported = false;
    if (extent.is_usable) {
        imported = wrap_usable(source, &extent, is_private, result);
    } else if ((vclpy_dtype_of(PyArray_DESCR(source), &extent.dtype) ||
                vclpy_parse_dtype((PyObject *)PyArray_DESCR(source), &extent.dtype)) &&
               vclpy_check(vcl_layout_check_ndim(PyArray_NDIM(source)))) {
        PyArray_Descr *descr = (PyArray_Descr *)Py_NewRef(vclpy_descr(extent.dtype));
        if (extent.dtype == VCL_BOOL)
            Py_SETREF(source, (PyArrayObject *)PyArray_View(
                                  source, PyArray_DescrFromType(NPY_UINT8), NULL));
        PyObject *copy =
            source ? PyArray_FromArray(source, descr, NPY_ARRAY_ENSURECOPY | NPY_ARRAY_FORCECAST)
                   : NULL;
        imported = copy && vclpy_wrap_numpy((PyArrayObject *)copy, true, result);
        Py_XDECREF(copy);
    }
    Py_XDECREF(source);
    return imported;
}

static PyObject *copy_of_scalar(const vcl_array *array) {
    vcl_scalar value;
    if (!vclpy_check(vcl_evaluate_element(array, &value)))
        return NULL;
    PyObject *copy = PyArray_SimpleNew(0, NULL, vclpy_descr(array->dtype)->type_num);
    if (copy)
        memcpy(PyArray_DATA((PyArrayObject *)copy), &value, (size_t)vcl_dtype_size(array->dtype));
    return copy;
}

PyObject *vclpy_numpy_view(const vcl_array *array, char *low, bool writable, PyObject *owner) {
    const vcl_layout *layout = &array->layout;
    int item_size = vcl_dtype_size(array->dtype);
    npy_intp shape[VCL_MAX_DIMS], strides[VCL_MAX_DIMS];
    for (int axis = 0; axis < layout->ndim; axis++) {
        shape[axis] = layout->shape[axis];
        strides[axis] = layout->strides[axis] * item_size;
    }
    char *data = low + (vcl_array_size(array) ? layout->offset : 0) * item_size;
    PyObject *view = PyArray_NewFromDescr(
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(vclpy_descr(array->dtype)), layout->ndim, shape,
        strides, data, writable && !array->is_readonly ? NPY_ARRAY_WRITEABLE : 0, NULL);
    if (!view)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)view, owner) < 0)
        Py_CLEAR(view);
    return view;
}

PyObject *vclpy_share(const vcl_array *array, bool writable) {
    if (array->is_scalar)
        return copy_of_scalar(array);
    PyObject *lease = vclpy_lease_new(array->base, writable && !array->is_readonly);
    return lease ? vclpy_numpy_view(array, array->base->node->storage->host, writable, lease)
                 : NULL;
}

PyObject *vclpy_share_bytes(const vcl_array *array, bool writable) {
    return !writable || vclpy_check(vcl_truth_expose(array)) ? vclpy_share(array, writable) : NULL;
}

static bool read_integer(PyObject *object, vcl_array *room) {
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    vcl_array_of_value(room, VCL_INT64, (vcl_scalar){.i64 = value});
    if (!overflow)
        return true;
    room->dtype = VCL_UINT64;
    room->value.u64 = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    room->dtype = VCL_FLOAT64;
    room->value.f64 = PyLong_AsDouble(object);
    return !PyErr_Occurred();
}

static vclpy_reading read_number(PyObject *object, vcl_array *room) {
    if (PyFloat_CheckExact(object)) {
        vcl_array_of_value(room, VCL_FLOAT64, (vcl_scalar){.f64 = PyFloat_AS_DOUBLE(object)});
    } else if (PyLong_CheckExact(object)) {
        if (!read_integer(object, room))
            return VCLPY_FAILED;
    } else if (PyBool_Check(object)) {
        vcl_array_of_value(room, VCL_BOOL, (vcl_scalar){.u8 = object == Py_True});
    } else if (PyComplex_CheckExact(object)) {
        Py_complex value = PyComplex_AsCComplex(object);
        vcl_array_of_value(room, VCL_COMPLEX128, (vcl_scalar){.c128 = {value.real, value.imag}});
    } else {
        return VCLPY_NOT_OURS;
    }
    room->is_weak = true;
    return VCLPY_READ;
}

static vclpy_reading read_numpy_scalar(PyObject *object, vcl_array *room) {
    vcl_dtype dtype = VCL_FLOAT64;
    vcl_scalar value = {0};
    if (Py_IS_TYPE(object, &PyDoubleArrType_Type)) {
        value.f64 = PyArrayScalar_VAL(object, Double);
    } else {
        PyArray_Descr *descr = PyArray_DescrFromScalar(object);
        if (!descr)
            return VCLPY_FAILED;
        bool known = vclpy_dtype_of(descr, &dtype);
        Py_DECREF(descr);
        if (!known)
            return VCLPY_NOT_OURS;
        PyArray_ScalarAsCtype(object, &value);
    }
    vcl_array_of_value(room, dtype, value);
    return VCLPY_READ;
}

/* Steals `source`. A list's conversion is ours alone; anything else's may not be. */
static vclpy_reading read_converted(PyObject *object, PyObject *source, vcl_array *room) {
    bool is_private = PyList_CheckExact(object) || PyTuple_CheckExact(object);
    return vclpy_import_numpy((PyArrayObject *)source, is_private, room) ? VCLPY_READ
                                                                         : VCLPY_FAILED;
}

/* Arrays and numbers. */
static vclpy_reading read_directly(PyObject *object, vclpy_operand *operand) {
    operand->room.base = NULL;
    operand->array = &operand->room;
    if (vclpy_is_array(object)) {
        if (vcl_truth_is_doubtful(vclpy_array(object)))
            return vclpy_check(vcl_truth_copy(vclpy_array(object), &operand->room)) ? VCLPY_READ
                                                                                    : VCLPY_FAILED;
        operand->array = vclpy_array(object);
        return VCLPY_READ;
    }
    if (PyArray_CheckExact(object))
        return VCLPY_NOT_OURS;
    vclpy_reading reading = read_number(object, &operand->room);
    if (reading == VCLPY_NOT_OURS && PyArray_CheckAnyScalarExact(object))
        return read_numpy_scalar(object, &operand->room);
    return reading;
}

static bool has_a_say(PyObject *object) {
    static const char *const hooks[] = {"__array_ufunc__", "__array_function__", "__array_wrap__",
                                        "__array_priority__"};
    if (PyArray_CheckExact(object) || PyList_CheckExact(object) || PyTuple_CheckExact(object))
        return false;
    for (int i = 0; i < VCL_COUNT_OF(hooks); i++)
        if (PyObject_HasAttrString(object, hooks[i]))
            return true;
    return false;
}

vclpy_reading vclpy_operand_try(PyObject *object, vclpy_operand *operand) {
    vclpy_reading reading = read_directly(object, operand);
    if (reading != VCLPY_NOT_OURS)
        return reading;
    if (!(PyArray_Check(object) || PyList_Check(object) || PyTuple_Check(object) ||
          PyLong_Check(object)) ||
        has_a_say(object))
        return VCLPY_NOT_OURS;
    PyObject *source = PyArray_CheckExact(object) ? Py_NewRef(object) : PyArray_FROM_O(object);
    vcl_dtype dtype;
    if (source && (!vclpy_dtype_of(PyArray_DESCR((PyArrayObject *)source), &dtype) ||
                   PyArray_NDIM((PyArrayObject *)source) > VCL_MAX_DIMS)) {
        Py_DECREF(source);
        return VCLPY_NOT_OURS;
    }
    return read_converted(object, source, &operand->room);
}

bool vclpy_operand_convert(PyObject *object, vclpy_operand *operand) {
    vclpy_reading reading = read_directly(object, operand);
    if (reading == VCLPY_NOT_OURS)
        reading = read_converted(object, PyArray_FROM_O(object), &operand->room);
    return reading == VCLPY_READ;
}

bool vclpy_operand_read(PyObject *object, vclpy_operand *operand) {
    vclpy_reading reading = read_directly(object, operand);
    if (reading != VCLPY_NOT_OURS)
        return reading == VCLPY_READ;
    if (has_a_say(object))
        return vclpy_decline("%s has its own rules for NumPy's functions",
                             Py_TYPE(object)->tp_name);
    return vclpy_operand_convert(object, operand);
}

bool vclpy_is_output(PyObject *object) {
    if (vclpy_is_array(object))
        return !vclpy_array(object)->is_scalar;
    return PyArray_CheckExact(object) && vclpy_extent_of((PyArrayObject *)object).is_usable;
}

bool vclpy_operand_read_output(PyObject *object, vclpy_operand *operand) {
    operand->room.base = NULL;
    operand->array = vclpy_is_array(object) ? vclpy_array(object) : &operand->room;
    return vclpy_is_array(object) ||
           vclpy_wrap_numpy((PyArrayObject *)object, false, &operand->room);
}

/* Whether casting a number gives what NumPy's assignment does; it refuses NaN for an integer, say.
 */
static bool casts_as_assigned(const vcl_array *number, vcl_dtype dtype) {
    if (number->dtype == dtype || dtype == VCL_BOOL || number->dtype == VCL_BOOL)
        return true;
    if (vcl_dtype_is(dtype, VCL_KIND_INTEGER))
        return number->is_weak && number->weak_dtype == VCL_INT64;
    return vcl_dtype_same_kind(number->dtype, dtype);
}

/* Sets `room` to a number, converted as NumPy's assignment does. */
static bool pack(PyObject *number, vcl_dtype dtype, vclpy_operand *operand) {
    vcl_array_of_value(&operand->room, dtype, (vcl_scalar){0});
    operand->array = &operand->room;
    return PyArray_Pack(vclpy_descr(dtype), &operand->room.value, number) == 0;
}

static bool pack_our_scalar(const vcl_array *scalar, vcl_dtype dtype, vclpy_operand *operand) {
    PyObject *number = vclpy_numpy_scalar(scalar);
    bool packed = number && pack(number, dtype, operand);
    Py_XDECREF(number);
    operand->room.pin = scalar->pin;
    return packed;
}

bool vclpy_operand_read_as(PyObject *object, vcl_dtype dtype, vclpy_operand *operand) {
    vclpy_reading reading = read_directly(object, operand);
    if (reading == VCLPY_FAILED)
        return false;
    if (vclpy_is_array(object)) {
        const vcl_array *value = operand->array;
        bool may_be_refused = value->is_scalar && vcl_dtype_is(dtype, VCL_KIND_INTEGER) &&
                              vcl_dtype_promote(value->dtype, dtype) != dtype;
        return !may_be_refused || pack_our_scalar(value, dtype, operand);
    }
    if (reading == VCLPY_READ)
        return casts_as_assigned(&operand->room, dtype) || pack(object, dtype, operand);
    if (PyArray_IsScalar(object, Generic))
        return pack(object, dtype, operand);
    vcl_dtype own;
    PyArray_Descr *descr = vclpy_descr(dtype);
    PyObject *source;
    if (PyArray_Check(object) && vclpy_dtype_of(PyArray_DESCR((PyArrayObject *)object), &own))
        source = Py_NewRef(object);
    else
        source = PyArray_FromAny(object, (PyArray_Descr *)Py_NewRef(descr), 0, 0,
                                 NPY_ARRAY_FORCECAST, NULL);
    return read_converted(object, source, &operand->room) == VCLPY_READ;
}
