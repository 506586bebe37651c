#include "python/accelerate/report.h"

#include "base/clock.h"
#include "python/settings.h"

static const double LEAST_SECONDS = 1e-4;

static _Thread_local int64_t finished_bytes, stops;

void vclpy_report_bytes(int64_t bytes) {
    finished_bytes += bytes;
    stops++;
}

vclpy_report vclpy_report_begin(void) {
    if (!vclpy_is_profiling())
        return (vclpy_report){0};
    return (vclpy_report){true, finished_bytes, stops, 0, 0};
}

void vclpy_report_start_clock(vclpy_report *report) {
    if (report->is_wanted)
        *report = (vclpy_report){true, finished_bytes - report->bytes, stops - report->stops,
                                 vcl_clock_seconds(), vclpy_reported_seconds};
}

/* What the other code called back is in the profile already. */
static double own_seconds(const vclpy_report *report) {
    return vcl_clock_seconds() - report->start - (vclpy_reported_seconds - report->reported);
}

static bool send(const vclpy_report *report, PyObject *cause, PyObject *first, int64_t bytes) {
    double seconds = own_seconds(report);
    vclpy_reported_seconds += seconds;
    PyObject *none = PyObject_CallFunction(vclpy_front.report, "OOdLd", cause, first, seconds,
                                           (long long)bytes, report->start);
    Py_XDECREF(none);
    return none != NULL;
}

bool vclpy_report_barrier(const vclpy_report *report, PyObject *cause) {
    return !report->is_wanted || (report->stops == 0 && own_seconds(report) < LEAST_SECONDS) ||
           send(report, cause, Py_None, report->bytes);
}

bool vclpy_report_numpy(const vclpy_report *report, const vclpy_call *call, int64_t bytes) {
    return !report->is_wanted ||
           send(report, call->callee, call->count ? call->args[0] : Py_Ellipsis, bytes);
}
