/* The Array type: its lifetime and attributes, and the assembly of its slots. */

#include "base/numeric.h"
#include "base/spares.h"
#include "engine/record.h"
#include "graph/pending.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "python/shuffle.h"
#include "routines/create.h"
#include "routines/order.h"
#include "routines/views.h"

PyTypeObject *vclpy_array_type;

/* Objects for lone elements, and objects with axes. */
static vcl_spares spares[2];

static vclpy_array_object *allocate(bool has_axes) {
    return vcl_spares_take(&spares[has_axes],
                           has_axes ? sizeof(vclpy_array_object)
                                    : offsetof(vclpy_array_object, array.layout.shape));
}

PyObject *vclpy_wrap(vcl_array *array) {
    vclpy_array_object *object = allocate(array->base != NULL);
    if (!object) {
        vcl_array_release(array);
        return PyErr_NoMemory();
    }
    object->weak_references = NULL;
    vcl_array_move(&object->array, array);
    if (array->base && array->base->references == 1)
        array->base->first_handle = object;
    return PyObject_Init((PyObject *)object, vclpy_array_type);
}

static void dealloc(PyObject *self) {
    vclpy_array_object *object = (vclpy_array_object *)self;
    if (object->array.base && object->array.base->first_handle == self)
        object->array.base->first_handle = NULL;
    if (object->weak_references)
        PyObject_ClearWeakRefs(self);
    bool has_axes = object->array.base != NULL;
    vcl_array_release(&object->array);
    vcl_spares_give(&spares[has_axes], object);
    Py_DECREF(vclpy_array_type);
}

bool vclpy_is_temporary(PyObject *object, int held) {
    if (Py_REFCNT(object) != 1 + held)
        return false;
#if PY_VERSION_HEX >= 0x030E0000
    /* The interpreter borrows a local variable's reference, so only it can tell the two apart; and
     * it wants a count of one. No code runs meanwhile. */
    Py_SET_REFCNT(object, 1);
    bool is_temporary = PyUnstable_Object_IsUniqueReferencedTemporary(object);
    Py_SET_REFCNT(object, 1 + held);
    return is_temporary;
#else
    return true;
#endif
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    const vcl_layout *layout = &vclpy_array(self)->layout;
    return vclpy_integer_tuple(layout->shape, layout->ndim, 1);
}

static int set_shape(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    vcl_array *array = vclpy_array(self), view;
    vcl_layout shape;
    if (!value || array->is_scalar || !array->base) {
        PyErr_SetString(PyExc_AttributeError, "this shape cannot be changed");
        return -1;
    }
    if ((vcl_numpy_release >= 5 &&
         !vclpy_warn(PyExc_DeprecationWarning,
                     "Setting the shape of an array is deprecated from NumPy 2.5; use reshape")) ||
        !vclpy_parse_integers(value, shape.shape, &shape.ndim) ||
        !vclpy_check(vcl_view_reshape(array, &shape, VCL_ORDER_C, VCL_COPY_IF_NEEDED, &view)))
        return -1;
    bool is_view = view.base == array->base;
    if (is_view)
        vcl_layout_copy(&array->layout, &view.layout);
    else
        PyErr_SetString(PyExc_AttributeError, "these strides cannot take that shape; use reshape");
    vcl_array_release(&view);
    return is_view ? 0 : -1;
}

/* A view does not keep the first Array alive, only its memory; a vector then stands for that. */
static PyObject *get_base(PyObject *self, void *Py_UNUSED(closure)) {
    const vcl_array *array = vclpy_array(self);
    if (array->is_scalar || !array->base || array->base->first_handle == self)
        Py_RETURN_NONE;
    if (array->base->first_handle)
        return Py_NewRef((PyObject *)array->base->first_handle);
    vcl_array whole;
    vcl_array_alias(&whole, array);
    whole.layout.ndim = 0;
    whole.layout.offset = 0;
    vcl_layout_append(&whole.layout,
                      vcl_node_bytes(array->base->node) / vcl_dtype_size(array->dtype), 1);
    PyObject *object = vclpy_wrap(&whole);
    array->base->first_handle = object;
    return object;
}

static PyObject *get_strides(PyObject *self, void *Py_UNUSED(closure)) {
    const vcl_array *array = vclpy_array(self);
    return vclpy_integer_tuple(array->layout.strides, array->layout.ndim,
                               vcl_dtype_size(array->dtype));
}

static PyObject *get_ndim(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(vclpy_array(self)->layout.ndim);
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(vcl_array_size(vclpy_array(self)));
}

static PyObject *get_itemsize(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(vcl_dtype_size(vclpy_array(self)->dtype));
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure)) {
    const vcl_array *array = vclpy_array(self);
    return PyLong_FromLongLong(vcl_array_size(array) * vcl_dtype_size(array->dtype));
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(vclpy_descr(vclpy_array(self)->dtype));
}

static PyObject *get_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    vcl_array view;
    vcl_array_alias(&view, vclpy_array(self));
    vcl_layout_reverse_axes(&view.layout);
    return vclpy_wrap(&view);
}

static PyObject *get_matrix_transpose(PyObject *self, void *Py_UNUSED(closure)) {
    int ndim = vclpy_array(self)->layout.ndim;
    if (ndim < 2)
        return PyErr_Format(PyExc_ValueError, "a matrix transpose needs 2 dimensions, not %d",
                            ndim);
    vcl_array view;
    vcl_array_alias(&view, vclpy_array(self));
    vcl_layout_swap_axes(&view.layout, ndim - 1, ndim - 2);
    return vclpy_wrap(&view);
}

static PyObject *get_device_id(PyObject *self, void *Py_UNUSED(closure)) {
    static PyObject *ids[VCL_MAX_DEVICES + 1];
    const vcl_device *pin = vclpy_array(self)->pin;
    PyObject **id = &ids[pin ? pin->index : VCL_MAX_DEVICES];
    if (!*id)
        *id = PyUnicode_InternFromString(pin ? pin->id : "auto");
    return Py_XNewRef(*id);
}

/* Whether work on it would start from the host. */
static PyObject *get_is_for_host(PyObject *self, void *Py_UNUSED(closure)) {
    const vcl_array *array = vclpy_array(self);
    vcl_work work;
    if (!vclpy_check(vcl_work_begin(&work, &array, 1)))
        return NULL;
    return PyBool_FromLong(work.target.device
                               ? work.target.device->index == 0
                               : !array->base || !vcl_pending_find_holder(array->base->node));
}

static PyObject *get_is_scalar(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(vclpy_array(self)->is_scalar);
}

static PyObject *get_is_writable(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(!vclpy_array(self)->is_readonly && !vclpy_array(self)->is_scalar);
}

static PyObject *get_class(PyObject *self, void *Py_UNUSED(closure)) {
    if (vclpy_array(self)->layout.ndim > 1)
        vclpy_shuffle_note_class(self);
    return Py_NewRef((PyObject *)vclpy_array_type);
}

static bool may_become_writable(const vcl_array *array) {
    const vcl_storage *storage = array->base ? array->base->node->storage : NULL;
    for (int axis = 0; axis < array->layout.ndim; axis++)
        if (array->layout.shape[axis] > 1 && array->layout.strides[axis] == 0)
            return false;
    PyObject *first = array->base ? array->base->first_handle : NULL;
    if (first && vclpy_array(first) != array && vclpy_array(first)->is_readonly)
        return false;
    return !storage || !storage->owner ||
           (PyArray_Check(storage->owner) && PyArray_ISWRITEABLE((PyArrayObject *)storage->owner));
}

static int set_is_writable(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    vcl_array *array = vclpy_array(self);
    if (value == Py_True && array->is_readonly && !may_become_writable(array)) {
        PyErr_SetString(PyExc_ValueError,
                        "a broadcast view, or a view of what is read-only, cannot be written");
        return -1;
    }
    array->is_readonly = value != Py_True;
    return 0;
}

/* `is_imaginary` is NULL for the real part. */
static PyObject *get_part(PyObject *self, void *is_imaginary) {
    const vcl_array *array = vclpy_array(self);
    vcl_array part, zero;
    if (vcl_dtype_is(array->dtype, VCL_KIND_COMPLEX))
        return vclpy_result(vcl_view_part(array, is_imaginary != NULL, &part), &part);
    if (!is_imaginary)
        return Py_NewRef(self);
    vcl_weak_integer(0, &zero);
    vcl_layout shape;
    vcl_layout_copy(&shape, &array->layout);
    bool is_fortran = vcl_order_is_fortran(&shape);
    if (is_fortran)
        vcl_layout_reverse_axes(&shape);
    vcl_status status = vcl_create_full(&shape, &zero, array->dtype, array->pin, &part);
    if (is_fortran && status == VCL_OK)
        vcl_layout_reverse_axes(&part.layout);
    part.is_readonly = true;
    part.is_scalar = array->is_scalar;
    return vclpy_result(status, &part);
}

static int set_part(PyObject *self, PyObject *value, void *is_imaginary) {
    if (!value || vclpy_array(self)->is_scalar ||
        (is_imaginary && !vcl_dtype_is(vclpy_array(self)->dtype, VCL_KIND_COMPLEX))) {
        PyErr_SetString(PyExc_TypeError, "the array has no such part to set");
        return -1;
    }
    PyObject *part = get_part(self, is_imaginary);
    int result = part ? PyObject_SetItem(part, Py_Ellipsis, value) : -1;
    Py_XDECREF(part);
    return result;
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, set_shape, "The length of each axis.", NULL},
    {"base", get_base, NULL, "The Array that this one is a view of, or None.", NULL},
    {"strides", get_strides, NULL, "The bytes between neighbours along each axis.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"itemsize", get_itemsize, NULL, "The bytes of one element.", NULL},
    {"nbytes", get_nbytes, NULL, "The bytes of all the elements.", NULL},
    {"dtype", get_dtype, NULL, "The NumPy type of the elements.", NULL},
    {"T", get_transpose, NULL, "A view with the axes reversed.", NULL},
    {"mT", get_matrix_transpose, NULL, "A view with the last two axes swapped.", NULL},
    {"real", get_part, set_part, "A view of the real parts.", NULL},
    {"imag", get_part, set_part, "A view of the imaginary parts.", "imaginary"},
    {"__class__", get_class, NULL, NULL, NULL},
    {"_device_id", get_device_id, NULL, NULL, NULL},
    {"_is_for_host", get_is_for_host, NULL, NULL, NULL},
    {"_is_scalar", get_is_scalar, NULL, NULL, NULL},
    {"_is_writable", get_is_writable, set_is_writable, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(vclpy_array_object, weak_references), READONLY,
     NULL},
    {0},
};

static bool add_methods(PyMethodDef *methods) {
    for (; methods->ml_name; methods++) {
        PyObject *method = PyDescr_NewMethod(vclpy_array_type, methods);
        int failed = !method ||
                     PyObject_SetAttrString((PyObject *)vclpy_array_type, methods->ml_name, method);
        Py_XDECREF(method);
        if (failed)
            return false;
    }
    return true;
}

bool vclpy_add_array_type(PyObject *module) {
    PyType_Slot slots[64] = {
        {Py_tp_dealloc, dealloc},
        {Py_tp_getset, attributes},
        {Py_tp_members, members},
        {Py_tp_doc, "An N-dimensional strided array. Make one with asarray."},
    };
    const PyType_Slot *groups[] = {vclpy_operator_slots, vclpy_subscript_slots, vclpy_scalar_slots};
    int count = 4;
    for (int i = 0; i < VCL_COUNT_OF(groups); i++)
        for (const PyType_Slot *slot = groups[i]; slot->slot; slot++)
            slots[count++] = *slot;
    PyType_Spec spec = {"pyvcl.Array", sizeof(vclpy_array_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    vclpy_array_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return vclpy_array_type && add_methods(vclpy_array_methods) &&
           add_methods(vclpy_reduction_methods) && add_methods(vclpy_scalar_methods) &&
           add_methods(vclpy_exchange_methods) && add_methods(vclpy_dispatch_methods) &&
           PyModule_AddType(module, vclpy_array_type) == 0;
}
