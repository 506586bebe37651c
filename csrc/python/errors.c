/* The one place where a status becomes an exception. */
#include "python/core.h"

static PyObject *device_error, *compile_error;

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

bool vclpy_add_errors(PyObject *module) {
    device_error = PyErr_NewExceptionWithDoc(
        "pyvcl.DeviceError", "A device is missing or has failed.", PyExc_RuntimeError, NULL);
    compile_error = PyErr_NewExceptionWithDoc("pyvcl.CompileError", "A kernel did not build.",
                                              PyExc_RuntimeError, NULL);
    return PyModule_AddObjectRef(module, "DeviceError", device_error) == 0 &&
           PyModule_AddObjectRef(module, "CompileError", compile_error) == 0;
}
