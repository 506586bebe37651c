/* A native function with the answer to its declining: the public functions and methods, and the
 * entries of NATIVE. It is in C so that a small array pays for no extra frame. */
#include "python/core.h"

typedef struct {
    PyObject_HEAD vectorcallfunc call;
    PyObject *native;
    PyObject *otherwise; /* Takes the arguments of a declined call. NULL gives NotImplemented. */
    PyObject *accepts;   /* Asked first, with the count and the keywords. It may be NULL. */
    PyObject *shortcut;  /* NumPy's function that it stands for, if that has a shortcut. */
    PyObject *attributes, *weak_references;
} function;

static PyTypeObject *function_type;
/* What NumPy's wrappers pass on for an argument that was not given. */
static PyObject *no_value;

/* Python refuses arguments that a function lacks before it enters the function, so that error has
 * no traceback yet. Any other TypeError is the user's mistake or ours, and is not hidden. */
static bool take_failure_to_bind(PyObject *native) {
    if (!PyFunction_Check(native) || !PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_Restore(type, value, traceback);
    if (!traceback)
        PyErr_Clear();
    return !traceback;
}

/* A result that is composed as a view of a new array is not a view to its user. */
static void claim_base(PyObject *object) {
    const vcl_array *array = vclpy_array(object);
    vcl_base *base = array->base;
    if (base && !base->first_handle && base->references == 1 &&
        base->node->size == vcl_array_size(array) && vcl_layout_is_dense(&array->layout))
        base->first_handle = object;
}

static PyObject *outcome(PyObject *native, PyObject *result) {
    if (!result && (vclpy_take_decline() || take_failure_to_bind(native)))
        Py_RETURN_NOTIMPLEMENTED;
    if (result && vclpy_is_array(result))
        claim_base(result);
    return result;
}

static bool has_no_value(PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (args[i] == no_value)
            return true;
    return false;
}

PyObject *vclpy_attempt(PyObject *native, PyObject *args, PyObject *keywords) {
    if (Py_IS_TYPE(native, function_type))
        native = ((function *)native)->native;
    PyObject *value;
    for (Py_ssize_t place = 0; keywords && PyDict_Next(keywords, &place, NULL, &value);)
        if (value == no_value)
            Py_RETURN_NOTIMPLEMENTED;
    if (has_no_value(PySequence_Fast_ITEMS(args), PyTuple_GET_SIZE(args)))
        Py_RETURN_NOTIMPLEMENTED;
    return outcome(native, PyObject_Call(native, args, keywords));
}

static int is_accepted(const function *self, Py_ssize_t count, PyObject *keywords) {
    PyObject *answer =
        PyObject_CallFunction(self->accepts, "nO", count, keywords ? keywords : Py_None);
    int accepted = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return accepted;
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t flags, PyObject *keywords) {
    const function *self = (function *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    if (self->shortcut && !keywords) {
        PyObject *result = vclpy_call_shortcut(self->shortcut, args, count);
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    int accepted = self->accepts ? is_accepted(self, count, keywords) : 1;
    if (accepted < 0)
        return NULL;
    if (accepted && !has_no_value(args, count + (keywords ? PyTuple_GET_SIZE(keywords) : 0))) {
        PyObject *result =
            outcome(self->native, PyObject_Vectorcall(self->native, args, flags, keywords));
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    return self->otherwise ? PyObject_Vectorcall(self->otherwise, args, flags, keywords)
                           : Py_NewRef(Py_NotImplemented);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static char *names[] = {"native", "otherwise", "accepts", "stands_for", NULL};
    PyObject *native, *otherwise = NULL, *accepts = NULL, *theirs = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|O$OO", names, &native, &otherwise, &accepts,
                                     &theirs))
        return NULL;
    function *self = (function *)type->tp_alloc(type, 0);
    if (self) {
        self->call = call;
        self->native = Py_NewRef(native);
        self->otherwise = Py_XNewRef(otherwise);
        self->accepts = Py_XNewRef(accepts);
        self->shortcut =
            theirs && vclpy_has_shortcut(theirs) ? theirs : NULL; /* It is never freed. */
    }
    return (PyObject *)self;
}

static void dealloc(PyObject *object) {
    function *self = (function *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    Py_XDECREF(self->native);
    Py_XDECREF(self->otherwise);
    Py_XDECREF(self->accepts);
    Py_XDECREF(self->attributes);
    type->tp_free(object);
    Py_DECREF(type);
}

/* Also its pickle, as functions are pickled by name. */
static PyObject *name_of(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static PyObject *describe(PyObject *self) {
    PyObject *name = name_of(self, NULL);
    if (name)
        Py_SETREF(name, PyUnicode_FromFormat("<pyvcl function %S>", name));
    return name;
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

/* A Function that is kept on a user's class takes no `self`, just as a ufunc takes none. */
static PyTypeObject *make_type(const char *name, bool is_method) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(function, call), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(function, attributes), READONLY, NULL},
        {"__weaklistoffset__", T_PYSSIZET, offsetof(function, weak_references), READONLY, NULL},
        {0},
    };
    static PyGetSetDef attributes[] = {{"__dict__", PyObject_GenericGetDict, NULL, NULL, NULL},
                                       {0}};
    static PyMethodDef methods[] = {{"__reduce__", name_of, METH_NOARGS, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, create},
        {Py_tp_dealloc, dealloc},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_repr, describe},
        {Py_tp_members, members},
        {Py_tp_getset, attributes},
        {Py_tp_methods, methods},
        {is_method ? Py_tp_descr_get : 0, is_method ? bind : NULL},
        {0, NULL},
    };
    PyType_Spec spec = {name, sizeof(function), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                            (is_method ? Py_TPFLAGS_METHOD_DESCRIPTOR : 0),
                        slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}

bool vclpy_add_function_types(PyObject *module) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    no_value = numpy ? PyObject_GetAttrString(numpy, "_NoValue") : NULL;
    Py_XDECREF(numpy);
    function_type = no_value ? make_type("pyvcl._core.Function", false) : NULL;
    PyTypeObject *method_type = function_type ? make_type("pyvcl._core.Method", true) : NULL;
    bool added = method_type && PyModule_AddType(module, function_type) == 0 &&
                 PyModule_AddType(module, method_type) == 0;
    Py_XDECREF(method_type);
    return added;
}
