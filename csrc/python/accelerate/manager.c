#include "python/accelerate/manager.h"

#include "python/accelerate/barrier.h"

typedef struct {
    PyObject_HEAD PyObject *enter, *exit, *cause;
} manager;

static PyTypeObject *manager_type;

static PyObject *bind(PyObject *method, PyObject *self) {
    descrgetfunc get = Py_TYPE(method)->tp_descr_get;
    return get ? get(method, self, (PyObject *)Py_TYPE(self)) : Py_NewRef(method);
}

/* Each operation reads np.errstate for itself, so that needs no barrier. */
PyObject *vclpy_manager_new(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if ((PyObject *)type == VCLPY_BUILTIN("numpy", "errstate"))
        return Py_NewRef(object);
    if (!vclpy_barrier(VCLPY_FINISH_ALL, (PyObject *)type))
        return NULL;
    if (!_PyType_Lookup(type, VCLPY_NAME("__enter__")) ||
        !_PyType_Lookup(type, VCLPY_NAME("__exit__")))
        return Py_NewRef(object); /* For Python to refuse. */
    manager *self = (manager *)manager_type->tp_alloc(manager_type, 0);
    if (!self)
        return NULL;
    self->cause = Py_NewRef(type);
    if (!(self->enter = bind(_PyType_Lookup(type, VCLPY_NAME("__enter__")), object)) ||
        !(self->exit = bind(_PyType_Lookup(type, VCLPY_NAME("__exit__")), object)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyObject_CallNoArgs(((manager *)self)->enter);
}

/* If the block's work fails only now, the manager hears of it as of any exception in the block. */
static PyObject *exit_with_failure(const manager *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *answer = PyObject_CallFunctionObjArgs(self->exit, type, value,
                                                    traceback ? traceback : Py_None, NULL);
    int swallows = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    if (swallows == 0) {
        PyErr_Restore(type, value, traceback);
        return NULL;
    }
    Py_DECREF(type);
    Py_DECREF(value);
    Py_XDECREF(traceback);
    return swallows > 0 ? Py_NewRef(Py_None) : NULL;
}

static PyObject *leave(PyObject *object, PyObject *const *args, Py_ssize_t count) {
    const manager *self = (manager *)object;
    if (count > 0 && args[0] != Py_None) {
        vclpy_finish_after_exception(VCLPY_FINISH_ALL);
    } else if (!vclpy_barrier(VCLPY_FINISH_ALL, self->cause)) {
        vclpy_leave(NULL, VCLPY_FINISH_ALL);
        return exit_with_failure(self);
    }
    return PyObject_Vectorcall(self->exit, args, (size_t)count, NULL);
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((manager *)self)->enter);
    Py_VISIT(((manager *)self)->exit);
    return 0;
}

static void dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((manager *)self)->enter);
    Py_XDECREF(((manager *)self)->exit);
    Py_XDECREF(((manager *)self)->cause);
    PyObject_GC_Del(self);
    Py_DECREF(manager_type);
}

bool vclpy_start_managers(void) {
    static PyMethodDef methods[] = {{"__enter__", enter, METH_NOARGS, NULL},
                                    {"__exit__", VCLPY_FUNCTION(leave), METH_FASTCALL, NULL},
                                    {0}};
    PyType_Slot slots[] = {
        {Py_tp_methods, methods}, {Py_tp_traverse, traverse}, {Py_tp_dealloc, dealloc}, {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Manager", sizeof(manager), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_GC,
                        slots};
    manager_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return manager_type != NULL;
}
