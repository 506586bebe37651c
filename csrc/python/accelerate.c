/* One call of an accelerated function: its arguments on the way in, and its results on the way out.
 *
 * Tuples, lists and dicts are searched for arrays. The body gets a copy of each container that
 * holds any, since other threads may be reading the original; what it changes is copied back. */
#include "engine/placement/call.h"
#include "python/borrow.h"
#include "python/containers.h"
#include "python/operands.h"

static _Thread_local int open_calls;

/* The C library allocates a thread's variables at their first use, and aborts if it cannot. */
__attribute__((constructor)) static void allocate_while_there_is_memory(void) {
    *(volatile int *)&open_calls = 0;
}

bool vclpy_is_accelerating(void) {
    return open_calls > 0;
}

typedef struct {
    PyObject *arrays;    /* The arguments in NumPy's memory. */
    PyObject *loans;     /* See vclpy_borrow. */
    PyObject *mutables;  /* (original, the body's) for each list and dict among the arguments. */
    PyObject *results;   /* The Arrays that are leaving. */
    PyObject *stand_ins; /* By id: what the body gets for an argument. */
    PyObject *originals; /* By id: what the caller gets for an object of the body's. */
    bool got_arrays;     /* The caller passed Arrays. */
    bool keeps_arrays;   /* So they stay Arrays, for the accelerated caller to fuse further. */
} call;

/* Whether this is the first time that `object` is entered in `seen`. */
static bool is_new(PyObject *seen, PyObject *object) {
    return !vclpy_by_id(seen, object) && vclpy_set_by_id(seen, object, object);
}

/* Lists the arrays among the arguments. Until it gets a stand-in, each stands for itself. */
static PyObject *find_arguments(void *context, PyObject *object, int depth) {
    call *self = context;
    if (vclpy_is_array(object)) {
        self->got_arrays = true;
        const vcl_base *base = vclpy_array(object)->base;
        if (is_new(self->originals, object) && base && vcl_node_is_shared(base->node))
            PyList_Append(self->arrays, object);
    } else if (PyArray_Check(object)) {
        if (is_new(self->stand_ins, object))
            PyList_Append(self->arrays, object);
    } else if (vclpy_is_container(object, depth) && is_new(self->originals, object)) {
        return vclpy_map_items(self, object, find_arguments, depth);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(object);
}

static bool note_mutable(call *self, PyObject *original, PyObject *copy) {
    PyObject *pair = PyTuple_Pack(2, original, copy);
    bool noted = pair && PyList_Append(self->mutables, pair) == 0;
    Py_XDECREF(pair);
    return noted;
}

static PyObject *lend(void *context, PyObject *object, int depth) {
    call *self = context;
    PyObject *lent = Py_XNewRef(vclpy_by_id(self->stand_ins, object));
    if (!lent && !vclpy_is_container(object, depth))
        return Py_NewRef(object);
    if (!lent && is_new(self->stand_ins, object)) {
        lent = vclpy_map_items(self, object, lend, depth);
        if (lent && !(vclpy_set_by_id(self->stand_ins, object, lent) &&
                      (PyTuple_Check(object) || note_mutable(self, object, lent))))
            Py_CLEAR(lent);
    }
    if (lent && !vclpy_set_by_id(self->originals, lent, object))
        Py_CLEAR(lent);
    return lent;
}

/* Lists the Arrays that the body made and that are about to leave. */
static PyObject *find_results(void *context, PyObject *object, int depth) {
    call *self = context;
    if (depth > 0 && vclpy_by_id(self->originals, object))
        return Py_NewRef(object);
    if (vclpy_is_array(object))
        return PyList_Append(self->results, object) == 0 ? Py_NewRef(object) : NULL;
    return vclpy_is_container(object, depth) ? vclpy_map_items(self, object, find_results, depth)
                                             : Py_NewRef(object);
}

/* Whether the body assigned to the `shape` of an argument's stand-in. */
static bool was_reshaped(PyObject *stand_in, PyObject *original) {
    if (!vclpy_is_array(stand_in) || !PyArray_Check(original))
        return false;
    const vcl_layout *layout = &vclpy_array(stand_in)->layout;
    bool differs = layout->ndim != PyArray_NDIM((PyArrayObject *)original);
    for (int axis = 0; !differs && axis < layout->ndim; axis++)
        differs = layout->shape[axis] != PyArray_DIM((PyArrayObject *)original, axis);
    return differs;
}

static PyObject *give_back(void *context, PyObject *object, int depth) {
    call *self = context;
    PyObject *known = vclpy_by_id(self->originals, object);
    if (known && !was_reshaped(object, known))
        return Py_NewRef(known);
    if (vclpy_is_container(object, depth))
        return vclpy_map_items(self, object, give_back, depth);
    if (!vclpy_is_array(object) || self->keeps_arrays)
        return Py_NewRef(object);
    const vcl_array *array = vclpy_array(object);
    PyObject *converted = array->is_scalar ? vclpy_numpy_scalar(array) : vclpy_hand_out(array);
    if (converted && !vclpy_set_by_id(self->originals, object, converted))
        Py_CLEAR(converted);
    return converted;
}

static bool has_same_items(PyObject *a, PyObject *b) {
    if (PyObject_Length(a) != PyObject_Length(b))
        return false;
    PyObject *key, *value;
    for (Py_ssize_t place = 0; PyDict_Check(a) && PyDict_Next(a, &place, &key, &value);)
        if (PyDict_GetItem(b, key) != value)
            return false;
    for (Py_ssize_t i = 0; PyList_Check(a) && i < PyList_GET_SIZE(a); i++)
        if (PyList_GET_ITEM(a, i) != PyList_GET_ITEM(b, i))
            return false;
    return true;
}

static bool succeeded(PyObject *object) {
    bool exists = object != NULL;
    Py_XDECREF(object);
    return exists;
}

static bool replace_items(PyObject *container, PyObject *items) {
    if (PyList_Check(container))
        return PyList_SetSlice(container, 0, PY_SSIZE_T_MAX, items) == 0;
    return succeeded(PyObject_CallMethod(container, "clear", NULL)) &&
           succeeded(PyObject_CallMethod(container, "update", "(O)", items));
}

static bool copy_back(call *self, PyObject *original, PyObject *copy) {
    PyObject *items = vclpy_map_items(self, copy, give_back, 0);
    bool copied = items && (items == original || has_same_items(original, items) ||
                            replace_items(original, items));
    Py_XDECREF(items);
    return copied;
}

/* `result` is None if the body raised. */
static PyObject *finish(call *self, PyObject *result) {
    Py_ssize_t count = PyList_GET_SIZE(self->mutables);
    bool found = self->keeps_arrays || succeeded(find_results(self, result, 1));
    for (Py_ssize_t i = 0; found && !self->keeps_arrays && i < count; i++)
        found = succeeded(
            find_results(self, PyTuple_GET_ITEM(PyList_GET_ITEM(self->mutables, i), 1), 0));
    if (!found || !vclpy_check(vclpy_repay(self->loans, self->results)))
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *pair = PyList_GET_ITEM(self->mutables, i);
        if (!copy_back(self, PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1)))
            return NULL;
    }
    return give_back(self, result, 0);
}

/* The caller gets the first exception, be it the body's or Ctrl-C during the work on its results,
 * after the body's writes have been finished. */
static void finish_after_exception(call *self) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    /* A result that nobody will get need not be computed before its inputs are overwritten. */
    if (PyList_SetSlice(self->results, 0, PY_SSIZE_T_MAX, NULL) < 0 ||
        !succeeded(finish(self, Py_None)))
        PyErr_WriteUnraisable(NULL);
    PyErr_Restore(type, value, traceback);
}

/* Closures and bound methods are made afresh, from code that lasts. */
static const void *identity_of(PyObject *function) {
    if (PyMethod_Check(function))
        function = PyMethod_GET_FUNCTION(function);
    return PyFunction_Check(function) ? PyFunction_GET_CODE(function) : function;
}

static PyObject *run(call *self, PyObject *function, PyObject *args, PyObject *keywords) {
    if (!succeeded(vclpy_map_items(self, args, find_arguments, 0)) ||
        !succeeded(vclpy_map_items(self, keywords, find_arguments, 0)) ||
        !vclpy_borrow(self->arrays, self->stand_ins, self->loans))
        return NULL;
    self->keeps_arrays = self->got_arrays && open_calls > 0;
    PyObject *lent_args = vclpy_map_items(self, args, lend, 0);
    PyObject *lent_keywords = lent_args ? vclpy_map_items(self, keywords, lend, 0) : NULL;
    PyObject *result = NULL;
    if (lent_keywords) {
        /* Arrays may arrive on a device, and stay there, so such calls cannot be compared. */
        bool is_timed = !vcl_call_is_open() && !self->got_arrays;
        if (is_timed)
            vcl_call_begin(identity_of(function));
        open_calls++;
        result = PyObject_Call(function, lent_args, lent_keywords);
        open_calls--;
        if (result)
            Py_SETREF(result, finish(self, result));
        if (!result)
            finish_after_exception(self);
        if (is_timed)
            vcl_call_end(result != NULL);
    }
    Py_XDECREF(lent_args);
    Py_XDECREF(lent_keywords);
    return result;
}

static PyObject *call_accelerated(PyObject *Py_UNUSED(module), PyObject *const *args,
                                  Py_ssize_t count) {
    if (count != 3 || !PyTuple_CheckExact(args[1]) || !PyDict_CheckExact(args[2]))
        return PyErr_Format(PyExc_TypeError, "expected a function, a tuple and a dict");
    call self = {PyList_New(0), PyList_New(0), PyList_New(0), PyList_New(0),
                 PyDict_New(),  PyDict_New(),  false,         false};
    PyObject *result = PyErr_Occurred() ? NULL : run(&self, args[0], args[1], args[2]);
    Py_XDECREF(self.arrays);
    Py_XDECREF(self.loans);
    Py_XDECREF(self.mutables);
    Py_XDECREF(self.results);
    Py_XDECREF(self.stand_ins);
    Py_XDECREF(self.originals);
    return result;
}

PyMethodDef vclpy_accelerate_functions[] = {
    {"call_accelerated", VCLPY_FUNCTION(call_accelerated), METH_FASTCALL, NULL},
    {0},
};
