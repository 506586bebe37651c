/* The steps from which Python builds a kernel; _core.pyi describes them. */
#include "backends/host/custom/function.h"
#include "backends/opencl/custom/kernel.h"
#include "base/alloc.h"
#include "base/store.h"
#include "python/arguments.h"
#include "python/kernels/kernels.h"

static const char PROGRAM[] = "pyvcl.program", KERNEL[] = "pyvcl.kernel";

static void release_program(PyObject *capsule) {
    vcl_cl_program_release(PyCapsule_GetPointer(capsule, PROGRAM));
}

static void write_source(const void *source, vcl_text *text) {
    vcl_text_append(text, "%s", (const char *)source);
}

static vcl_status get_program(vcl_device *device, const char *source, const char *options,
                              vcl_cl_program **program, bool *compiled) {
    vcl_text key = {0};
    vcl_text_append(&key, "custom %zu %s%s", strlen(options), options, source);
    vcl_cl_source recipe = {.key = key.data,
                            .key_bytes = key.length,
                            .write = write_source,
                            .context = source,
                            .options = options};
    vcl_status status = vcl_text_status(&key);
    if (status == VCL_OK)
        status = vcl_cl_program_get(vcl_cl_device_of(device), &recipe, program, compiled);
    vcl_text_free(&key);
    return status;
}

static bool parse_opencl_device(PyObject *object, vcl_device **device) {
    return vclpy_parse_device(object, device) &&
           ((*device && (*device)->index != 0) ||
            vclpy_refuse(PyExc_ValueError, "%R is not an OpenCL device", object));
}

static PyObject *opencl_driver(PyObject *Py_UNUSED(module), PyObject *name) {
    vcl_device *device;
    return parse_opencl_device(name, &device)
               ? PyUnicode_FromFormat("%s\n%s", device->name, device->driver)
               : NULL;
}

static PyObject *opencl_program(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name;
    const char *source, *options;
    vcl_device *device;
    if (!PyArg_ParseTuple(args, "Oss", &name, &source, &options) ||
        !parse_opencl_device(name, &device))
        return NULL;
    vcl_cl_program *program = NULL;
    bool compiled = false;
    PyThreadState *state = PyEval_SaveThread();
    vcl_status status = get_program(device, source, options, &program, &compiled);
    PyEval_RestoreThread(state);
    if (status != VCL_OK)
        return vclpy_raise(status);
    PyObject *capsule = PyCapsule_New(program, PROGRAM, release_program);
    if (!capsule)
        vcl_cl_program_release(program);
    return Py_BuildValue("NO", capsule, compiled ? Py_True : Py_False);
}

static PyObject *describe_program(PyObject *Py_UNUSED(module), PyObject *capsule) {
    vcl_cl_program *program = PyCapsule_GetPointer(capsule, PROGRAM);
    vcl_text text = {0};
    PyObject *result = NULL;
    if (program && vclpy_check(vcl_cl_custom_describe(program, &text)))
        result =
            PyUnicode_DecodeUTF8(text.data ? text.data : "", (Py_ssize_t)text.length, "replace");
    vcl_text_free(&text);
    return result;
}

static bool read_parameter(PyObject *row, vcl_parameter *parameter) {
    const char *name, *declaration, *dtype;
    int kind, is_written;
    if (!PyArg_Parse(row, "(ssip(ziii)i)", &name, &declaration, &kind, &is_written, &dtype,
                     &parameter->lanes, &parameter->bytes, &parameter->alignment, &parameter->ndim))
        return false;
    (void)snprintf(parameter->name, sizeof parameter->name, "%s", name);
    (void)snprintf(parameter->declaration, sizeof parameter->declaration, "%s", declaration);
    parameter->kind = (vcl_parameter_kind)kind;
    parameter->is_written = is_written;
    parameter->is_half = dtype && strcmp(dtype, "float16") == 0;
    parameter->dtype = parameter->is_half ? VCL_UINT16 : VCL_BOOL;
    for (int known = 0; dtype && known < VCL_DTYPE_COUNT; known++)
        if (strcmp(dtype, vcl_dtypes[known].name) == 0)
            parameter->dtype = (vcl_dtype)known;
    return true;
}

/* From (name, parameters, prints, compiled). The caller frees the parameters, even on failure. */
static bool read_description(PyObject *description, vcl_kernel *kernel, const char **name) {
    PyObject *rows;
    int prints, compiled;
    if (!PyArg_ParseTuple(description, "sO!pp", name, &PyTuple_Type, &rows, &prints, &compiled))
        return false;
    Py_ssize_t count = PyTuple_GET_SIZE(rows);
    if (count > VCL_MAX_PARAMETERS)
        return vclpy_refuse(PyExc_ValueError, "%s has %zd parameters, and at most %d can be passed",
                            *name, count, VCL_MAX_PARAMETERS);
    (void)snprintf(kernel->name, sizeof kernel->name, "%s", *name);
    kernel->prints = prints;
    kernel->was_compiled = compiled;
    kernel->parameter_count = (int)count;
    kernel->parameters = vcl_alloc_zeroed((size_t)(count + 1) * sizeof(vcl_parameter));
    if (!kernel->parameters)
        return vclpy_check(VCL_MEMORY_ERROR);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!read_parameter(PyTuple_GET_ITEM(rows, i), &kernel->parameters[i]))
            return false;
    return true;
}

vcl_kernel *vclpy_built_kernel(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, KERNEL);
}

static void destroy(vcl_kernel *kernel) {
    free(kernel->parameters);
    kernel->destroy(kernel);
}

static void release_kernel(PyObject *capsule) {
    destroy(vclpy_built_kernel(capsule));
}

/* `kernel` is NULL if it could not be made from `described`. */
static PyObject *hand_over(const vcl_kernel *described, vcl_kernel *kernel) {
    PyObject *capsule = kernel ? PyCapsule_New(kernel, KERNEL, release_kernel) : NULL;
    if (!kernel)
        free(described->parameters);
    else if (!capsule)
        destroy(kernel);
    return capsule;
}

static PyObject *opencl_kernel(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *description, *capsule;
    int ignores_groups, may_divide;
    if (!PyArg_ParseTuple(args, "O!Opp", &PyTuple_Type, &description, &capsule, &ignores_groups,
                          &may_divide))
        return NULL;
    vcl_cl_traits traits = {.ignores_groups = ignores_groups, .may_divide = may_divide};
    vcl_cl_program *program = PyCapsule_GetPointer(capsule, PROGRAM);
    vcl_kernel described = {0}, *kernel = NULL;
    const char *name;
    if (program && read_description(description, &described, &name))
        vclpy_check(vcl_cl_custom_new(&described, program, name, traits, &kernel));
    return hand_over(&described, kernel);
}

static PyObject *host_kernel(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *description, *address;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &description, &PyLong_Type, &address))
        return NULL;
    vcl_host_entry entry = (vcl_host_entry)PyLong_AsVoidPtr(address);
    vcl_kernel described = {0}, *kernel = NULL;
    const char *name;
    if (!PyErr_Occurred() && read_description(description, &described, &name))
        vclpy_check(vcl_host_function_new(&described, entry, &kernel));
    return hand_over(&described, kernel);
}

static PyObject *cache_read(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *key;
    if (!PyArg_ParseTuple(args, "s", &key))
        return NULL;
    size_t bytes = 0;
    char *value = vcl_store_read(VCL_STORE_KERNELS, key, &bytes);
    PyObject *result =
        value ? PyBytes_FromStringAndSize(value, (Py_ssize_t)bytes) : Py_NewRef(Py_None);
    free(value);
    return result;
}

static PyObject *cache_write(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *key, *value;
    Py_ssize_t bytes;
    long long limit;
    if (!PyArg_ParseTuple(args, "sy#L", &key, &value, &bytes, &limit))
        return NULL;
    if (vcl_store_write(VCL_STORE_KERNELS, key, value, (size_t)bytes) == VCL_OK)
        vcl_store_trim(VCL_STORE_KERNELS, limit);
    Py_RETURN_NONE;
}

PyMethodDef vclpy_kernel_functions[] = {
    {"opencl_driver", opencl_driver, METH_O, NULL},
    {"opencl_program", opencl_program, METH_VARARGS, NULL},
    {"describe_program", describe_program, METH_O, NULL},
    {"opencl_kernel", opencl_kernel, METH_VARARGS, NULL},
    {"host_kernel", host_kernel, METH_VARARGS, NULL},
    {"cache_read", cache_read, METH_VARARGS, NULL},
    {"cache_write", cache_write, METH_VARARGS, NULL},
    {0},
};
