/* One call handed to NumPy: our arrays on their way there, and its results on their way back.
 *
 * NumPy works on our own memory, so its writes reach our arrays and its views stay views. */
#include "base/clock.h"
#include "python/accelerate/native.h"
#include "python/arguments.h"
#include "python/containers.h"
#include "python/operands.h"

typedef struct {
    PyObject *arrays;   /* Keeps alive the keys of the two tables. */
    PyObject *returned; /* By id: what the caller gets for a NumPy array. */
    /* By id, the owners of memory: True for an argument's, False for an earlier result's. */
    PyObject *owners;
    vcl_device *pin;
    int64_t bytes;
    bool lends_writable;
    /* An argument, such as a DataFrame or a callback, may own arrays that we cannot see. */
    bool is_opaque;
} handover;

static PyObject *owner_of(PyObject *array) {
    PyObject *base;
    while ((base = PyArray_BASE((PyArrayObject *)array)) && PyArray_Check(base))
        array = base;
    return array;
}

static bool remember(handover *self, PyObject *array, PyObject *returned) {
    self->bytes += PyArray_NBYTES((PyArrayObject *)array);
    return PyList_Append(self->arrays, array) == 0 &&
           vclpy_set_by_id(self->returned, array, returned);
}

static PyObject *lend_array(handover *self, PyObject *object) {
    const vcl_array *array = vclpy_array(object);
    if (array->pin && self->pin && array->pin != self->pin)
        return PyErr_Format(PyExc_ValueError, "operands are pinned to different devices: %s and %s",
                            self->pin->id, array->pin->id);
    if (array->pin)
        self->pin = array->pin;
    if (array->is_scalar)
        return vclpy_numpy_scalar(array);
    PyObject *shared = vclpy_share(array, self->lends_writable);
    if (shared && !remember(self, shared, object))
        Py_CLEAR(shared);
    return shared;
}

static bool cannot_hold_arrays(PyObject *object) {
    return object == Py_None || PyArray_IsAnyScalar(object) || PyType_Check(object) ||
           PyArray_DescrCheck(object) || PySlice_Check(object) || PyRange_Check(object);
}

static PyObject *lend(void *context, PyObject *object, int depth) {
    handover *self = context;
    if (vclpy_is_array(object))
        return lend_array(self, object);
    if (vclpy_is_container(object, depth))
        return vclpy_map_items(self, object, lend, depth);
    if (!PyArray_Check(object))
        self->is_opaque |= !cannot_hold_arrays(object);
    else if (!remember(self, object, object) ||
             !vclpy_set_by_id(self->owners, owner_of(object), Py_True))
        return NULL;
    return Py_NewRef(object);
}

/* Memory that the call made becomes ours alone, so that work on it can be lazy. */
static bool adopt(handover *self, PyObject *source, vcl_array *result) {
    PyObject *owner = owner_of(source), *seen = vclpy_by_id(self->owners, owner);
    bool is_fresh = PyArray_CHKFLAGS((PyArrayObject *)owner, NPY_ARRAY_OWNDATA) && seen != Py_True;
    if (is_fresh && !seen && !vclpy_set_by_id(self->owners, owner, Py_False))
        return false;
    bool may_have_other_users = is_fresh && (seen || self->is_opaque);
    PyObject *adopted = may_have_other_users
                            ? PyArray_NewCopy((PyArrayObject *)source, NPY_KEEPORDER)
                            : Py_NewRef(source);
    return vclpy_import_numpy((PyArrayObject *)adopted, is_fresh, result);
}

static PyObject *take_array(handover *self, PyObject *source) {
    vcl_array result;
    if (!vclpy_extent_of((PyArrayObject *)source).is_usable)
        return Py_NewRef(source);
    if (!adopt(self, source, &result))
        return NULL;
    result.pin = self->pin;
    PyObject *ours = vclpy_wrap(&result);
    if (ours && !remember(self, source, ours))
        Py_CLEAR(ours);
    return ours;
}

static PyObject *take_back(void *context, PyObject *object, int depth) {
    handover *self = context;
    PyObject *known = PyArray_Check(object) ? vclpy_by_id(self->returned, object) : NULL;
    if (known)
        return Py_NewRef(known);
    if (PyArray_CheckExact(object))
        return take_array(self, object);
    if (PyArray_IsScalar(object, Generic)) {
        vclpy_operand scalar;
        vclpy_reading reading = vclpy_operand_try(object, &scalar);
        scalar.room.pin = self->pin;
        if (reading != VCLPY_NOT_OURS)
            return reading == VCLPY_READ ? vclpy_wrap(&scalar.room) : NULL;
    }
    return vclpy_is_container(object, depth) ? vclpy_map_items(self, object, take_back, depth)
                                             : Py_NewRef(object);
}

static PyObject *lend_positional(handover *self, PyObject *args, Py_ssize_t written) {
    PyObject *lent = PyTuple_New(PyTuple_GET_SIZE(args));
    for (Py_ssize_t i = 0; lent && i < PyTuple_GET_SIZE(args); i++) {
        self->lends_writable = written < 0 || i < written;
        PyTuple_SET_ITEM(lent, i, lend(self, PyTuple_GET_ITEM(args, i), 0));
        if (!PyTuple_GET_ITEM(lent, i))
            Py_CLEAR(lent);
    }
    return lent;
}

static PyObject *run(handover *self, PyObject *function, PyObject *args, PyObject *keywords,
                     Py_ssize_t written, PyObject *report) {
    PyObject *lent_args = lend_positional(self, args, written);
    self->lends_writable = true;
    PyObject *lent_keywords = lent_args ? vclpy_map_items(self, keywords, lend, 0) : NULL;
    double start = vcl_clock_seconds();
    PyObject *result = lent_keywords ? PyObject_Call(function, lent_args, lent_keywords) : NULL;
    double seconds = vcl_clock_seconds() - start;
    if (result)
        Py_SETREF(result, take_back(self, result, 0));
    if (result && report != Py_None) {
        PyObject *none =
            PyObject_CallFunction(report, "dLd", seconds, (long long)self->bytes, start);
        if (!none)
            Py_CLEAR(result);
        Py_XDECREF(none);
    }
    Py_XDECREF(lent_args);
    Py_XDECREF(lent_keywords);
    return result;
}

static PyObject *call_numpy(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 5 || !PyTuple_Check(args[1]) || !PyDict_CheckExact(args[2]))
        return PyErr_Format(PyExc_TypeError, "expected a function, a tuple, a dict and two more");
    Py_ssize_t written = PyLong_AsSsize_t(args[3]);
    handover self = {.arrays = PyList_New(0), .returned = PyDict_New(), .owners = PyDict_New()};
    PyObject *result =
        PyErr_Occurred() ? NULL : run(&self, args[0], args[1], args[2], written, args[4]);
    Py_XDECREF(self.arrays);
    Py_XDECREF(self.returned);
    Py_XDECREF(self.owners);
    return result;
}

/* os.environ takes ten times as long to say that a variable is not set. The front end makes its own
 * calls of NumPy, on the user's own ndarrays. */
static PyObject *fallback_policy(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    if (vclpy_native_origin().operation)
        return PyErr_Format(PyExc_NotImplementedError, "this call is for NumPy");
    const char *policy = getenv("PYVCL_FALLBACK");
    return PyUnicode_DecodeFSDefault(policy ? policy : "");
}

PyMethodDef vclpy_handover_functions[] = {
    {"call_numpy", VCLPY_FUNCTION(call_numpy), METH_FASTCALL, NULL},
    {"fallback_policy", fallback_policy, METH_NOARGS, NULL},
    {0},
};
