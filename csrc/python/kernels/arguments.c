/* Matches a call's arguments with a kernel's parameters, and runs it. */
#include "base/alloc.h"
#include "base/numeric.h"
#include "python/kernels/kernels.h"
#include "routines/kernels.h"

/* Values lie at multiples of this, and are copied out by whoever needs more. */
enum { VALUE_ALIGNMENT = 16 };
enum { STACK_BYTES = 8 << 10 };

static bool read_image(PyObject *object, const vcl_parameter *parameter, vcl_argument *argument,
                       vclpy_pointee *pointee) {
    PyObject *contents = vclpy_image_contents(object);
    if (!contents)
        return vclpy_refuse(PyExc_TypeError, "takes an Image, not %s", Py_TYPE(object)->tp_name);
    vcl_array_alias(&pointee->array, vclpy_array(contents));
    argument->texture = &((vclpy_image_object *)object)->texture;
    vcl_status status = vcl_kernel_find_texels(&pointee->array, parameter->ndim, parameter->dtype,
                                               &argument->texels);
    return status == VCL_OK ||
           vclpy_check(vcl_fail(status, "does not fit: %s", vcl_status_message()));
}

static bool takes_array(const vcl_parameter *parameter) {
    return parameter->kind == VCL_PARAMETER_POINTER || parameter->kind == VCL_PARAMETER_CONSTANT ||
           parameter->kind == VCL_PARAMETER_IMAGE;
}

static int64_t value_bytes(const vcl_parameter *parameter) {
    return parameter->kind == VCL_PARAMETER_VALUE ? vcl_round_up(parameter->bytes, VALUE_ALIGNMENT)
                                                  : 0;
}

static bool read_argument(PyObject *object, const vcl_parameter *parameter, vcl_argument *argument,
                          vclpy_pointee *pointee, char *value) {
    switch (parameter->kind) {
    case VCL_PARAMETER_VALUE:
        argument->value = memset(value, 0, (size_t)parameter->bytes);
        return vclpy_read_value(object, parameter, value);
    case VCL_PARAMETER_LOCAL: return vclpy_read_local_bytes(object, &argument->bytes);
    case VCL_PARAMETER_SAMPLER: return vclpy_read_sampling(object, &argument->sampling);
    case VCL_PARAMETER_IMAGE: return read_image(object, parameter, argument, pointee);
    default: return vclpy_pointee_read(object, parameter, pointee);
    }
}

/* Begins the message of a refusal with the parameter that made it. */
static void name_the_parameter(const vcl_kernel *kernel, int index) {
    PyObject *type = PyErr_Occurred(), *value, *traceback;
    if (type != PyExc_TypeError && type != PyExc_ValueError && type != PyExc_OverflowError)
        return;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_Format(type, "%s() argument %d, '%s', %S", kernel->name, index + 1,
                 kernel->parameters[index].declaration, value ? value : Py_None);
    Py_DECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

static bool refuse_count(const vcl_kernel *kernel, Py_ssize_t given) {
    vcl_text list = {0};
    for (int i = 0; i < kernel->parameter_count; i++)
        vcl_text_append(&list, "%s%s", i ? ", " : "", kernel->parameters[i].declaration);
    PyErr_Format(PyExc_TypeError, "%s(%s) takes %d argument%s, not %zd", kernel->name,
                 list.data ? list.data : "", kernel->parameter_count,
                 kernel->parameter_count == 1 ? "" : "s", given);
    vcl_text_free(&list);
    return false;
}

/* So that what Python has printed comes before what the kernel prints. */
static bool flush_output(void) {
    PyObject *output = PySys_GetObject("stdout");
    PyObject *result = output ? PyObject_CallMethod(output, "flush", NULL) : NULL;
    Py_XDECREF(result);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear();
    return !PyErr_Occurred();
}

static bool read_and_run(vcl_kernel *kernel, vcl_call *call, vclpy_objects args, bool is_forced,
                         vclpy_pointee *pointees, char *values) {
    const vcl_array *arrays[VCL_MAX_PARAMETERS];
    for (int i = 0; i < kernel->parameter_count; i++) {
        const vcl_parameter *parameter = &kernel->parameters[i];
        if (!read_argument(args.items[i], parameter, &call->arguments[i], &pointees[i], values)) {
            name_the_parameter(kernel, i);
            return false;
        }
        values += value_bytes(parameter);
        arrays[i] = takes_array(parameter) ? &pointees[i].array : NULL;
    }
    return (!kernel->prints || flush_output()) &&
           vclpy_check(vcl_kernel_call(kernel, call, arrays, is_forced));
}

bool vclpy_call_kernel(vcl_kernel *kernel, vcl_call *call, vclpy_objects args, bool is_forced) {
    int count = kernel->parameter_count;
    if (args.count != count)
        return refuse_count(kernel, args.count);
    int64_t values_end = 0;
    for (int i = 0; i < count; i++)
        values_end += value_bytes(&kernel->parameters[i]);
    /* One block holds the values, then the arguments, then the arrays. */
    _Alignas(VALUE_ALIGNMENT) char on_stack[STACK_BYTES];
    size_t bytes =
        (size_t)values_end + (size_t)count * (sizeof(vcl_argument) + sizeof(vclpy_pointee));
    char *block = bytes <= sizeof on_stack ? on_stack : vcl_alloc(bytes);
    if (!block)
        return vclpy_check(VCL_MEMORY_ERROR);
    call->arguments = (vcl_argument *)(block + values_end);
    vclpy_pointee *pointees = (vclpy_pointee *)(call->arguments + count);
    for (int i = 0; i < count; i++) {
        call->arguments[i] = (vcl_argument){0};
        pointees[i].array.base = NULL;
        pointees[i].stand_in = NULL;
    }
    bool succeeded = read_and_run(kernel, call, args, is_forced, pointees, block);
    for (int i = 0; i < count; i++)
        succeeded &= vclpy_pointee_release(&pointees[i], succeeded);
    if (block != on_stack)
        free(block);
    return succeeded;
}
