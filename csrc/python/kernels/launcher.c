/* The base of vcl.Kernel and vcl.HostKernel, which is what makes them callable. It chooses the
 * device, and asks the subclass's `_build` for the kernel the first time that it meets one. */
#include "backends/host/host.h"
#include "engine/record.h"
#include "python/arguments.h"
#include "python/kernels/kernels.h"
#include "routines/kernels.h"

/* A range that is cut up or rounded must still fit in 64 bits. */
static const double MOST_ITEMS = 0x1p62;

typedef struct {
    PyObject_HEAD vectorcallfunc vectorcall;
    PyObject *name;
    PyObject *extensions; /* Bytes, as vcl_kernel_needs has them. NULL for a HostKernel. */
    bool may_need_float64;
    PyObject *built[VCL_MAX_DEVICES];
    PyObject *last_named; /* The latest `device` argument, and what it stands for. */
    vcl_device *last_device;
} launcher;

static int init(PyObject *object, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    launcher *self = (launcher *)object;
    PyObject *name, *extensions = NULL;
    int may_need_float64 = 0;
    if (self->name) {
        PyErr_SetString(PyExc_TypeError, "a kernel cannot be initialised twice");
        return -1;
    }
    if (!PyArg_ParseTuple(args, "U|Sp", &name, &extensions, &may_need_float64))
        return -1;
    self->name = Py_NewRef(name);
    self->extensions = Py_XNewRef(extensions);
    self->may_need_float64 = may_need_float64;
    return 0;
}

static void dealloc(PyObject *object) {
    launcher *self = (launcher *)object;
    PyTypeObject *type = Py_TYPE(object);
    Py_XDECREF(self->name);
    Py_XDECREF(self->extensions);
    Py_XDECREF(self->last_named);
    for (int i = 0; i < VCL_MAX_DEVICES; i++)
        Py_XDECREF(self->built[i]);
    type->tp_free(object);
    Py_DECREF(type);
}

typedef struct {
    PyObject *size, *local, *device;
} options;

static bool read_options(const launcher *self, PyObject *keywords, PyObject *const *values,
                         options *given) {
    *given = (options){0};
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *key = PyTuple_GET_ITEM(keywords, i);
        if (PyUnicode_CompareWithASCIIString(key, "size") == 0)
            given->size = values[i];
        else if (self->extensions && PyUnicode_CompareWithASCIIString(key, "local") == 0)
            given->local = values[i];
        else if (self->extensions && PyUnicode_CompareWithASCIIString(key, "device") == 0)
            given->device = values[i];
        else
            return vclpy_refuse(PyExc_TypeError, "%U() got an unexpected keyword argument %R",
                                self->name, key);
    }
    return given->size ||
           vclpy_refuse(PyExc_TypeError, "%U() needs the keyword argument 'size'", self->name);
}

static bool read_lengths(PyObject *object, const char *what, int64_t least, int most_axes,
                         int64_t lengths[3], int *ndim) {
    int64_t values[VCL_MAX_DIMS];
    if (!vclpy_parse_integers(object, values, ndim))
        return false;
    if (*ndim < 1 || *ndim > most_axes)
        return vclpy_refuse(PyExc_ValueError, "%s must have %s, not %R", what,
                            most_axes == 1 ? "one dimension" : "one to three dimensions", object);
    double items = 1;
    for (int axis = 0; axis < *ndim; axis++) {
        lengths[axis] = values[axis];
        items *= values[axis] ? (double)values[axis] : 1;
        if (values[axis] < least)
            return vclpy_refuse(PyExc_ValueError, "%s must be %s, not %R", what,
                                least ? "positive" : "zero or more", object);
    }
    return items <= MOST_ITEMS ||
           vclpy_refuse(PyExc_ValueError, "%s %R is too large", what, object);
}

static bool read_range(const launcher *self, const options *given, vcl_call *call) {
    if (!read_lengths(given->size, "size", 0, self->extensions ? 3 : 1, call->size, &call->ndim))
        return false;
    int ndim = call->ndim;
    if (vclpy_is_given(given->local) &&
        !read_lengths(given->local, "local", 1, 3, call->local, &ndim))
        return false;
    return ndim == call->ndim ||
           vclpy_refuse(PyExc_ValueError, "local %R and size %R differ in their dimensions",
                        given->local, given->size);
}

/* Looking a device up would be a third of the cost of a call, and a loop names the same one. */
static bool read_device(launcher *self, PyObject *object, vcl_device **device) {
    if (object && object == self->last_named) {
        *device = self->last_device;
        return true;
    }
    if (!vclpy_parse_device(object, device))
        return false;
    if (object) {
        self->last_device = *device;
        Py_XSETREF(self->last_named, Py_NewRef(object));
    }
    return true;
}

static bool choose_place(launcher *self, vclpy_objects args, PyObject *device, vcl_call *call,
                         vcl_kernel_place *place) {
    const vcl_array *arrays[VCL_MAX_PARAMETERS];
    vcl_kernel_needs needs = {.float64 = self->may_need_float64};
    int count = 0;
    for (Py_ssize_t i = 0; i < args.count && i < VCL_MAX_PARAMETERS; i++) {
        PyObject *object = args.items[i];
        PyObject *array = vclpy_is_array(object) ? object : vclpy_image_contents(object);
        needs.images |= array && array != object;
        if (array)
            arrays[count++] = vclpy_array(array);
    }
    if (!self->extensions) {
        vcl_work work;
        *place = (vcl_kernel_place){vcl_host_device(), true};
        if (!vclpy_check(vcl_work_begin(&work, arrays, count)))
            return false;
        call->threads = work.target.threads;
        return true;
    }
    vcl_device *asked;
    const char *name = PyUnicode_AsUTF8(self->name);
    needs.extensions = PyBytes_AS_STRING(self->extensions);
    return name && read_device(self, device, &asked) &&
           vclpy_check(vcl_kernel_choose_device(name, &needs, asked, arrays, count, place));
}

static vcl_kernel *kernel_for(launcher *self, const vcl_device *device) {
    PyObject **slot = &self->built[device->index];
    if (!*slot) {
        PyObject *built = PyObject_CallMethod((PyObject *)self, "_build", "s", device->id);
        if (!built)
            return NULL;
        if (*slot) /* Another thread was quicker. */
            Py_DECREF(built);
        else
            *slot = built;
    }
    return vclpy_built_kernel(*slot);
}

static bool check_initialised(const launcher *self) {
    return self->name || vclpy_refuse(PyExc_TypeError, "the kernel has not been initialised");
}

static PyObject *call_kernel(PyObject *object, PyObject *const *items, size_t count,
                             PyObject *keywords) {
    launcher *self = (launcher *)object;
    vclpy_objects args = {items, PyVectorcall_NARGS(count)};
    options given;
    vcl_call call = {0};
    vcl_kernel_place place;
    if (!check_initialised(self) || !read_options(self, keywords, items + args.count, &given) ||
        !read_range(self, &given, &call) || !choose_place(self, args, given.device, &call, &place))
        return NULL;
    vcl_kernel *kernel = kernel_for(self, place.device);
    return kernel && vclpy_call_kernel(kernel, &call, args, place.is_forced) ? Py_NewRef(Py_None)
                                                                             : NULL;
}

static PyObject *default_device(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    launcher *self = (launcher *)object;
    vcl_call call;
    vcl_kernel_place place;
    return check_initialised(self) && choose_place(self, (vclpy_objects){0}, NULL, &call, &place)
               ? PyUnicode_FromString(place.device->id)
               : NULL;
}

static PyObject *new_launcher(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    launcher *self = (launcher *)PyType_GenericNew(type, args, keywords);
    if (self)
        self->vectorcall = call_kernel;
    if (type->tp_call == PyVectorcall_Call) /* Subclasses inherit this only from Python 3.12 on. */
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    return (PyObject *)self;
}

bool vclpy_add_kernels(PyObject *module) {
    static PyMethodDef methods[] = {{"_default_device", default_device, METH_NOARGS, NULL}, {0}};
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(launcher, vectorcall), READONLY, NULL}, {0}};
    PyType_Slot slots[] = {{Py_tp_new, new_launcher},
                           {Py_tp_init, init},
                           {Py_tp_dealloc, dealloc},
                           {Py_tp_call, PyVectorcall_Call},
                           {Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {0, NULL}};
    PyType_Spec spec = {"pyvcl._core.Launcher", sizeof(launcher), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL,
                        slots};
    PyObject *type = PyType_FromSpec(&spec);
    bool added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return added && vclpy_add_image_type(module) &&
           PyModule_AddFunctions(module, vclpy_kernel_functions) == 0;
}
