#include "python/accelerate/entry.h"

#include "choose/calls.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/calls.h"
#include "python/accelerate/pace.h"
#include "python/accelerate/site.h"

typedef struct {
    PyObject_HEAD vectorcallfunc vectorcall;
    PyObject *callee;
    vclpy_site *site;
    PyObject *attributes, *weak_references;
} entry;

PyTypeObject *vclpy_entry_type;

static PyObject *refuse_undefined(void) {
    return PyErr_Format(PyExc_RuntimeError, "this function has not been unpickled yet");
}

/* Its own scope is the wider, unless it is the empty one. */
PyObject *vclpy_dispatch_entry(const vclpy_call *call) {
    const entry *self = (entry *)call->callee;
    if (!self->site)
        return refuse_undefined();
    vclpy_site *site = self->site->names_packages ? self->site : call->site;
    return vclpy_dispatch(
        &(vclpy_call){site, self->callee, call->args, call->count, call->keywords});
}

/* Closures and bound methods are made afresh, from code that lasts. */
static const void *identity_of(PyObject *callee) {
    if (PyMethod_Check(callee))
        callee = PyMethod_GET_FUNCTION(callee);
    return PyFunction_Check(callee) ? PyFunction_GET_CODE(callee) : callee;
}

static PyObject *enter(PyObject *object, PyObject *const *args, size_t flags, PyObject *keywords) {
    const entry *self = (entry *)object;
    if (!self->site)
        return refuse_undefined();
    vclpy_call call = {self->site, self->callee, args, PyVectorcall_NARGS(flags), keywords};
    bool is_outermost = !vcl_calls_is_open();
    /* Arrays may arrive on a device, and stay there, so such calls cannot be compared. */
    bool is_timed = is_outermost;
    for (Py_ssize_t i = vclpy_call_length(&call) - 1; i >= 0; i--)
        is_timed &= !vclpy_is_array(args[i]);
    if (is_timed)
        vcl_calls_begin(identity_of(self->callee));
    PyObject *result = vclpy_leave(vclpy_dispatch(&call), VCLPY_KEEP_LOCALS);
    if (is_timed)
        vcl_calls_end(result != NULL);
    if (is_outermost)
        vclpy_pace_end();
    return result;
}

static PyObject *new_entry(PyTypeObject *type, PyObject *Py_UNUSED(args),
                           PyObject *Py_UNUSED(keywords)) {
    entry *self = (entry *)type->tp_alloc(type, 0);
    if (self)
        self->vectorcall = enter;
    return (PyObject *)self;
}

/* Apart from its making, because an unpickled function may refer to its own entry. */
static PyObject *define(PyObject *object, PyObject *args) {
    entry *self = (entry *)object;
    if (self->site)
        return PyErr_Format(PyExc_RuntimeError, "this function has been defined already");
    PyObject *callee, *site;
    if (!PyArg_ParseTuple(args, "OO!", &callee, vclpy_site_type, &site))
        return NULL;
    self->callee = Py_NewRef(callee);
    self->site = (vclpy_site *)Py_NewRef(site);
    Py_RETURN_NONE;
}

/* A ufunc or a bound method that is stored on a class takes no `self`. */
static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type)) {
    PyObject *callee = ((entry *)self)->callee;
    bool binds = instance && instance != Py_None && callee && Py_TYPE(callee)->tp_descr_get &&
                 !PyMethod_Check(callee) &&
                 (PyObject *)Py_TYPE(callee) != VCLPY_BUILTIN("functools", "partial");
    return binds ? PyMethod_New(self, instance) : Py_NewRef(self);
}

static int traverse(PyObject *object, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(((entry *)object)->callee);
    Py_VISIT(((entry *)object)->attributes);
    return 0;
}

static void dealloc(PyObject *object) {
    entry *self = (entry *)object;
    PyObject_GC_UnTrack(object);
    if (self->weak_references)
        PyObject_ClearWeakRefs(object);
    Py_XDECREF(self->attributes);
    Py_XDECREF(self->callee);
    Py_XDECREF(self->site);
    PyObject_GC_Del(object);
    Py_DECREF(vclpy_entry_type);
}

bool vclpy_add_entry_type(PyObject *module) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(entry, vectorcall), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(entry, attributes), READONLY, NULL},
        {"__weaklistoffset__", T_PYSSIZET, offsetof(entry, weak_references), READONLY, NULL},
        {"_callee", T_OBJECT, offsetof(entry, callee), READONLY, NULL},
        {"_site", T_OBJECT, offsetof(entry, site), READONLY, NULL},
        {0},
    };
    static PyGetSetDef attributes[] = {
        {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL}, {0}};
    static PyMethodDef methods[] = {{"_define", define, METH_VARARGS, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_methods, methods}, {Py_tp_new, new_entry},     {Py_tp_call, PyVectorcall_Call},
        {Py_tp_descr_get, bind},  {Py_tp_traverse, traverse}, {Py_tp_dealloc, dealloc},
        {Py_tp_members, members}, {Py_tp_getset, attributes}, {0, NULL},
    };
    PyType_Spec spec = {"pyvcl._core.Accelerated", sizeof(entry), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
                        slots};
    vclpy_entry_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return vclpy_entry_type && PyModule_AddType(module, vclpy_entry_type) == 0;
}
