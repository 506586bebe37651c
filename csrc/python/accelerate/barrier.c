#include "python/accelerate/barrier.h"

#include "base/alloc.h"
#include "device/pool.h"
#include "engine/evaluate.h"
#include "engine/hazards.h"
#include "python/accelerate/bursts.h"
#include "python/accelerate/functions.h"
#include "python/accelerate/report.h"
#include "run/run.h"

static void count_reference(PyObject *object) {
    if (vclpy_is_deferred(object))
        vclpy_deferral_of(object)->local_references++;
}

/* A view refers to its owner. */
static bool is_local(const vclpy_deferral *owner) {
    Py_ssize_t views = 0;
    for (const vclpy_deferral *view = owner->views; view; view = view->next, views++)
        if (Py_REFCNT(view->self) != view->local_references)
            return false;
    return Py_REFCNT(owner->self) == owner->local_references + views;
}

static void count_local_references(void) {
    for (vclpy_deferral *owner = vclpy_deferrals; owner; owner = owner->next) {
        owner->local_references = owner->stack_references;
        for (vclpy_deferral *view = owner->views; view; view = view->next)
            view->local_references = view->stack_references;
    }
    vclpy_visit_locals(count_reference);
}

/* The owners that a barrier has to settle. No collection may free one while the list is walked. */
static PyObject *list_due(vclpy_barrier_kind kind) {
    bool collects = PyGC_Disable();
    PyObject *due = PyList_New(0);
    if (kind == VCLPY_KEEP_LOCALS && vclpy_deferrals)
        count_local_references();
    for (vclpy_deferral *owner = vclpy_deferrals; due && owner; owner = owner->next)
        if (vclpy_deferral_is_ours(owner) && !(kind == VCLPY_KEEP_LOCALS && is_local(owner)) &&
            PyList_Append(due, owner->self) < 0)
            Py_CLEAR(due);
    if (collects)
        PyGC_Enable();
    return due;
}

/* Together, so that they can share passes. Sets the places that hold them in `places`. */
static bool evaluate(PyObject *due, bool goes_to_host, uint32_t *places) {
    Py_ssize_t room = PyList_GET_SIZE(due) + VCLPY_MOST_LOANS;
    vcl_node **nodes = vcl_alloc((size_t)room * sizeof(vcl_node *));
    if (!nodes)
        return vclpy_check(VCL_MEMORY_ERROR);
    int loans = vclpy_loans_list(nodes), count = loans;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(due); i++)
        nodes[count++] = vclpy_deferred_contents(PyList_GET_ITEM(due, i))->base->node;
    for (int i = 0; i < count; i++) {
        vcl_node_retain(nodes[i]);
        if (goes_to_host && i >= loans)
            vcl_evaluate_if_zeros(nodes[i]);
    }
    vcl_status status = vcl_evaluate(nodes, count);
    for (int i = 0; i < count; i++) {
        *places |= nodes[i]->storage ? nodes[i]->storage->valid : 0;
        vcl_node_release(nodes[i]);
    }
    free((void *)nodes);
    return vclpy_check(status);
}

bool vclpy_make_way(void) {
    if (vcl_recipe_count > 0) {
        vclpy_loans_sweep();
        if (!vclpy_check(vcl_evaluate_excess(true)))
            return false;
    }
    vcl_pool_make_way();
    return true;
}

static bool finish(vclpy_barrier_kind kind) {
    double start = vclpy_burst_start_clock();
    vclpy_loans_sweep();
    uint32_t places = 0;
    PyObject *due = vclpy_unused_compute() ? list_due(kind) : NULL;
    bool done = due && evaluate(due, true, &places);
    for (Py_ssize_t i = 0; done && i < PyList_GET_SIZE(due); i++)
        done = vclpy_settle(PyList_GET_ITEM(due, i), false);
    Py_XDECREF(due);
    done = done && vclpy_loans_end(false) && vclpy_make_way();
    vclpy_burst_stop_clock(start);
    return done;
}

bool vclpy_barrier(vclpy_barrier_kind kind, PyObject *cause) {
    if (!vclpy_has_work())
        return true;
    vclpy_report report = vclpy_report_begin();
    if (!finish(kind))
        return false;
    vclpy_report_start_clock(&report);
    return vclpy_report_barrier(&report, cause);
}

PyObject *vclpy_call_foreign(const vclpy_call *call, vclpy_barrier_kind kind) {
    vclpy_report report = vclpy_report_begin();
    if (vclpy_has_work()) {
        /* Otherwise these could seem to be local. */
        for (Py_ssize_t i = 0; i < vclpy_call_length(call); i++)
            Py_INCREF(call->args[i]);
        bool finished = finish(kind);
        for (Py_ssize_t i = 0; i < vclpy_call_length(call); i++)
            Py_DECREF(call->args[i]);
        if (!finished)
            return NULL;
    }
    vclpy_report_start_clock(&report);
    PyObject *result = vclpy_call_directly(call);
    if (result && !vclpy_report_barrier(&report, call->callee))
        Py_CLEAR(result);
    return result;
}

static bool is_endless(PyObject *owner) {
    vcl_node_list one = {1, {vclpy_deferred_contents(owner)->base->node}};
    return vcl_nodes_are_long(&one, 0);
}

/* A second Ctrl-C abandons the rest. */
void vclpy_finish_after_exception(vclpy_barrier_kind kind) {
    vclpy_unused_forget();
    while (!vclpy_loans_end(true)) {
        if (PyErr_ExceptionMatches(PyExc_Exception))
            PyErr_WriteUnraisable(NULL);
        PyErr_Clear();
    }
    bool goes_on = true;
    PyObject *due = list_due(kind);
    for (Py_ssize_t i = 0; due && i < PyList_GET_SIZE(due); i++) {
        PyObject *owner = PyList_GET_ITEM(due, i);
        if (goes_on && vclpy_is_deferred(owner) && !is_endless(owner) &&
            !vclpy_settle(owner, false)) {
            goes_on = PyErr_ExceptionMatches(PyExc_Exception);
            PyErr_Clear();
        }
        if (vclpy_is_deferred(owner))
            vclpy_deferred_abandon(owner);
    }
    Py_XDECREF(due);
    PyErr_Clear();
}

PyObject *vclpy_leave(PyObject *result, vclpy_barrier_kind kind) {
    if (!vclpy_has_work() || (result && finish(kind)))
        return result;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(result);
    vclpy_finish_after_exception(kind);
    PyErr_Restore(type, value, traceback);
    return NULL;
}

bool vclpy_compute_all(void) {
    if (!vclpy_has_work())
        return true;
    vclpy_loans_sweep();
    uint32_t places = 0;
    PyObject *due = vclpy_unused_compute() ? list_due(VCLPY_FINISH_ALL) : NULL;
    double start = vclpy_burst_start_clock();
    bool done = due && evaluate(due, false, &places) && vclpy_check(vcl_run_finish(places));
    vclpy_burst_stop_clock(start);
    Py_XDECREF(due);
    return done;
}
