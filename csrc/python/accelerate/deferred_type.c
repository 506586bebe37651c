/* What a deferred ndarray does for code that meets it without a hook: another thread, a signal
 * handler, a finaliser, or a library that looks into its caller's frame. Every slot settles its
 * operands, and starts the operation again on the ndarrays that they have become. */
#include "python/accelerate/deferred.h"

#include "python/accelerate/operators.h"

static bool settle(PyObject *object) {
    return !object || vclpy_settle(object, false);
}

#define UNARY(name, function)                                                                      \
    static PyObject *name(PyObject *self) {                                                        \
        return settle(self) ? function(self) : NULL;                                               \
    }
#define BINARY(name, function)                                                                     \
    static PyObject *name(PyObject *a, PyObject *b) {                                              \
        return settle(a) && settle(b) ? function(a, b) : NULL;                                     \
    }
#define OPERATOR(slot, Function, ...)                                                              \
    BINARY(do_##slot, PyNumber_##Function) BINARY(slot##_in_place, PyNumber_InPlace##Function)

VCLPY_EACH_OPERATOR(OPERATOR)
BINARY(quotient_and_remainder, PyNumber_Divmod)
BINARY(get_item, PyObject_GetItem)
UNARY(negative, PyNumber_Negative)
UNARY(positive, PyNumber_Positive)
UNARY(absolute, PyNumber_Absolute)
UNARY(invert, PyNumber_Invert)
UNARY(as_int, PyNumber_Long)
UNARY(as_float, PyNumber_Float)
UNARY(as_index, PyNumber_Index)
UNARY(as_repr, PyObject_Repr)
UNARY(as_str, PyObject_Str)
UNARY(iterate, PyObject_GetIter)

/* `isinstance` believes `__class__` only if it differs from the type, so that must not change. */
static PyObject *get_attribute(PyObject *self, PyObject *name) {
    if (PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, "__class__") == 0)
        return Py_NewRef(&PyArray_Type);
    return settle(self) ? PyObject_GetAttr(self, name) : NULL;
}

static PyObject *do_power(PyObject *a, PyObject *b, PyObject *modulus) {
    return settle(a) && settle(b) && settle(modulus) ? PyNumber_Power(a, b, modulus) : NULL;
}

static PyObject *power_in_place(PyObject *a, PyObject *b, PyObject *modulus) {
    return settle(a) && settle(b) ? PyNumber_InPlacePower(a, b, modulus) : NULL;
}

static PyObject *compare(PyObject *a, PyObject *b, int relation) {
    return settle(a) && settle(b) ? PyObject_RichCompare(a, b, relation) : NULL;
}

static int as_bool(PyObject *self) {
    return settle(self) ? PyObject_IsTrue(self) : -1;
}

static Py_ssize_t length(PyObject *self) {
    return settle(self) ? PyObject_Length(self) : -1;
}

static PyObject *get_row(PyObject *self, Py_ssize_t index) {
    return settle(self) ? PySequence_GetItem(self, index) : NULL;
}

static int contains(PyObject *self, PyObject *item) {
    return settle(self) ? PySequence_Contains(self, item) : -1;
}

static int set_item(PyObject *self, PyObject *key, PyObject *value) {
    return settle(self) ? PyArray_Type.tp_as_mapping->mp_ass_subscript(self, key, value) : -1;
}

static int set_attribute(PyObject *self, PyObject *name, PyObject *value) {
    return settle(self) ? PyObject_SetAttr(self, name, value) : -1;
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    return settle(self) ? PyObject_GetBuffer(self, view, flags) : -1;
}

/* args are the ufunc, the method's name, and the inputs. Without this, NumPy refuses an `out`. */
static PyObject *array_ufunc(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    if (count < 2)
        return PyErr_Format(PyExc_TypeError, "expected a ufunc and the name of its method");
    PyObject *method = settle(self) ? PyObject_GetAttr(args[0], args[1]) : NULL;
    if (method)
        Py_SETREF(method, PyObject_Vectorcall(method, args + 2, (size_t)count - 2, keywords));
    return method;
}

/* NumPy looks the method up on the type, and may call it after the object has been settled. */
static PyObject *unbound_array_ufunc(PyObject *Py_UNUSED(type), PyObject *const *args,
                                     Py_ssize_t count, PyObject *keywords) {
    return array_ufunc(count ? args[0] : NULL, args + 1, count - 1, keywords);
}

static void dealloc(PyObject *self) {
    if (((PyArrayObject_fields *)self)->weakreflist)
        PyObject_ClearWeakRefs(self);
    vclpy_deferred_discard(self);
    PyArray_Type.tp_dealloc(self);
}

#define OPERATOR_SLOTS(slot, ...) .nb_##slot = do_##slot, .nb_inplace_##slot = slot##_in_place,

static PyNumberMethods number = {
    VCLPY_EACH_OPERATOR(OPERATOR_SLOTS) OPERATOR_SLOTS(power, ).nb_divmod = quotient_and_remainder,
    .nb_negative = negative,
    .nb_positive = positive,
    .nb_absolute = absolute,
    .nb_invert = invert,
    .nb_bool = as_bool,
    .nb_int = as_int,
    .nb_float = as_float,
    .nb_index = as_index};

static PyMethodDef methods[] = {
    {"__array_ufunc__", VCLPY_FUNCTION(unbound_array_ufunc), VCLPY_KEYWORDS | METH_STATIC, NULL},
    {0},
};

/* Static, as ndarray is, so that neither type counts its instances. */
PyTypeObject vclpy_deferred_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "pyvcl.deferred_ndarray",
    .tp_doc =
        "An ndarray that accelerated code has yet to compute. It becomes one when it is used.",
    .tp_basicsize = sizeof(PyArrayObject_fields),
    .tp_weaklistoffset = offsetof(PyArrayObject_fields, weakreflist),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = dealloc,
    .tp_repr = as_repr,
    .tp_str = as_str,
    .tp_hash = PyObject_HashNotImplemented,
    .tp_getattro = get_attribute,
    .tp_setattro = set_attribute,
    .tp_richcompare = compare,
    .tp_iter = iterate,
    .tp_methods = methods,
    .tp_as_number = &number,
    .tp_as_sequence =
        &(PySequenceMethods){.sq_length = length, .sq_item = get_row, .sq_contains = contains},
    .tp_as_mapping = &(PyMappingMethods){length, get_item, set_item},
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = get_buffer},
};
