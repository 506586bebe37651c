#include "python/accelerate/native.h"

#include "backends/host/host.h"
#include "engine/evaluate.h"
#include "python/accelerate/loans.h"
#include "python/accelerate/policy.h"
#include "python/accelerate/site.h"
#include "python/accelerate/unused.h"
#include "python/arguments.h"
#include "python/operands.h"
#include "routines/elementwise.h"

static _Thread_local vcl_origin origin;
static _Thread_local bool is_interrupted;

vcl_origin vclpy_native_origin(void) {
    return origin;
}

void vclpy_native_note_interrupt(void) {
    is_interrupted = true;
}

typedef struct {
    const vclpy_reach *reach;
    PyObject *arrays[VCLPY_MOST_REACHED]; /* The Array for each of its ndarrays. */
    int count;
    bool has_computed;
    bool is_too_large; /* NumPy raises MemoryError at once for a result that could never be stored.
                        */
} exchange;

/* On the way in */

static bool borrow_all(const vclpy_reach *reach) {
    for (int i = 0; i < reach->count; i++) {
        PyObject *array = reach->arrays[i];
        if (vclpy_is_deferred(array) && !vclpy_deferral_is_ours(vclpy_deferral_of(array)) &&
            !vclpy_settle(array, false))
            return false;
        if (!vclpy_is_deferred(array) && !vclpy_borrow((PyArrayObject *)array))
            return false;
    }
    return true;
}

/* A large array of zeros that is written here and there should not have to be filled first. */
static void spare_filling(PyObject *array, bool writes_all) {
    enum { LEAST_BYTES = 32 << 20 };
    vcl_node *node = vclpy_deferred_contents(array)->base->node;
    if (vcl_node_bytes(node) >= LEAST_BYTES && !node->readers &&
        (!writes_all || 8 * PyArray_SIZE((PyArrayObject *)array) < node->size))
        vcl_evaluate_if_zeros(node);
}

static bool ask_to_write(const vclpy_reach *reach, bool writes_all, bool *is_allowed) {
    *is_allowed = true;
    for (int i = 0; i < reach->count && *is_allowed; i++) {
        if (!reach->written[i])
            continue;
        if (vclpy_is_deferred(reach->arrays[i]))
            spare_filling(reach->arrays[i], writes_all);
        else if (!vclpy_loan_ask_to_write((PyArrayObject *)reach->arrays[i], writes_all,
                                          is_allowed))
            return false;
    }
    return true;
}

/* False, with or without an exception, unless every array has its Array. */
static bool find_arrays(exchange *self) {
    while (self->count < self->reach->count) {
        PyObject *given = self->reach->arrays[self->count];
        PyObject *array = vclpy_is_deferred(given) ? Py_NewRef(vclpy_deferral_of(given)->array)
                                                   : vclpy_loan_view((PyArrayObject *)given);
        if (!array)
            return false;
        self->arrays[self->count++] = array;
        if (array == Py_None)
            return false;
    }
    return true;
}

static PyObject *copy_of_sequence(PyObject *sequence) {
    Py_ssize_t length = Py_SIZE(sequence);
    PyObject *copy = PyList_CheckExact(sequence) ? PyList_New(length) : PyTuple_New(length);
    for (Py_ssize_t i = 0; copy && i < length; i++)
        PySequence_Fast_ITEMS(copy)[i] = Py_NewRef(PySequence_Fast_GET_ITEM(sequence, i));
    return copy;
}

typedef PyObject *(*conversion)(exchange *self, PyObject *object, int depth);

static PyObject *convert_items(exchange *self, PyObject *object, conversion convert, int depth) {
    enum { DEEPEST = 8 };
    if (depth == DEEPEST || (!PyList_CheckExact(object) && !PyTuple_CheckExact(object)))
        return Py_NewRef(object);
    PyObject *copy = copy_of_sequence(object);
    bool is_changed = false;
    for (Py_ssize_t i = 0; copy && i < Py_SIZE(copy); i++) {
        PyObject **item = &PySequence_Fast_ITEMS(copy)[i],
                 *converted = convert(self, *item, depth + 1);
        is_changed |= converted != *item;
        Py_SETREF(*item, converted);
        if (!converted)
            Py_CLEAR(copy);
    }
    if (copy && !is_changed)
        Py_SETREF(copy, Py_NewRef(object));
    return copy;
}

static PyObject *to_arrays(exchange *self, PyObject *object, int depth) {
    for (int i = 0; i < self->count; i++)
        if (self->reach->arrays[i] == object)
            return Py_NewRef(self->arrays[i]);
    return self->count ? convert_items(self, object, to_arrays, depth) : Py_NewRef(object);
}

/* On the way out */

/* `given` is real, and `model` is its Array. */
static PyObject *real_view(const vcl_array *view, PyObject *given, const vcl_array *model) {
    char *first =
        PyArray_BYTES((PyArrayObject *)given) - model->layout.offset * vcl_dtype_size(model->dtype);
    return vclpy_numpy_view(view, first, !view->is_readonly, Py_NewRef(given));
}

static bool is_whole(const vcl_array *array) {
    const vcl_node *node = array->base->node;
    return array->base->references == 1 && !vcl_node_is_shared(node) &&
           node->dtype == array->dtype && node->size == vcl_array_size(array) &&
           array->layout.offset == 0 && vcl_layout_is_dense(&array->layout);
}

static PyObject *new_ndarray(PyObject *object) {
    const vcl_array *array = vclpy_array(object);
    if (vcl_array_size(array) == 0)
        return PyArray_SimpleNew(array->layout.ndim, array->layout.shape,
                                 vclpy_descr(array->dtype)->type_num);
    if (is_whole(array))
        return vclpy_defer(object, NULL);
    vcl_array copy;
    PyObject *whole =
        vclpy_result(vcl_copy_array(array, array->dtype, VCL_ORDER_KEEP, &copy), &copy);
    if (whole)
        Py_SETREF(whole, vclpy_defer(whole, NULL));
    return whole;
}

static void mark_temporaries(const exchange *self) {
    for (int i = 0; i < self->count; i++) {
        PyObject *given = self->reach->arrays[i];
        if (vclpy_is_deferred(given) && vclpy_is_temporary(given, 1))
            vcl_array_mark_passing(vclpy_deferred_contents(given));
    }
}

static PyObject *to_ndarrays(exchange *self, PyObject *object, int depth) {
    if (!vclpy_is_array(object))
        return convert_items(self, object, to_ndarrays, depth);
    const vcl_array *array = vclpy_array(object);
    if (array->is_scalar) {
        self->has_computed = true;
        if (depth == 0)
            mark_temporaries(self);
        return vclpy_numpy_scalar(array);
    }
    for (int i = 0; i < self->count; i++)
        if (self->arrays[i] == object)
            return Py_NewRef(self->reach->arrays[i]);
    for (int i = 0; i < self->count; i++) {
        PyObject *given = self->reach->arrays[i];
        if (vclpy_array(self->arrays[i])->base == array->base)
            return vclpy_is_deferred(given) ? vclpy_defer(object, given)
                                            : real_view(array, given, vclpy_array(self->arrays[i]));
    }
    self->has_computed = true;
    self->is_too_large |=
        vcl_array_size(array) > vcl_host_device()->memory_bytes / vcl_dtype_size(array->dtype);
    return self->is_too_large ? Py_NewRef(Py_None) : new_ndarray(object);
}

/* The call */

static PyObject *call_on_arrays(exchange *self, const vclpy_call *call) {
    enum { MOST_ARGUMENTS = 16 };
    PyObject *args[MOST_ARGUMENTS], *result = NULL;
    Py_ssize_t length = vclpy_call_length(call), made = 0;
    if (length > MOST_ARGUMENTS)
        Py_RETURN_NOTIMPLEMENTED;
    while (made < length && (args[made] = to_arrays(self, call->args[made], 0)))
        made++;
    if (made == length)
        result = PyObject_Vectorcall(call->callee, args, (size_t)call->count, call->keywords);
    while (made > 0)
        Py_DECREF(args[--made]);
    return result;
}

static bool is_for_numpy_to_judge(void) {
    PyObject *kinds[] = {PyExc_NotImplementedError, PyExc_TypeError,     PyExc_ValueError,
                         PyExc_IndexError,          PyExc_OverflowError, PyExc_ZeroDivisionError,
                         PyExc_AttributeError};
    for (size_t i = 0; !is_interrupted && i < sizeof kinds / sizeof kinds[0]; i++)
        if (PyErr_ExceptionMatches(kinds[i]))
            return true;
    return false;
}

/* An unpickled array has a dtype object of its own, so `asarray` may give a view where we would
 * give the array itself. */
static bool may_be_a_view(const exchange *self, PyObject *made) {
    for (int i = 0; i < self->count; i++)
        if (self->reach->written[i])
            return false;
    return self->count > 0 && made == self->arrays[0] &&
           PyArray_DESCR((PyArrayObject *)self->reach->arrays[0]) !=
               vclpy_descr(vclpy_array(made)->dtype);
}

/* Has the result and the writes computed now, so that a warning is raised at this statement. */
static bool compute_at_once(const exchange *self, PyObject *result) {
    for (int i = -1; i < self->count; i++) {
        PyObject *array = i < 0 ? result : self->reach->written[i] ? self->arrays[i] : NULL;
        const vcl_base *base = array && vclpy_is_array(array) ? vclpy_array(array)->base : NULL;
        if (base && !vclpy_check(vcl_evaluate_node(base->node)))
            return false;
    }
    return true;
}

static bool note_writes(exchange *self) {
    for (int i = 0; i < self->count; i++) {
        PyObject *given = self->reach->arrays[i];
        self->has_computed |= self->reach->written[i];
        if (self->reach->written[i] && !vclpy_is_deferred(given) &&
            !vclpy_loan_note_written((PyArrayObject *)given))
            return false;
    }
    return true;
}

static vclpy_outcome run(exchange *self, const vclpy_call *call, vcl_origin own, bool is_due,
                         PyObject **result) {
    if (!find_arrays(self))
        return PyErr_Occurred() ? VCLPY_COMPUTED : VCLPY_DECLINED;
    vcl_origin outer = origin;
    origin = own;
    is_interrupted = false;
    PyObject *made = call_on_arrays(self, call);
    origin = outer;
    if (made ? made == Py_NotImplemented : is_for_numpy_to_judge()) {
        Py_XDECREF(made);
        PyErr_Clear();
        return VCLPY_DECLINED;
    }
    if (may_be_a_view(self, made)) {
        Py_DECREF(made);
        return VCLPY_NOT_ALLOWED;
    }
    if (made && (!is_due || compute_at_once(self, made)))
        *result = to_ndarrays(self, made, 0);
    Py_XDECREF(made);
    if (self->is_too_large) {
        Py_CLEAR(*result);
        return VCLPY_NOT_ALLOWED;
    }
    if (*result && !note_writes(self))
        Py_CLEAR(*result);
    return self->has_computed ? VCLPY_COMPUTED : VCLPY_VIEWED;
}

vclpy_outcome vclpy_call_native(const vclpy_call *call, const vclpy_model *model,
                                const vclpy_reach *reach, PyObject **result) {
    static uint32_t last_operation;
    vclpy_policy policy;
    bool is_masked = vclpy_call_keyword(call, "where") != NULL, is_allowed;
    /* The engine computes what a mask leaves out, and only its ufuncs keep that from faulting. */
    bool warns = model->warns && (!is_masked || model->name);
    *result = NULL;
    if (!vclpy_unused_compute() || !vclpy_read_policy(&policy))
        return VCLPY_COMPUTED;
    if (!policy.allows_native || (policy.raises && !warns))
        return VCLPY_NOT_ALLOWED;
    if (!borrow_all(reach) || !ask_to_write(reach, model->writes_all && !is_masked, &is_allowed))
        return VCLPY_COMPUTED;
    if (!is_allowed)
        return VCLPY_NOT_ALLOWED;
    last_operation += last_operation == UINT32_MAX ? 2 : 1;
    vcl_origin own = {call->site->line, last_operation, warns ? policy.faults : 0, model->name};
    exchange self;
    self.reach = reach;
    self.count = 0;
    self.has_computed = self.is_too_large = false;
    vclpy_call native = *call;
    native.callee = model->substitute ? model->substitute : call->callee;
    vclpy_outcome outcome = run(&self, &native, own, policy.raises, result);
    while (self.count > 0)
        Py_DECREF(self.arrays[--self.count]);
    if (*result && !vclpy_loans_end_fragile())
        Py_CLEAR(*result);
    return outcome;
}
