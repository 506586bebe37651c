/* The parameters and counters of OpenCL devices, and where results are stored; see _core.pyi. */
#include "backends/opencl/memory.h"
#include "backends/opencl/parameters.h"
#include "backends/opencl/program.h"
#include "base/folders.h"
#include "python/arguments.h"

static vcl_cl_device *parse_opencl_device(PyObject *object) {
    vcl_device *device = NULL;
    if (!vclpy_parse_device(object, &device))
        return NULL;
    if (device && device->index > 0)
        return vcl_cl_device_of(device);
    PyErr_Format(PyExc_ValueError, "%R is not an OpenCL device", object);
    return NULL;
}

static PyObject *parameters(PyObject *Py_UNUSED(module), PyObject *object) {
    const vcl_cl_device *device = parse_opencl_device(object);
    if (!device)
        return NULL;
    vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS];
    int count = vcl_cl_parameters_list(device, settings);
    PyObject *dict = PyDict_New();
    for (int i = 0; dict && i < count; i++) {
        PyObject *value = PyLong_FromLong(settings[i].value);
        if (!value || PyDict_SetItemString(dict, settings[i].name, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

static bool parse_setting(PyObject *key, PyObject *value, vcl_cl_setting *setting) {
    const char *name = NULL;
    if (!PyArg_Parse(key, "s", &name) || !PyArg_Parse(value, "i", &setting->value))
        return false;
    if (strlen(name) >= sizeof setting->name)
        return vclpy_refuse(PyExc_ValueError, "the parameter name %R is too long", key);
    memcpy(setting->name, name, strlen(name) + 1);
    return true;
}

static PyObject *set_parameters(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name, *dict, *key, *value;
    int save = 0, count = 0;
    if (!PyArg_ParseTuple(args, "OO!p", &name, &PyDict_Type, &dict, &save))
        return NULL;
    const vcl_cl_device *device = parse_opencl_device(name);
    if (!device)
        return NULL;
    vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS];
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        if (count == VCL_CL_MAX_PARAMETERS)
            return PyErr_Format(PyExc_ValueError, "a device has at most %d parameters", count);
        if (!parse_setting(key, value, &settings[count++]))
            return NULL;
    }
    if (!vclpy_check(vcl_cl_parameters_replace(device, settings, count)) ||
        (save && !vclpy_check(vcl_cl_parameters_save(device))))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *load_parameters(PyObject *Py_UNUSED(module), PyObject *object) {
    const vcl_cl_device *device = parse_opencl_device(object);
    if (!device)
        return NULL;
    vcl_cl_parameters_load(device);
    Py_RETURN_NONE;
}

static PyObject *counters(PyObject *Py_UNUSED(module), PyObject *object) {
    vcl_cl_device *device = parse_opencl_device(object);
    if (!device)
        return NULL;
    vcl_cl_memory_counters memory = vcl_cl_memory_read_counters(device);
    vcl_cl_program_counters programs = vcl_cl_program_read_counters();
    return Py_BuildValue("{sLsLsLsLsLsLsL}", "live_bytes", (long long)memory.live_bytes,
                         "idle_bytes", (long long)memory.idle_bytes, "takes",
                         (long long)memory.takes, "fresh_takes", (long long)memory.fresh_takes,
                         "held", (long long)programs.held, "compiled", (long long)programs.compiled,
                         "loaded", (long long)programs.loaded);
}

static PyObject *cache_folder(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    char path[PATH_MAX];
    return vcl_folders_find_root(path) ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}

PyMethodDef vclpy_tuning_functions[] = {
    {"cache_folder", cache_folder, METH_NOARGS, NULL},
    {"opencl_parameters", parameters, METH_O, NULL},
    {"set_opencl_parameters", set_parameters, METH_VARARGS, NULL},
    {"load_opencl_parameters", load_parameters, METH_O, NULL},
    {"opencl_counters", counters, METH_O, NULL},
    {0},
};
