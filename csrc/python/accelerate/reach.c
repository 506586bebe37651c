#include "python/accelerate/reach.h"

#include "python/accelerate/barrier.h"
#include "python/accelerate/bursts.h"
#include "python/accelerate/models.h"
#include "python/accelerate/report.h"

/* Looking at more objects than this costs as much as a barrier is likely to. */
enum { MOST_OBJECTS = 4096, DEEPEST = 8 };

/* Only a metaclass could give a type a hash that runs code. */
static bool is_among(PyObject *types, PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    return Py_IS_TYPE(type, &PyType_Type) && PySet_Contains(types, type) == 1;
}

bool vclpy_is_inert(PyObject *object) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || object == Py_None ||
        PyArray_DescrCheck(object) || is_among(vclpy_front.inert_types, object))
        return true;
    if (PySlice_Check(object)) {
        const PySliceObject *slice = (PySliceObject *)object;
        return !PySlice_Check(slice->start) && vclpy_is_inert(slice->start) &&
               !PySlice_Check(slice->stop) && vclpy_is_inert(slice->stop) &&
               !PySlice_Check(slice->step) && vclpy_is_inert(slice->step);
    }
    if (PyType_CheckExact(object)) /* As a dtype. */
        return PySet_Contains(vclpy_front.inert_types, object) == 1;
    return vclpy_is_modelled_ufunc(object);
}

bool vclpy_is_plain_container(PyObject *object) {
    return is_among(vclpy_front.container_types, object);
}

void vclpy_reach_begin(vclpy_reach *reach) {
    reach->is_foreign = false;
    reach->budget = MOST_OBJECTS;
    reach->count = 0;
}

static void add(vclpy_reach *reach, PyObject *object, vclpy_use use, int depth);

static void add_array(vclpy_reach *reach, PyObject *object, vclpy_use use) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (use == VCLPY_ITERATES && PyArray_NDIM(array) > 1 && !vclpy_is_deferred(object))
        return; /* Its rows are views. */
    if (reach->count == VCLPY_MOST_REACHED ||
        (use != VCLPY_ITERATES && PyDataType_REFCHK(PyArray_DESCR(array)))) {
        reach->is_foreign = true;
        return;
    }
    reach->arrays[reach->count] = Py_NewRef(object);
    reach->written[reach->count++] = use == VCLPY_WRITES;
}

/* zip, enumerate and the like say what they draw from when asked how they would be pickled. */
static void add_sources(vclpy_reach *reach, PyObject *adaptor, int depth) {
    PyObject *recipe = PyObject_CallMethodNoArgs(adaptor, VCLPY_NAME("__reduce__"));
    PyObject *sources = recipe ? PyTuple_GetItem(recipe, 1) : NULL;
    for (Py_ssize_t i = 0; sources && i < PyTuple_GET_SIZE(sources); i++)
        add(reach, PyTuple_GET_ITEM(sources, i), VCLPY_ITERATES, depth);
    if (!sources) {
        PyErr_Clear();
        reach->is_foreign = true;
    }
    Py_XDECREF(recipe);
}

static void add_items(vclpy_reach *reach, PyObject *object, vclpy_use use, int depth) {
    PyObject *key, *value;
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object)) {
        for (Py_ssize_t i = 0; i < Py_SIZE(object) && !reach->is_foreign; i++)
            add(reach, PySequence_Fast_GET_ITEM(object, i), use, depth);
    } else if (PyDict_CheckExact(object)) {
        for (Py_ssize_t at = 0; !reach->is_foreign && PyDict_Next(object, &at, &key, &value);) {
            add(reach, key, use, depth);
            add(reach, value, use, depth);
        }
    } else {
        reach->is_foreign = true;
    }
}

static void add(vclpy_reach *reach, PyObject *object, vclpy_use use, int depth) {
    if (use == VCLPY_KEEPS)
        return;
    if (reach->budget-- <= 0 || depth == DEEPEST)
        reach->is_foreign = true;
    else if (vclpy_is_any_ndarray(object))
        add_array(reach, object, use);
    else if (vclpy_is_inert(object))
        return;
    else if (use != VCLPY_ITERATES)
        add_items(reach, object, use, depth + 1);
    else if (is_among(vclpy_front.adaptor_types, object))
        add_sources(reach, object, depth + 1);
    else /* A named tuple is iterated as any tuple is. */
        reach->is_foreign |=
            !vclpy_is_plain_container(object) &&
            !(Py_TYPE(object)->tp_iter == PyTuple_Type.tp_iter &&
              Py_TYPE(object)->tp_as_sequence->sq_length == PyTuple_Type.tp_as_sequence->sq_length);
}

void vclpy_reach_add(vclpy_reach *reach, PyObject *object, vclpy_use use) {
    add(reach, object, use, 0);
}

static bool allows_overwriting(PyObject *keyword) {
    return PyUnicode_CompareWithASCIIString(keyword, "overwrite_x") == 0 ||
           PyUnicode_CompareWithASCIIString(keyword, "overwrite_input") == 0;
}

/* Keywords are used as the first argument is, but NumPy writes to `out`. */
void vclpy_reach_add_call(vclpy_reach *reach, const vclpy_call *call, const char *uses) {
    vclpy_use of_keywords = uses[0] == VCLPY_ITERATES ? VCLPY_READS : uses[0];
    for (Py_ssize_t i = 0; i < call->count; i++, uses += uses[1] != '\0') {
        if (*uses == VCLPY_OVERWRITES)
            reach->is_foreign |= call->args[i] != Py_False;
        else
            add(reach, call->args[i], *uses, 0);
    }
    for (Py_ssize_t i = call->count; i < vclpy_call_length(call); i++) {
        PyObject *name = PyTuple_GET_ITEM(call->keywords, i - call->count);
        bool is_out = PyUnicode_CompareWithASCIIString(name, "out") == 0;
        reach->is_foreign |= call->args[i] != Py_False && allows_overwriting(name);
        add(reach, call->args[i], is_out && of_keywords != VCLPY_KEEPS ? VCLPY_WRITES : of_keywords,
            0);
    }
}

bool vclpy_reach_finish(const vclpy_reach *reach) {
    double start = reach->count > 0 ? vclpy_burst_start_clock() : -1;
    bool finished = true;
    for (int i = 0; finished && i < reach->count; i++)
        finished = vclpy_settle(reach->arrays[i], true) &&
                   vclpy_loans_release((PyArrayObject *)reach->arrays[i], reach->written[i]);
    vclpy_burst_stop_clock(start);
    return finished;
}

void vclpy_reach_end(vclpy_reach *reach) {
    while (reach->count > 0)
        Py_DECREF(reach->arrays[--reach->count]);
}

static bool finish_and_report(vclpy_reach *reach, PyObject *cause) {
    vclpy_report report = reach->count ? vclpy_report_begin() : (vclpy_report){0};
    bool finished = vclpy_reach_finish(reach);
    vclpy_reach_end(reach);
    vclpy_report_start_clock(&report);
    return finished && vclpy_report_barrier(&report, cause);
}

bool vclpy_expose(PyObject *object, vclpy_use use) {
    if (!vclpy_has_work())
        return true;
    vclpy_reach reach;
    vclpy_reach_begin(&reach);
    add(&reach, object, use, 0);
    PyObject *cause = Py_NewRef(vclpy_is_deferred(object) ? &PyArray_Type : Py_TYPE(object));
    bool exposed = reach.is_foreign ? vclpy_barrier(VCLPY_KEEP_LOCALS, cause)
                                    : finish_and_report(&reach, cause);
    Py_DECREF(cause);
    vclpy_reach_end(&reach);
    return exposed;
}

PyObject *vclpy_call_exposed(const vclpy_call *call, const char *uses) {
    if (!vclpy_has_work())
        return vclpy_call_directly(call);
    vclpy_reach reach;
    vclpy_reach_begin(&reach);
    vclpy_reach_add_call(&reach, call, uses);
    if (!reach.is_foreign)
        return finish_and_report(&reach, call->callee) ? vclpy_call_directly(call) : NULL;
    vclpy_reach_end(&reach);
    return vclpy_call_foreign(call, VCLPY_KEEP_LOCALS);
}
