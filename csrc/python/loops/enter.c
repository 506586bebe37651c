#include "python/loops/enter.h"

#include "base/clock.h"
#include "base/numeric.h"
#include "python/accelerate/barrier.h"
#include "python/loops/call.h"
#include "python/loops/shared.h"

static _Thread_local bool has_resumed_in_vain;

void vclpy_enter_mend_traceback(void) {
    PyObject *exception = has_resumed_in_vain ? PyErr_GetHandledException() : NULL;
    PyObject *first = exception ? PyException_GetTraceback(exception) : NULL;
    has_resumed_in_vain = false;
    if (first && ((PyTracebackObject *)first)->tb_next)
        PyException_SetTraceback(exception, (PyObject *)((PyTracebackObject *)first)->tb_next);
    Py_XDECREF(first);
    Py_XDECREF(exception);
}

/* The function that finishes the iteration is called from here, so that no frame of ours comes
 * between. It leaves the frame's variables in `values`, and gives a status and a result. */
static vcl_loop_status resume(const vclpy_bound *bound, int check, PyObject *values,
                              PyObject **result) {
    PyObject *variables = vclpy_barrier(VCLPY_FINISH_ALL, VCLPY_NAME("a compiled loop"))
                              ? vclpy_frame_variables()
                              : NULL;
    PyObject *rest = variables ? VCLPY_ASK(resume_loop, "(OiOONO)", bound->version->program, check,
                                           values, bound->objects, variables, PyEval_GetGlobals())
                               : NULL;
    PyObject *answer = rest && rest != Py_None ? PyObject_CallNoArgs(rest) : NULL;
    int status = rest == Py_None ? VCL_LOOP_STOPPED : VCL_LOOP_RAISED;
    has_resumed_in_vain = rest && rest != Py_None && !answer;
    if (answer && PyArg_ParseTuple(answer, "iO", &status, result))
        *result = status == VCL_LOOP_RETURNED ? Py_NewRef(*result) : NULL;
    Py_XDECREF(rest);
    Py_XDECREF(answer);
    return status;
}

static void finish_iteration(vclpy_version *version, const vclpy_loop_call *call,
                             bool repeats_warnings, PyObject *values, vclpy_passage *passage) {
    double start = vcl_clock_seconds();
    passage->status = vclpy_assign(version, values)
                          ? resume(call->bound, call->run.check, values, &passage->result)
                          : VCL_LOOP_RAISED;
    if (call->run.fault && !repeats_warnings)
        version->quiet[call->run.check] |= call->run.fault;
    else if (passage->status == VCL_LOOP_GOES_ON || passage->status == VCL_LOOP_STOPPED)
        passage->check = call->run.check;
    passage->resumed_seconds = vcl_clock_seconds() - start;
}

static bool box_in_any_case(const vclpy_loop_call *call, PyObject *values) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool is_boxed =
        vclpy_box(call->bound, call->run.outputs, call->status == VCL_LOOP_STOPPED, values);
    if (type)
        PyErr_Restore(type, value, traceback);
    return is_boxed;
}

static void run_alone(vclpy_version *version, const vclpy_bound *bound, bool repeats_warnings,
                      int64_t end, PyObject *values, vclpy_passage *passage) {
    vclpy_draws draws;
    vclpy_watch watch = {.may_pause = true, .draws = &draws};
    vclpy_loop_call *call = vclpy_draws_open(&draws, bound)
                                ? vclpy_loop_call_new(bound, &watch, passage->position, end)
                                : NULL;
    passage->status = VCL_LOOP_RAISED;
    if (!call) {
        vclpy_draws_close(&draws);
        return;
    }
    double start = vcl_clock_seconds();
    vclpy_loop_call_run(call, true);
    if (call->status != VCL_LOOP_STOPPED && call->run.position > passage->position)
        version->pace =
            (vcl_clock_seconds() - start) / (double)(call->run.position - passage->position);
    vclpy_watch_end(&watch);
    vclpy_draws_close(&draws);
    passage->position = call->run.position;
    if (!vclpy_appended_end(&watch.appended, bound))
        call->status = VCL_LOOP_RAISED;
    if (box_in_any_case(call, values))
        passage->status = call->status;
    if (passage->status == VCL_LOOP_STOPPED)
        finish_iteration(version, call, repeats_warnings, values, passage);
    vclpy_loop_call_free(call);
}

/* A few iterations are run alone first, to find how long one takes. Any that are left are for the
 * next entry. */
static void run_shared(vclpy_version *version, const vclpy_bound *bound, bool repeats_warnings,
                       PyObject *values, vclpy_passage *passage) {
    enum { SHARE_ALONE = 64 };
    int64_t first = passage->position + (passage->end - passage->position) / SHARE_ALONE + 1;
    run_alone(version, bound, repeats_warnings, vcl_min(first, passage->end), values, passage);
    if (passage->status != VCL_LOOP_ENDED || first >= passage->end)
        return;
    int64_t count = vclpy_shared_count(bound, first, passage->end);
    bool is_done = false;
    if (count > 0 && !vclpy_shared_run(bound, first, first + count, values, &is_done))
        passage->status = VCL_LOOP_RAISED;
    else if (is_done)
        passage->position = first + count;
    else
        run_alone(version, bound, repeats_warnings, passage->end, values, passage);
}

void vclpy_enter(vclpy_version *version, const vclpy_bound *bound, bool repeats_warnings,
                 vclpy_passage *passage) {
    double start = vcl_clock_seconds();
    PyObject *values = PyDict_New();
    passage->status = VCL_LOOP_RAISED;
    if (!values)
        return;
    if (version->is_independent &&
        (version->pace == 0 || vclpy_shared_count(bound, passage->position, passage->end)))
        run_shared(version, bound, repeats_warnings, values, passage);
    else
        run_alone(version, bound, repeats_warnings, passage->end, values, passage);
    if (!vclpy_assign(version, values))
        passage->status = VCL_LOOP_RAISED;
    else if (passage->status == VCL_LOOP_ENDED && passage->position < passage->end &&
             version->is_independent)
        passage->status = VCL_LOOP_GOES_ON;
    Py_DECREF(values);
    passage->compiled_seconds = vcl_clock_seconds() - start - passage->resumed_seconds;
}
