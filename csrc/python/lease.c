#include "python/lease.h"

#include "engine/write.h"

typedef struct {
    PyObject_HEAD vcl_base *base;
    bool is_writable;
} lease;

static PyTypeObject *lease_type;

static void dealloc(PyObject *self) {
    vcl_base *base = ((lease *)self)->base;
    vcl_share_end(base);
    vcl_base_release(base);
    PyObject_Free(self);
    Py_DECREF(lease_type);
}

/* NumPy asks for a writable buffer before it lets a view's `writeable` flag be set again. */
static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    const lease *held = (lease *)self;
    const vcl_storage *storage = held->base->node->storage;
    return PyBuffer_FillInfo(view, self, storage->host, storage->bytes, !held->is_writable, flags);
}

bool vclpy_make_lease_type(void) {
    PyType_Slot slots[] = {
        {Py_tp_dealloc, dealloc},
        {Py_bf_getbuffer, get_buffer},
        {Py_tp_doc, "The memory of a pyvcl array, shared with NumPy."},
        {0, NULL},
    };
    PyType_Spec spec = {"pyvcl.Lease", sizeof(lease), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    lease_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return lease_type != NULL;
}

PyObject *vclpy_lease_new(vcl_base *base, bool writable) {
    if (!vclpy_check(vcl_share_begin(base)))
        return NULL;
    lease *held = PyObject_New(lease, lease_type);
    if (!held) {
        vcl_share_end(base);
        return NULL;
    }
    base->references++;
    held->base = base;
    held->is_writable = writable;
    return (PyObject *)held;
}

vcl_base *vclpy_lease_base(PyObject *object) {
    return object && Py_IS_TYPE(object, lease_type) ? ((lease *)object)->base : NULL;
}
