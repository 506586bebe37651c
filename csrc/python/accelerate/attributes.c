#include "python/accelerate/attributes.h"

#include "python/accelerate/arrays.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/entry.h"
#include "python/accelerate/finalisers.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/reach.h"

static bool is_one_of(PyObject *name, const char *const *names) {
    for (; *names; names++)
        if (PyUnicode_CompareWithASCIIString(name, *names) == 0)
            return true;
    return false;
}

static const vclpy_call *getting(vclpy_call *call, vclpy_site *site, PyObject **args) {
    *call = (vclpy_call){site, VCLPY_BUILTIN("builtins", "getattr"), args, 2, NULL};
    return call;
}

static PyObject *get_from_deferred(const vclpy_call *call) {
    static const char *const facts[] = {"shape",   "ndim",     "size",   "dtype",
                                        "strides", "itemsize", "nbytes", NULL};
    static const char *const views[] = {"T", "mT", "real", "imag", NULL};
    static const vclpy_model viewing = {.uses = "r", .is_native = true, .only_views = true};
    PyObject *object = call->args[0], *name = call->args[1];
    if (is_one_of(name, views))
        return vclpy_call_numpy(call, &viewing);
    if (!is_one_of(name, facts))
        return vclpy_call_exposed(call, "r");
    const PyGetSetDef *fact =
        ((PyGetSetDescrObject *)_PyType_Lookup(&PyArray_Type, name))->d_getset;
    return fact->get(object, fact->closure);
}

/* Whether getting a class's attribute runs no code but Python's own, and looks at no value. */
static bool is_harmless(PyObject *descriptor) {
    if (!descriptor || !Py_TYPE(descriptor)->tp_descr_get)
        return true;
    const PyTypeObject *type = Py_TYPE(descriptor);
    if (type == &PyGetSetDescr_Type) { /* Such as `__class__`, `__dict__` and `__name__`. */
        const PyTypeObject *owner = PyDescr_TYPE(descriptor);
        return owner == &PyBaseObject_Type ||
               is_one_of(PyDescr_NAME(descriptor), (const char *[]){"__dict__", "__name__", NULL});
    }
    return type == &PyFunction_Type || type == &PyClassMethod_Type || type == &PyMemberDescr_Type ||
           type == &PyStaticMethod_Type || type == &PyWrapperDescr_Type ||
           type == &PyClassMethodDescr_Type || (type->tp_flags & Py_TPFLAGS_METHOD_DESCRIPTOR) ||
           type == vclpy_entry_type || strstr(type->tp_name, "._tuplegetter");
}

/* The getter or setter of a property, if it is the user's own. */
static bool find_accessor(vclpy_site *site, PyObject *descriptor, PyObject *which,
                          PyObject **function) {
    *function = NULL;
    if (!descriptor || !Py_IS_TYPE(descriptor, &PyProperty_Type))
        return true;
    *function = PyObject_GetAttr(descriptor, which);
    bool is_followed = *function && vclpy_is_entry(*function);
    bool is_known = *function && (is_followed || vclpy_is_followed(site, *function, &is_followed));
    if (!is_followed)
        Py_CLEAR(*function);
    return is_known;
}

static bool has_only_harmless(PyTypeObject *type, PyObject *name) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(type->tp_mro); i++)
        if (!is_harmless(_PyType_Lookup((PyTypeObject *)PyTuple_GET_ITEM(type->tp_mro, i), name)))
            return false;
    return true;
}

static bool is_harmless_on_super(PyObject *object, PyObject *name) {
    PyObject *type = PyObject_GenericGetAttr(object, VCLPY_NAME("__self_class__"));
    bool harmless = type && PyType_Check(type) && has_only_harmless((PyTypeObject *)type, name);
    Py_XDECREF(type);
    PyErr_Clear();
    return harmless;
}

/* The ordinary search has been made first by a module, and by a class with `__getattr__`. */
static bool searches_ordinarily(PyObject *object) {
    PyObject *name = VCLPY_NAME("__getattribute__");
    PyObject *search = _PyType_Lookup(Py_TYPE(object), name);
    return search == _PyType_Lookup(&PyBaseObject_Type, name) ||
           search == _PyType_Lookup(&PyModule_Type, name);
}

static PyObject *get_from_instance(const vclpy_call *call, PyObject *descriptor) {
    PyObject *object = call->args[0], *name = call->args[1], *getter = NULL;
    bool is_generic = Py_TYPE(object)->tp_getattro == PyObject_GenericGetAttr;
    if (is_generic && !find_accessor(call->site, descriptor, VCLPY_NAME("fget"), &getter))
        return NULL;
    if (getter) {
        Py_SETREF(getter, vclpy_dispatch(VCLPY_CALL(call->site, getter, object)));
        return getter;
    }
    if (!vclpy_has_work() || (is_generic && is_harmless(descriptor)))
        return PyObject_GetAttr(object, name);
    if (is_harmless(descriptor) && searches_ordinarily(object)) {
        PyObject *value = PyObject_GenericGetAttr(object, name);
        if (value)
            return value;
        PyErr_Clear();
    }
    return vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
}

/* Whatever an ndarray's attribute lets code do to its bytes passes another hook first. */
PyObject *vclpy_get_attribute(vclpy_site *site, PyObject *object, PyObject *name) {
    vclpy_call call;
    PyObject *args[] = {object, name};
    if (vclpy_is_deferred(object))
        return get_from_deferred(getting(&call, site, args));
    if (vclpy_is_ndarray(object) || vclpy_is_inert(object))
        return PyObject_GetAttr(object, name);
    vclpy_note_instance(object);
    PyObject *descriptor = _PyType_Lookup(Py_TYPE(object), name);
    if (Py_IS_TYPE(object, &PySuper_Type) ? is_harmless_on_super(object, name)
        : Py_TYPE(object)->tp_getattro == PyType_Type.tp_getattro
            ? is_harmless(descriptor) && is_harmless(_PyType_Lookup((PyTypeObject *)object, name))
            : false)
        return PyObject_GetAttr(object, name);
    return get_from_instance(getting(&call, site, args), descriptor);
}

bool vclpy_set_attribute(vclpy_site *site, PyObject *object, PyObject *name, PyObject *value) {
    vclpy_call call = {
        site, value ? VCLPY_BUILTIN("builtins", "setattr") : VCLPY_BUILTIN("builtins", "delattr"),
        (PyObject *[]){object, name, value}, value ? 3 : 2, NULL};
    vclpy_note_instance(object);
    PyObject *descriptor = _PyType_Lookup(Py_TYPE(object), name), *result = NULL;
    bool is_generic = Py_TYPE(object)->tp_setattro == PyObject_GenericSetAttr;
    if (vclpy_is_any_ndarray(object)) {
        result = vclpy_call_exposed(&call, "wr");
    } else if (is_generic && (!descriptor || !Py_TYPE(descriptor)->tp_descr_set ||
                              Py_IS_TYPE(descriptor, &PyMemberDescr_Type))) {
        return PyObject_SetAttr(object, name, value) == 0;
    } else if (!is_generic || !value ||
               find_accessor(site, descriptor, VCLPY_NAME("fset"), &result)) {
        Py_XSETREF(result, result ? vclpy_dispatch(VCLPY_CALL(site, result, object, value))
                                  : vclpy_call_foreign(&call, VCLPY_KEEP_LOCALS));
    }
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *vclpy_find_method(PyObject *object, PyObject *name) {
    PyTypeObject *type = vclpy_is_deferred(object) ? &PyArray_Type : Py_TYPE(object);
    if (type->tp_getattro != PyObject_GenericGetAttr || type->tp_dictoffset != 0 ||
        PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT))
        return NULL;
    PyObject *found = _PyType_Lookup(type, name);
    return found && Py_IS_TYPE(found, &PyMethodDescr_Type) ? found : NULL;
}
