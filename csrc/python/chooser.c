/* The plan of a pending array, the cost model's prices, and what tests need to steer the chooser.
 */
#include "python/core.h"

#include "choose/background.h"
#include "choose/machine.h"
#include "choose/set_up.h"
#include "engine/explain.h"
#include "python/arguments.h"
#include "python/lock.h"
#include "routines/devices.h"
#include "run/evict.h"

static PyObject *by_price(const double *values) {
    PyObject *dict = PyDict_New();
    for (int price = 0; dict && price < VCL_PRICE_COUNT; price++) {
        PyObject *value = PyFloat_FromDouble(values[price]);
        if (!value || PyDict_SetItemString(dict, vcl_price_names[price], value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

static const char *step_name(const vcl_step *step) {
    static const char *const names[] = {
        [VCL_STEP_LOAD] = "load",       [VCL_STEP_SCALAR] = "scalar",
        [VCL_STEP_INDEX] = "index",     [VCL_STEP_CAST] = "cast",
        [VCL_STEP_GATHER] = "gather",   [VCL_STEP_SEARCH] = "search",
        [VCL_STEP_PRODUCT] = "product", [VCL_STEP_STORE] = "store",
        [VCL_STEP_SCATTER] = "scatter", [VCL_STEP_SPARSE] = "sparse",
        [VCL_STEP_UNIFORM] = "uniform",
    };
    if (step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_SCAN)
        return vcl_reductions[step->op].name;
    return step->kind == VCL_STEP_APPLY ? vcl_ops[step->op].name : names[step->kind];
}

static PyObject *list_arguments(const vcl_step *step) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < vcl_step_arity(step); i++)
        vclpy_append(&list, PyLong_FromLong(step->args[i]));
    return list;
}

static PyObject *list_steps(const vcl_task *task) {
    PyObject *list = PyList_New(0);
    for (const vcl_step *step = task->steps; list && step < task->steps + task->step_count; step++)
        vclpy_append(&list, Py_BuildValue("sON", step_name(step), vclpy_descr(step->dtype),
                                          list_arguments(step)));
    return list;
}

/* What the steps' slots stand for: the scalars as bytes, and each access's buffer and origin. */
static PyObject *describe_slots(const vcl_explained *line) {
    const vcl_task *task = &line->task;
    PyObject *slots = PyList_New(0);
    for (int i = 0; slots && i < task->step_count; i++)
        vclpy_append(&slots, PyLong_FromLong(task->steps[i].slot));
    if (!slots)
        return NULL;
    PyObject *scalars = PyList_New(0), *accesses = scalars ? PyList_New(0) : NULL;
    for (int i = 0; scalars && accesses && i < task->access_count; i++) {
        int buffer = task->accesses[i].buffer;
        vclpy_append(&accesses,
                     Py_BuildValue("ii", buffer, buffer < 0 ? 0 : line->origins[buffer]));
    }
    for (int i = 0; scalars && accesses && i < task->scalar_count; i++)
        vclpy_append(&scalars, PyBytes_FromStringAndSize((const char *)&task->scalars[i],
                                                         sizeof(vcl_scalar)));
    return Py_BuildValue("NNN", slots, scalars, accesses);
}

static PyObject *list_estimates(const vcl_explained *line) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < line->device_count; i++) {
        const vcl_estimate *estimate = &line->estimates[i];
        vclpy_append(&list, Py_BuildValue("szddd", vcl_machine_device(i)->id,
                                          estimate->worker ? estimate->worker->name : NULL,
                                          estimate->run, estimate->transfers, estimate->set_up));
    }
    return list;
}

static PyObject *describe(const vcl_explained *line) {
    static const char *const reasons[] = {
        [VCL_REASON_FORCED] = "forced",       [VCL_REASON_UNSUPPORTED] = "unsupported",
        [VCL_REASON_SMALL] = "small",         [VCL_REASON_ONLY] = "only",
        [VCL_REASON_QUICKEST] = "quickest",   [VCL_REASON_TRIAL] = "trial",
        [VCL_REASON_NOT_READY] = "not ready",
    };
    const vcl_task *task = &line->task;
    PyObject *shape = vclpy_integer_tuple(task->shape, task->ndim, 1);
    PyObject *steps = shape ? list_steps(task) : NULL;
    PyObject *demand = steps ? by_price(line->demand.units) : NULL;
    PyObject *estimates = demand ? list_estimates(line) : NULL;
    PyObject *slots = estimates ? describe_slots(line) : NULL;
    return Py_BuildValue("{ss ss ss ss sz sN sN sN sN sN sz}", "kind", vcl_task_name(task),
                         "device", line->worker->device->id, "worker", line->worker->name, "reason",
                         reasons[line->reason], "wish", line->wish ? line->wish->id : NULL, "shape",
                         shape, "steps", steps, "demand", demand, "estimates", estimates, "slots",
                         slots, "source", line->source.data);
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *object) {
    if (!vclpy_is_array(object))
        return PyErr_Format(PyExc_TypeError, "explain() takes a pyvcl Array, not %s",
                            Py_TYPE(object)->tp_name);
    if (!vclpy_check(vcl_devices_start(false)))
        return NULL;
    const vcl_base *base = vclpy_array(object)->base;
    vcl_explained *tasks = NULL;
    bool is_explained = !base || vclpy_check(vcl_explain(base->node, &tasks));
    PyObject *list = is_explained ? PyList_New(0) : NULL;
    for (const vcl_explained *line = tasks; list && line; line = line->next)
        vclpy_append(&list, describe(line));
    vcl_explain_free(tasks);
    return list;
}

/* Takes an index, so that a device can be given prices before OpenCL has started. */
static bool check_index(int index) {
    vcl_machine_candidates();
    return (index >= 0 && index < VCL_MAX_DEVICES) ||
           vclpy_refuse(PyExc_ValueError, "no device has the index %d", index);
}

static bool parse_prices(PyObject *changes, vcl_prices *prices) {
    Py_ssize_t found = 0;
    for (int price = 0; price < VCL_PRICE_COUNT; price++) {
        PyObject *value = PyDict_GetItemString(changes, vcl_price_names[price]);
        double seconds = value ? PyFloat_AsDouble(value) : prices->seconds[price];
        if (!(seconds >= 0 && seconds < INFINITY))
            return !PyErr_Occurred() &&
                   vclpy_refuse(PyExc_ValueError, "the price '%s' must be finite and not negative",
                                vcl_price_names[price]);
        prices->seconds[price] = seconds;
        found += value != NULL;
    }
    return found == PyDict_GET_SIZE(changes) ||
           vclpy_refuse(PyExc_ValueError, "unknown price among %R", changes);
}

static PyObject *prices(PyObject *Py_UNUSED(module), PyObject *args) {
    int index, stores = 0;
    PyObject *changes = NULL;
    if (!PyArg_ParseTuple(args, "i|O!p", &index, &PyDict_Type, &changes, &stores) ||
        !check_index(index))
        return NULL;
    vcl_prices changed = *vcl_prices_of(index);
    if (changes && !parse_prices(changes, &changed))
        return NULL;
    if (stores && !vcl_machine_device(index))
        return PyErr_Format(PyExc_ValueError, "no device has the index %d", index);
    *vcl_prices_of(index) = changed;
    return !stores || vclpy_check(vcl_machine_store(index)) ? by_price(changed.seconds) : NULL;
}

static void finish_background(bool drops) {
    void *token = vcl_hooks.unlock();
    vcl_background_finish(drops);
    vcl_hooks.lock(token);
}

static PyObject *before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    bool is_copied = vclpy_hold_other_threads() && vclpy_check(vcl_evict_copy_back());
    finish_background(true);
    return is_copied ? Py_NewRef(Py_None) : NULL;
}

static PyObject *after_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    vclpy_release_other_threads();
    Py_RETURN_NONE;
}

void vclpy_close_chooser(void) {
    vcl_machine_close();
    finish_background(true);
}

static PyObject *await_background(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    finish_background(false);
    return Py_BuildValue("{sdsOsk}", "credit", vcl_set_up_total_credit(), "started",
                         vcl_registry_unstarted() ? Py_False : Py_True, "candidates",
                         (unsigned long)vcl_machine_candidates());
}

static PyObject *pretend_candidates(PyObject *Py_UNUSED(module), PyObject *args) {
    unsigned mask;
    if (!PyArg_ParseTuple(args, "I", &mask))
        return NULL;
    vcl_machine_pretend(mask);
    vcl_timings_clear();
    vcl_set_up_clear();
    Py_RETURN_NONE;
}

static PyObject *fake_clock(PyObject *Py_UNUSED(module), PyObject *args) {
    double step, skip = 0;
    if (!PyArg_ParseTuple(args, "d|d", &step, &skip))
        return NULL;
    vcl_timings_fake_clock(step, skip);
    Py_RETURN_NONE;
}

static PyObject *limit_memory(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *name;
    long long total, largest;
    vcl_device *device;
    if (!PyArg_ParseTuple(args, "OLL", &name, &total, &largest) ||
        !vclpy_parse_device(name, &device))
        return NULL;
    if (!device || largest < 1 || total < largest)
        return PyErr_Format(PyExc_ValueError, "expected a device, its bytes, and a buffer's");
    device->memory_bytes = total;
    device->largest_buffer_bytes = largest;
    Py_RETURN_NONE;
}

PyMethodDef vclpy_chooser_functions[] = {
    {"explain", explain, METH_O, NULL},
    {"prices", prices, METH_VARARGS, NULL},
    {"before_fork", before_fork, METH_NOARGS, NULL},
    {"after_fork", after_fork, METH_NOARGS, NULL},
    {"await_background", await_background, METH_NOARGS, NULL},
    {"pretend_candidates", pretend_candidates, METH_VARARGS, NULL},
    {"fake_clock", fake_clock, METH_VARARGS, NULL},
    {"limit_memory", limit_memory, METH_VARARGS, NULL},
    {0},
};
