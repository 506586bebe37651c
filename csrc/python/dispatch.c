/* Elementwise functions, called by their own names or through NumPy's hooks. */

#include "python/arguments.h"
#include "python/operands.h"
#include "routines/matmul.h"

vclpy_hook_table vclpy_hooks;

static PyObject *ufuncs[VCL_OP_COUNT + 1];

PyObject *vclpy_ufunc(int op) {
    return ufuncs[op];
}

static int arity_of(int op) {
    return op == VCLPY_MATMUL ? 2 : vcl_ops[op].arity;
}

static PyObject *apply_to_arrays(int op, PyObject *const *objects, const vcl_array **arrays,
                                 const vcl_dtype *dtype, PyObject *out) {
    if (!out) {
        vcl_array result;
        return vclpy_result(op == VCLPY_MATMUL ? vcl_matmul(arrays[0], arrays[1], &result)
                                               : vcl_map(op, arrays, dtype, &result),
                            &result);
    }
    if (!vclpy_is_output(out))
        Py_RETURN_NOTIMPLEMENTED;
    vclpy_operand to;
    bool fits = true; /* NumPy lets a product be broadcast to its output. */
    bool done = vclpy_operand_read_output(out, &to);
    /* Wrapped twice, the ndarray of `total += x` would seem to overlap itself. */
    for (int i = 0; done && i < arity_of(op); i++)
        if (objects[i] == out && PyArray_CheckExact(out))
            arrays[i] = to.array;
    done = done &&
           vclpy_check(op == VCLPY_MATMUL ? vcl_matmul_into(arrays[0], arrays[1], to.array, &fits)
                                          : vcl_map_into(op, arrays, dtype, to.array));
    vclpy_operand_release(&to);
    return done ? Py_NewRef(fits ? out : Py_NotImplemented) : NULL;
}

/* Where pyvcl's own functions follow the standard: NumPy gives float16 for the square root of bytes
 * and the like, and 2.0 rounds integers to floats. */
static bool numpy_gives_another_dtype(int op, const vcl_array *const *arrays) {
    if (op == VCL_OP_CEIL || op == VCL_OP_FLOOR || op == VCL_OP_TRUNC)
        return vcl_numpy_release == 0 && vcl_dtype_is(arrays[0]->dtype, VCL_KINDS_BI);
    return op != VCLPY_MATMUL && vcl_map_lacks_half(op, arrays);
}

PyObject *vclpy_apply(int op, PyObject *const *objects, const vcl_dtype *dtype, PyObject *out) {
    vclpy_operand operands[3];
    const vcl_array *arrays[3] = {NULL};
    vclpy_reading reading = VCLPY_READ;
    int count = 0;
    for (; count < arity_of(op) && reading == VCLPY_READ; count++) {
        reading = vclpy_operand_try(objects[count], &operands[count]);
        arrays[count] = operands[count].array;
    }
    PyObject *result = NULL;
    if (reading == VCLPY_READ && !numpy_gives_another_dtype(op, arrays))
        result = apply_to_arrays(op, objects, arrays, dtype, out);
    else if (reading != VCLPY_FAILED)
        result = Py_NewRef(Py_NotImplemented);
    while (count > 0)
        vclpy_operand_release(&operands[--count]);
    return result;
}

static bool is_keyword(PyObject *keywords, Py_ssize_t position, const char *name) {
    return PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, position), name) == 0;
}

static PyObject *only_output(PyObject *out) {
    if (out && PyTuple_Check(out) && PyTuple_GET_SIZE(out) == 1)
        out = PyTuple_GET_ITEM(out, 0);
    return vclpy_is_given(out) ? out : NULL;
}

static PyObject *call_hook(PyObject *hook, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    if (!hook)
        return PyErr_Format(PyExc_RuntimeError, "import pyvcl before using its core");
    return PyObject_Vectorcall(hook, args, (size_t)count, keywords);
}

PyObject *vclpy_or_numpy_method(PyObject *result, const char *name, PyObject *self,
                                PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    if (result || !vclpy_hooks.method || !vclpy_take_decline())
        return result;
    PyObject *method = PyObject_CallFunction(vclpy_hooks.method, "s", name);
    if (method)
        Py_SETREF(method, PyMethod_New(method, self));
    if (method)
        Py_SETREF(method, PyObject_Vectorcall(method, args, (size_t)count, keywords));
    return method;
}

typedef struct {
    PyObject_HEAD vectorcallfunc call;
    vcl_op op;
    const char *name, *numpy_name;
    int arity;
} elementwise;

/* Makes Arrays of operands that NumPy would convert, such as ranges, or says what is wrong. */
static PyObject *convert_and_apply(const elementwise *function, PyObject *const *args,
                                   const vcl_dtype *dtype, PyObject *out) {
    vclpy_operand operands[3];
    const vcl_array *arrays[3] = {NULL};
    bool read = true;
    int count = 0;
    for (; count < function->arity && read; count++) {
        read = vclpy_operand_read(args[count], &operands[count]);
        arrays[count] = operands[count].array;
    }
    PyObject *result = read ? apply_to_arrays(function->op, args, arrays, dtype, out) : NULL;
    while (count > 0)
        vclpy_operand_release(&operands[--count]);
    if (result != Py_NotImplemented)
        return result;
    Py_DECREF(result);
    return PyErr_Format(vclpy_unsupported, "%s cannot write to this %s", function->name,
                        Py_TYPE(out)->tp_name);
}

/* For the others it is not simply the type to compute in, or it can make an exponent negative. */
static bool takes_dtype(vcl_op op) {
    return vcl_ops[op].result == VCL_RESULT_SAME && op != VCL_OP_POW;
}

static PyObject *call_elementwise(PyObject *self, PyObject *const *args, size_t flags,
                                  PyObject *keywords) {
    const elementwise *function = (elementwise *)self;
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (count != function->arity && count != function->arity + 1)
        return PyErr_Format(vclpy_unsupported, "%s() takes %d operands, but %zd were given",
                            function->name, function->arity, count);
    PyObject *out = count > function->arity ? args[function->arity] : NULL, *asked = NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        if (count == function->arity && is_keyword(keywords, i, "out"))
            out = args[count + i];
        else if (is_keyword(keywords, i, "dtype") && takes_dtype(function->op))
            asked = args[count + i];
        else
            return PyErr_Format(vclpy_unsupported, "%s() lacks the option %R", function->name,
                                PyTuple_GET_ITEM(keywords, i));
    }
    vcl_dtype dtype;
    if (vclpy_is_given(asked) && !vclpy_parse_dtype(asked, &dtype))
        return NULL;
    return convert_and_apply(function, args, vclpy_is_given(asked) ? &dtype : NULL,
                             only_output(out));
}

static PyObject *describe_elementwise(PyObject *self) {
    return PyUnicode_FromFormat("<pyvcl operation %s>", ((elementwise *)self)->name);
}

static PyTypeObject *make_elementwise_type(void) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(elementwise, call), READONLY, NULL},
        {"__name__", T_STRING, offsetof(elementwise, name), READONLY, NULL},
        {"numpy_name", T_STRING, offsetof(elementwise, numpy_name), READONLY, NULL},
        {"nin", T_INT, offsetof(elementwise, arity), READONLY, NULL},
        {0},
    };
    PyType_Slot slots[] = {
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_repr, describe_elementwise},
        {Py_tp_members, members},
        {0, NULL},
    };
    PyType_Spec spec = {"pyvcl._core.Elementwise", sizeof(elementwise), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                            Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE,
                        slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}

static bool add_function(PyObject *table, PyTypeObject *type, vcl_op op) {
    elementwise *function = PyObject_New(elementwise, type);
    if (!function)
        return false;
    function->call = call_elementwise;
    function->op = op;
    function->name = vcl_ops[op].name;
    function->numpy_name = vcl_ops[op].numpy_name;
    function->arity = vcl_ops[op].arity;
    bool added = PyDict_SetItemString(table, function->name, (PyObject *)function) == 0;
    Py_DECREF(function);
    return added;
}

bool vclpy_add_elementwise(PyObject *module) {
    PyTypeObject *type = make_elementwise_type();
    PyObject *table = PyDict_New(), *special = PyDict_New(),
             *numpy = PyImport_ImportModule("numpy");
    bool added = type && table && special && numpy && vclpy_find_shortcuts(numpy) &&
                 PyModule_AddType(module, type) == 0 &&
                 PyModule_AddObjectRef(module, "elementwise", table) == 0 &&
                 PyModule_AddObjectRef(module, "special", special) == 0;
    for (int op = 0; added && op <= VCLPY_MATMUL; op++) {
        bool is_row = op < VCL_OP_COUNT;
        if (is_row && !vcl_op_is_a_ufunc(op)) {
            ufuncs[op] = Py_NewRef(Py_Ellipsis); /* It equals no callable. */
            added = add_function(special, type, op);
            continue;
        }
        ufuncs[op] = PyObject_GetAttrString(numpy, is_row ? vcl_ops[op].numpy_name : "matmul");
        added = ufuncs[op] && (!is_row || add_function(table, type, op));
    }
    Py_XDECREF(type);
    Py_XDECREF(table);
    Py_XDECREF(special);
    Py_XDECREF(numpy);
    return added;
}

/* args are the ufunc, the method's name, and the inputs. */
static PyObject *array_ufunc(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    int op = 0;
    while (count > 2 && op <= VCLPY_MATMUL && ufuncs[op] != args[0])
        op++;
    Py_ssize_t options = keywords ? PyTuple_GET_SIZE(keywords) : 0;
    if (op <= VCLPY_MATMUL && count == 2 + arity_of(op) && PyUnicode_Check(args[1]) &&
        PyUnicode_CompareWithASCIIString(args[1], "__call__") == 0 &&
        (options == 0 || (options == 1 && is_keyword(keywords, 0, "out")))) {
        PyObject *result =
            vclpy_apply(op, args + 2, NULL, options ? only_output(args[count]) : NULL);
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    return call_hook(vclpy_hooks.ufunc, args, count, keywords);
}

static bool are_plain_types(PyObject *types) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(types); i++) {
        PyTypeObject *type = (PyTypeObject *)PyTuple_GET_ITEM(types, i);
        if (type != vclpy_array_type && type != &PyArray_Type)
            return false;
    }
    return true;
}

/* NumPy's name for its only device is no name of ours. */
static bool asks_for_numpy_device(PyObject *keywords) {
    PyObject *device = PyDict_GET_SIZE(keywords) ? PyDict_GetItemString(keywords, "device") : NULL;
    return device && PyUnicode_Check(device) &&
           PyUnicode_CompareWithASCIIString(device, "cpu") == 0;
}

/* args are the function, the types, and its positional and keyword arguments. */
static PyObject *array_function(PyObject *Py_UNUSED(self), PyObject *const *args,
                                Py_ssize_t count) {
    bool may_be_native = vclpy_hooks.functions && count == 4 && PyTuple_Check(args[1]) &&
                         PyTuple_Check(args[2]) && PyDict_Check(args[3]) &&
                         are_plain_types(args[1]) && !asks_for_numpy_device(args[3]);
    if (may_be_native && PyDict_GET_SIZE(args[3]) == 0) {
        PyObject *result = vclpy_try_shortcut(args[0], args[2]);
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    PyObject *native = may_be_native ? PyDict_GetItem(vclpy_hooks.functions, args[0]) : NULL;
    if (native) {
        PyObject *result = vclpy_attempt(native, args[2], args[3]);
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    return call_hook(vclpy_hooks.function, args, count, NULL);
}

static PyObject *set_hooks(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"ufunc", "function", "method", "operator", "reduce", "functions", NULL};
    vclpy_hook_table hooks;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "OOOOOO!", names, &hooks.ufunc, &hooks.function, &hooks.method,
            &hooks.operator, & hooks.reduce, &PyDict_Type, &hooks.functions))
        return NULL;
    Py_XSETREF(vclpy_hooks.ufunc, Py_NewRef(hooks.ufunc));
    Py_XSETREF(vclpy_hooks.function, Py_NewRef(hooks.function));
    Py_XSETREF(vclpy_hooks.method, Py_NewRef(hooks.method));
    Py_XSETREF(vclpy_hooks.operator, Py_NewRef(hooks.operator));
    Py_XSETREF(vclpy_hooks.reduce, Py_NewRef(hooks.reduce));
    Py_XSETREF(vclpy_hooks.functions, Py_NewRef(hooks.functions));
    Py_RETURN_NONE;
}

PyMethodDef vclpy_dispatch_methods[] = {
    {"__array_ufunc__", VCLPY_FUNCTION(array_ufunc), VCLPY_KEYWORDS, NULL},
    {"__array_function__", VCLPY_FUNCTION(array_function), METH_FASTCALL, NULL},
    {0},
};

PyMethodDef vclpy_dispatch_functions[] = {
    {"set_hooks", VCLPY_FUNCTION(set_hooks), METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};
