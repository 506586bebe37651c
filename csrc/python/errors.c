/* The one place where a status becomes an exception, and where warnings find the user's line. */
#include "python/accelerate/native.h"
#include "python/core.h"

static PyObject *device_error, *compile_error;
PyObject *vclpy_unsupported;

static PyObject *exception_for(vcl_status status) {
    switch (status) {
    case VCL_VALUE_ERROR: return PyExc_ValueError;
    case VCL_TYPE_ERROR: return PyExc_TypeError;
    case VCL_INDEX_ERROR: return PyExc_IndexError;
    case VCL_OVERFLOW_ERROR: return PyExc_OverflowError;
    case VCL_MEMORY_ERROR: return PyExc_MemoryError;
    case VCL_COMPILE_ERROR: return compile_error;
    default: return device_error;
    }
}

PyObject *vclpy_raise(vcl_status status) {
    /* The format replaces any bytes of a driver's message that are not UTF-8. */
    return status == VCL_RAISED ? NULL
                                : PyErr_Format(exception_for(status), "%s", vcl_status_message());
}

bool vclpy_take_decline(void) {
    bool is_decline = PyErr_ExceptionMatches(vclpy_unsupported);
    if (is_decline)
        PyErr_Clear();
    return is_decline;
}

static bool is_our_own(PyFrameObject *frame) {
    static PyObject *key;
    if (!key && !(key = PyUnicode_InternFromString("__package__")))
        PyErr_Clear();
    PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *package = key ? PyDict_GetItem(globals, key) : NULL;
    Py_DECREF(globals);
    const char *name = package && PyUnicode_Check(package) && PyUnicode_IS_ASCII(package)
                           ? PyUnicode_DATA(package)
                           : "";
    return strcmp(name, "pyvcl") == 0 || strncmp(name, "pyvcl._", strlen("pyvcl._")) == 0;
}

/* The innermost frame outside the package, or NULL with no exception; and its stack level. */
static PyFrameObject *find_caller(int *level) {
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef((PyObject *)PyEval_GetFrame());
    for (*level = 1; frame && is_our_own(frame); ++*level)
        Py_SETREF(frame, PyFrame_GetBack(frame));
    return frame;
}

bool vclpy_warn(PyObject *category, const char *message) {
    if (vclpy_native_origin().operation) /* So that the words and the place are NumPy's own. */
        return vclpy_decline("%s", message);
    int level;
    Py_XDECREF(find_caller(&level));
    return PyErr_WarnEx(category, message, level) == 0;
}

bool vclpy_warn_of_cast(vcl_dtype from, vcl_dtype to) {
    if (!vcl_dtype_is(from, VCL_KIND_COMPLEX) || vcl_dtype_is(to, VCL_KIND_COMPLEX | VCL_KIND_BOOL))
        return true;
    PyObject *module = PyImport_ImportModule("numpy.exceptions");
    PyObject *category = module ? PyObject_GetAttrString(module, "ComplexWarning") : NULL;
    bool warned =
        category &&
        vclpy_warn(category, "Casting complex values to real discards the imaginary part");
    Py_XDECREF(category);
    Py_XDECREF(module);
    return warned;
}

static PyObject *warn(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *category;
    const char *message;
    return PyArg_ParseTuple(args, "sO", &message, &category) && vclpy_warn(category, message)
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *caller(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    int level;
    PyFrameObject *frame = find_caller(&level);
    return frame ? (PyObject *)frame : Py_NewRef(Py_None);
}

bool vclpy_add_errors(PyObject *module) {
    static PyMethodDef functions[] = {
        {"warn", warn, METH_VARARGS, NULL},
        {"caller", caller, METH_NOARGS, NULL},
        {0},
    };
    vclpy_unsupported = PyErr_NewExceptionWithDoc(
        "pyvcl._core.Unsupported", "pyvcl cannot do this itself.", PyExc_TypeError, NULL);
    device_error = PyErr_NewExceptionWithDoc(
        "pyvcl.DeviceError", "A device is missing or has failed.", PyExc_RuntimeError, NULL);
    compile_error = PyErr_NewExceptionWithDoc("pyvcl.CompileError", "A kernel did not build.",
                                              PyExc_RuntimeError, NULL);
    return PyModule_AddFunctions(module, functions) == 0 &&
           PyModule_AddObjectRef(module, "Unsupported", vclpy_unsupported) == 0 &&
           PyModule_AddObjectRef(module, "DeviceError", device_error) == 0 &&
           PyModule_AddObjectRef(module, "CompileError", compile_error) == 0;
}
