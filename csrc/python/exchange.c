/* Conversion between Arrays and NumPy's arrays. */
#include "graph/pending.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/boundary.h"
#include "routines/views.h"

static bool parse_copy(PyObject *object, vcl_copy_mode *copy) {
    int truth = vclpy_is_given(object) ? PyObject_IsTrue(object) : 0;
    *copy = !vclpy_is_given(object) ? VCL_COPY_IF_NEEDED : truth ? VCL_COPY_ALWAYS : VCL_COPY_NEVER;
    return truth >= 0;
}

static PyObject *refuse_to_copy(const char *reason) {
    return PyErr_Format(PyExc_ValueError, "copy=False, but %s needs a copy", reason);
}

static PyObject *from_array(PyObject *object, vcl_dtype dtype, vcl_device *pin,
                            vcl_copy_mode copy) {
    vcl_array from, result;
    vcl_array_move(&from, vclpy_array(object));
    /* A scalar becomes a 0-d array, if that may be a copy. */
    if (dtype == from.dtype && pin == from.pin &&
        (copy == VCL_COPY_NEVER || (copy == VCL_COPY_IF_NEEDED && !from.is_scalar)))
        return Py_NewRef(object);
    if (copy == VCL_COPY_NEVER)
        return refuse_to_copy(dtype == from.dtype ? "a change of device" : "a change of dtype");
    if (!vclpy_warn_of_cast(from.dtype, dtype))
        return NULL;
    from.pin = pin;
    from.is_scalar = false;
    return vclpy_result(vcl_copy_array(&from, dtype, VCL_ORDER_KEEP, &result), &result);
}

static PyObject *from_shared(PyObject *object, const vcl_dtype *dtype, vcl_device *pin) {
    if (!PyArray_Check(object) && !PyObject_CheckBuffer(object) &&
        !PyObject_HasAttrString(object, "__array__") &&
        !PyObject_HasAttrString(object, "__array_interface__"))
        return refuse_to_copy("an object without memory to share");
    PyArrayObject *source =
        (PyArrayObject *)PyArray_FromAny(object, NULL, 0, 0, NPY_ARRAY_ENSURENOCOPY, NULL);
    if (!source)
        return NULL;
    vclpy_extent extent = vclpy_extent_of(source);
    bool is_known = vclpy_dtype_of(PyArray_DESCR(source), &extent.dtype);
    if (dtype ? !extent.is_usable || *dtype != extent.dtype : is_known && !extent.is_usable) {
        Py_DECREF(source);
        return refuse_to_copy(extent.is_usable ? "a change of dtype"
                                               : "unaligned, byte-swapped or foreign data");
    }
    vcl_array result;
    if (!vclpy_import_numpy(source, false, &result))
        return NULL;
    result.pin = pin;
    return vclpy_wrap(&result);
}

/* Bytes are a buffer of uint8 here, where NumPy sees a string. */
static PyObject *to_numpy(PyObject *object, const vcl_dtype *dtype) {
    vcl_dtype own;
    if (PyArray_Check(object) && vclpy_dtype_of(PyArray_DESCR((PyArrayObject *)object), &own))
        return Py_NewRef(object);
    PyObject *source =
        PyBytes_CheckExact(object) ? PyMemoryView_FromObject(object) : Py_NewRef(object);
    PyArray_Descr *descr = dtype ? (PyArray_Descr *)Py_NewRef(vclpy_descr(*dtype)) : NULL;
    PyObject *array =
        source ? PyArray_FromAny(source, descr, 0, 0, NPY_ARRAY_FORCECAST, NULL) : NULL;
    Py_XDECREF(source);
    return array;
}

static PyObject *from_copy(PyObject *object, const vcl_dtype *dtype, vcl_device *pin) {
    vcl_array foreign, result;
    if (!vclpy_import_numpy((PyArrayObject *)to_numpy(object, dtype), false, &foreign))
        return NULL;
    vcl_dtype wanted = dtype ? *dtype : foreign.dtype;
    vcl_status status = vclpy_warn_of_cast(foreign.dtype, wanted)
                            ? vcl_copy_in(&foreign, wanted, pin, &result)
                            : VCL_RAISED;
    vcl_array_release(&foreign);
    return vclpy_result(status, &result);
}

/* Steals `object`. */
static PyObject *put_in_order(PyObject *object, PyObject *asked, vcl_copy_mode copy) {
    NPY_ORDER given = NPY_KEEPORDER;
    if (!object || !vclpy_is_given(asked))
        return object;
    if (!PyArray_OrderConverter(asked, &given)) {
        Py_DECREF(object);
        return NULL;
    }
    const vcl_array *array = vclpy_array(object);
    vcl_order order = given == NPY_CORDER         ? VCL_ORDER_C
                      : given == NPY_FORTRANORDER ? VCL_ORDER_F
                                                  : VCL_ORDER_KEEP;
    vcl_array result;
    if (!vcl_is_in_order(array, order))
        Py_SETREF(object,
                  copy == VCL_COPY_NEVER
                      ? refuse_to_copy("a change of order")
                      : vclpy_result(vcl_copy_array(array, array->dtype, order, &result), &result));
    return object;
}

static PyObject *asarray(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const char *const names[] = {"obj", "dtype", "order", "device", "copy", NULL};
    PyObject *given[5];
    vcl_dtype dtype;
    vcl_device *pin;
    vcl_copy_mode copy;
    if (!vclpy_parse("asarray", names, 1, args, count, keywords, given) ||
        (vclpy_is_given(given[1]) && !vclpy_parse_dtype(given[1], &dtype)) ||
        !vclpy_parse_device(given[3], &pin) || !parse_copy(given[4], &copy))
        return NULL;
    const vcl_dtype *asked = vclpy_is_given(given[1]) ? &dtype : NULL;
    PyObject *texels = vclpy_is_array(given[0]) ? NULL : vclpy_image_contents(given[0]);
    if (texels && copy == VCL_COPY_NEVER)
        return refuse_to_copy("an Image");
    if (texels) {
        given[0] = texels;
        copy = VCL_COPY_ALWAYS;
    }
    const vcl_array *array = vclpy_is_array(given[0]) ? vclpy_array(given[0]) : NULL;
    PyObject *result =
        array ? from_array(given[0], asked ? dtype : array->dtype,
                           vclpy_is_given(given[3]) ? pin : array->pin, copy)
              : (copy == VCL_COPY_NEVER ? from_shared : from_copy)(given[0], asked, pin);
    return put_in_order(result, given[2], copy);
}

static PyObject *wrap_operand(PyObject *object, bool (*read)(PyObject *, vclpy_operand *)) {
    if (vclpy_is_array(object))
        return Py_NewRef(object);
    vclpy_operand made;
    if (!read(object, &made))
        return NULL;
    made.room.is_weak = false;
    return vclpy_wrap(&made.room);
}

static PyObject *operand(PyObject *Py_UNUSED(module), PyObject *object) {
    return wrap_operand(object, vclpy_operand_convert);
}

/* A copy would not do where the function gives a view, or keeps the dtype; and NumPy makes an
 * object of an integer that has no dtype. */
static PyObject *plain(PyObject *Py_UNUSED(module), PyObject *object) {
    if (PyArray_CheckExact(object) && !vclpy_extent_of((PyArrayObject *)object).is_usable)
        return PyErr_Format(vclpy_unsupported, "pyvcl cannot work on this array's memory");
    PyObject *array = wrap_operand(object, vclpy_operand_read);
    if (array && PyLong_CheckExact(object) && vclpy_array(array)->dtype == VCL_FLOAT64)
        Py_SETREF(array, PyErr_Format(vclpy_unsupported, "pyvcl cannot hold so large an integer"));
    return array;
}

static PyObject *is_output(PyObject *Py_UNUSED(module), PyObject *object) {
    return PyBool_FromLong(vclpy_is_output(object));
}

static PyObject *share(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object;
    int writable;
    if (!PyArg_ParseTuple(args, "O!p", vclpy_array_type, &object, &writable))
        return NULL;
    return vclpy_share_bytes(vclpy_array(object), writable);
}

static PyObject *holder(PyObject *Py_UNUSED(module), PyObject *object) {
    const vcl_base *base = vclpy_is_array(object) ? vclpy_array(object)->base : NULL;
    const vcl_device *device = base ? vcl_pending_find_holder(base->node) : NULL;
    return Py_BuildValue("z", device ? device->id : NULL);
}

static PyObject *may_overlap(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *x, *y;
    if (!PyArg_ParseTuple(args, "O!O!", vclpy_array_type, &x, vclpy_array_type, &y))
        return NULL;
    const vcl_base *a = vclpy_array(x)->base, *b = vclpy_array(y)->base;
    int64_t origins[2];
    return PyBool_FromLong(a && b &&
                           (a == b || (a->node->storage && b->node->storage && a->node != b->node &&
                                       vcl_storages_meet(a->node->storage, b->node->storage,
                                                         &origins[0], &origins[1]))));
}

static PyObject *adopt(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArrayObject *source;
    PyObject *device;
    int is_private = 0;
    vcl_device *pin;
    vcl_array result;
    if (!PyArg_ParseTuple(args, "O!O|p", &PyArray_Type, &source, &device, &is_private) ||
        !vclpy_parse_device(device, &pin))
        return NULL;
    if (!vclpy_dtype_of(PyArray_DESCR(source), &result.dtype) ||
        PyArray_NDIM(source) > VCL_MAX_DIMS)
        Py_RETURN_NONE;
    if (!vclpy_import_numpy((PyArrayObject *)Py_NewRef(source), is_private, &result))
        return NULL;
    result.pin = pin;
    return vclpy_wrap(&result);
}

static PyObject *independent_copy(PyObject *self) {
    /* In np.asarray(x + y), only the caller's stack and the bound method hold the sum. */
    bool is_temporary = vclpy_is_temporary(self, 1);
    vcl_array copy;
    if (!vclpy_check(vcl_copy_out(vclpy_array(self), is_temporary, &copy)))
        return NULL;
    PyObject *result = vclpy_share(&copy, true);
    vcl_array_release(&copy);
    return result;
}

/* NumPy's as_strided does not dispatch: it converts its argument, then applies strides that were
 * worked out for the original. Over a packed copy they would reach past its end. */
static bool is_for_stride_tricks(void) {
    PyObject *globals = PyEval_GetGlobals();
    PyObject *module = globals ? PyDict_GetItemString(globals, "__name__") : NULL;
    return module && PyUnicode_Check(module) &&
           PyUnicode_CompareWithASCIIString(module, "numpy.lib._stride_tricks_impl") == 0;
}

static PyObject *array_as_numpy(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    static const char *const names[] = {"dtype", "copy", NULL};
    PyObject *given[2];
    vcl_copy_mode copy;
    PyArray_Descr *descr = NULL;
    if (!vclpy_parse("__array__", names, 0, args, count, keywords, given) ||
        !parse_copy(given[1], &copy) || (given[0] && !PyArray_DescrConverter2(given[0], &descr)))
        return NULL;
    const vcl_array *array = vclpy_array(self);
    bool converts = descr && !PyArray_EquivTypes(descr, vclpy_descr(array->dtype));
    bool shares = converts || array->is_scalar || copy == VCL_COPY_NEVER ||
                  (copy == VCL_COPY_IF_NEEDED && is_for_stride_tricks());
    PyObject *result = converts && copy == VCL_COPY_NEVER ? refuse_to_copy("a change of dtype")
                       : shares                           ? vclpy_share_bytes(array, !converts)
                                                          : independent_copy(self);
    if (result && converts)
        Py_SETREF(result, PyObject_CallMethod(result, "astype", "O", descr));
    Py_XDECREF(descr);
    return result;
}

PyMethodDef vclpy_exchange_methods[] = {
    {"__array__", VCLPY_FUNCTION(array_as_numpy), VCLPY_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\n"
     "An independent NumPy array; with copy=False, the same memory."},
    {0},
};

PyMethodDef vclpy_exchange_functions[] = {
    {"asarray", VCLPY_FUNCTION(asarray), VCLPY_KEYWORDS,
     "asarray($module, obj, /, dtype=None, order=None, *, device=None, copy=None)\n--\n\n"
     "An Array with the contents of obj.\n\n"
     "Anything but an Array is copied, unless copy=False asks to share its memory."},
    {"operand", operand, METH_O, NULL},
    {"plain", plain, METH_O, NULL},
    {"is_output", is_output, METH_O, NULL},
    {"share", share, METH_VARARGS, NULL},
    {"may_overlap", may_overlap, METH_VARARGS, NULL},
    {"holder", holder, METH_O, NULL},
    {"adopt", adopt, METH_VARARGS, NULL},
    {0},
};
