/* The module pyvcl._core. */
#define VCLPY_IMPORTS_NUMPY
#include "base/numeric.h"
#include "python/arguments.h"
#include "python/lease.h"
#include "python/loops/draws.h"
#include "python/loops/head.h"
#include "python/numerics.h"
#include "python/random/draws.h"
#include "python/sparse.h"
#include "python/statistics.h"

static bool find_numpy_release(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *version = numpy ? PyObject_GetAttrString(numpy, "__version__") : NULL;
    const char *text = version ? PyUnicode_AsUTF8(version) : NULL;
    const char *dot = text ? strchr(text, '.') : NULL;
    vcl_numpy_release = dot ? (int)strtol(dot + 1, NULL, 10) : 0;
    Py_XDECREF(version);
    Py_XDECREF(numpy);
    return text != NULL;
}

static bool add_constants(PyObject *module) {
    PyObject *dtypes = PyTuple_New(VCL_DTYPE_COUNT);
    for (int dtype = 0; dtypes && dtype < VCL_DTYPE_COUNT; dtype++)
        PyTuple_SET_ITEM(dtypes, dtype, Py_NewRef(vclpy_descr(dtype)));
    bool added = PyModule_AddObjectRef(module, "DTYPES", dtypes) == 0 &&
                 PyModule_AddIntConstant(module, "MAX_DIMS", VCL_MAX_DIMS) == 0 &&
                 PyModule_AddIntConstant(module, "NUMPY_RELEASE", vcl_numpy_release) == 0;
    Py_XDECREF(dtypes);
    return added;
}

extern PyMethodDef vclpy_fourier_functions[];
extern PyMethodDef vclpy_factor_functions[];

static bool add_functions(PyObject *module) {
    PyMethodDef *tables[] = {
        vclpy_routine_functions,   vclpy_reduction_functions,  vclpy_exchange_functions,
        vclpy_dispatch_functions,  vclpy_accelerate_functions, vclpy_device_functions,
        vclpy_handover_functions,  vclpy_testing_functions,    vclpy_tuning_functions,
        vclpy_chooser_functions,   vclpy_driver_functions,     vclpy_loop_functions,
        vclpy_random_functions,    vclpy_statistics_functions, vclpy_numerics_functions,
        vclpy_fourier_functions,   vclpy_sparse_functions,     vclpy_factor_functions,
        vclpy_loop_draw_functions,
    };
    for (int i = 0; i < VCL_COUNT_OF(tables); i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0)
            return false;
    return true;
}

/* The graph is global and the GIL guards it, so the module has no state of its own, and does not
 * declare that it can run without the GIL. */
PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "pyvcl._core", .m_size = -1};
    if (PyArray_ImportNumPyAPI() < 0 || !find_numpy_release())
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        !(vclpy_add_errors(module) && vclpy_add_array_type(module) && vclpy_make_lease_type() &&
          vclpy_add_function_types(module) && vclpy_add_elementwise(module) &&
          vclpy_add_settings(module) && vclpy_add_kernels(module) && vclpy_add_front_end(module) &&
          add_constants(module) && add_functions(module)))
        Py_CLEAR(module);
    return module;
}
