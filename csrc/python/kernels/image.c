/* The base of vcl.Image: an array, and a device's copy of it. */
#include "backends/opencl/custom/images.h"
#include "python/kernels/kernels.h"

static PyTypeObject *image_type;

PyObject *vclpy_image_contents(PyObject *object) {
    return PyObject_TypeCheck(object, image_type) ? ((vclpy_image_object *)object)->contents : NULL;
}

static PyObject *new_image(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *contents;
    if (!PyArg_ParseTuple(args, "O!", vclpy_array_type, &contents))
        return NULL;
    vclpy_image_object *self = (vclpy_image_object *)type->tp_alloc(type, 0);
    if (self)
        self->contents = Py_NewRef(contents);
    return (PyObject *)self;
}

static void dealloc(PyObject *object) {
    vclpy_image_object *self = (vclpy_image_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    vcl_cl_texture_release(&self->texture);
    Py_DECREF(self->contents);
    type->tp_free(object);
    Py_DECREF(type);
}

bool vclpy_add_image_type(PyObject *module) {
    static PyMemberDef members[] = {
        {"_contents", T_OBJECT, offsetof(vclpy_image_object, contents), READONLY, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_new, new_image}, {Py_tp_dealloc, dealloc}, {Py_tp_members, members}, {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Texture", sizeof(vclpy_image_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    image_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return image_type && PyModule_AddType(module, image_type) == 0;
}
