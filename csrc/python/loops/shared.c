#include "python/loops/shared.h"

#include <math.h>

#include "base/clock.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "device/hooks.h"
#include "python/loops/call.h"
#include "python/operands.h"

enum { PIECES_PER_THREAD = 8, MOST_PIECES = 256, MOST_SAVED_BYTES = 32 << 20 };
/* Work that pays for waking threads; and the most that may have to be done again. */
static const double LEAST_SECONDS = 200e-6, MOST_SECONDS = 0.1;
static const double SPINNING_SECONDS = 1e-3;
/* Saving a byte, which may take a quarter of the time of computing it. */
static const double SECONDS_PER_BYTE = 4 / 10e9;

static int64_t runs;

int64_t vclpy_shared_count_runs(void) {
    return runs;
}

static int count_threads(void) {
    vcl_settings settings;
    bool is_set = vcl_hooks.settings(&settings) == VCL_OK && settings.target.threads;
    return is_set ? settings.target.threads : vcl_threads_limit();
}

static PyArrayObject *array_at(const vclpy_bound *bound, int input) {
    return (PyArrayObject *)PyList_GET_ITEM(bound->objects, input);
}

/* The items are the first input: a range. */
static int64_t index_at(const vclpy_bound *bound, int64_t position) {
    return bound->words[0].integer + position * bound->words[2].integer;
}

static bool is_apart(const vclpy_bound *bound, int written) {
    vclpy_extent own = vclpy_span_of(array_at(bound, written));
    for (int i = 0; i < bound->version->input_count; i++) {
        if (i == written || bound->version->inputs[i].form != VCLPY_ARRAY)
            continue;
        vclpy_extent other = vclpy_span_of(array_at(bound, i));
        if (other.low < own.high && own.low < other.high)
            return false;
    }
    return PyArray_ISONESEGMENT(array_at(bound, written));
}

int64_t vclpy_shared_count(const vclpy_bound *bound, int64_t first, int64_t end) {
    const vclpy_version *version = bound->version;
    if (!version->is_independent || version->pace * (double)(end - first) < LEAST_SECONDS ||
        count_threads() < 2 || vcl_min(index_at(bound, first), index_at(bound, end - 1)) < 0)
        return 0;
    double bytes = 1;
    for (int i = 0; i < version->input_count; i++) {
        int axis = version->inputs[i].axis;
        if (axis >= 0 && !is_apart(bound, i))
            return 0;
        if (axis >= 0)
            bytes += (double)PyArray_NBYTES(array_at(bound, i)) /
                     fmax((double)PyArray_DIM(array_at(bound, i), axis), 1);
    }
    double most =
        fmin(fmax(MOST_SECONDS / version->pace, 1) * count_threads(), MOST_SAVED_BYTES / bytes);
    int64_t count = (int64_t)fmin((double)(end - first), most);
    return count > 1 && version->pace > bytes * SECONDS_PER_BYTE ? count : 0;
}

static PyObject *slice_of(const vclpy_bound *bound, int input, int64_t first, int64_t end) {
    int64_t low = vcl_min(index_at(bound, first), index_at(bound, end - 1));
    int64_t high = vcl_max(index_at(bound, first), index_at(bound, end - 1));
    PyObject *key = PyObject_CallFunction((PyObject *)&PySlice_Type, "LLL", (long long)low,
                                          (long long)vcl_min(high, INT64_MAX - 1) + 1,
                                          (long long)vcl_abs(bound->words[2].integer));
    PyObject *turned =
        key ? PyArray_SwapAxes(array_at(bound, input), 0, bound->version->inputs[input].axis)
            : NULL;
    PyObject *slice = turned ? PyObject_GetItem(turned, key) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(turned);
    return slice;
}

/* A list of each written slice and its copy. */
static PyObject *save(const vclpy_bound *bound, int64_t first, int64_t end) {
    PyObject *saved = PyList_New(0);
    for (int i = 0; saved && i < bound->version->input_count; i++) {
        if (bound->version->inputs[i].axis < 0)
            continue;
        PyObject *slice = slice_of(bound, i, first, end);
        PyObject *copy = slice ? PyArray_NewCopy((PyArrayObject *)slice, NPY_KEEPORDER) : NULL;
        if (!copy || PyList_Append(saved, slice) < 0 || PyList_Append(saved, copy) < 0)
            Py_CLEAR(saved);
        Py_XDECREF(slice);
        Py_XDECREF(copy);
    }
    return saved;
}

static void restore(PyObject *saved) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(saved); i += 2)
        PyArray_CopyInto((PyArrayObject *)PyList_GET_ITEM(saved, i),
                         (PyArrayObject *)PyList_GET_ITEM(saved, i + 1));
    PyErr_Restore(type, value, traceback);
}

typedef struct {
    vclpy_loop_call *calls[MOST_PIECES];
    int count;
    atomic_int begun, ended;
} round_of_work;

/* Only the caller can handle signals, so it goes on doing that until the others have ended. */
static void run_piece(void *context, int64_t piece, int thread) {
    round_of_work *work = context;
    vclpy_loop_call *call = work->calls[piece];
    work->begun++;
    if (!call->watch->is_over)
        vclpy_loop_call_run(call, thread == 0);
    work->ended++;
    double start = vcl_clock_seconds();
    while (thread == 0 && work->begun == work->count && work->ended < work->count) {
        call->run.poll(&call->run);
        if (vcl_clock_seconds() > start + SPINNING_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
}

bool vclpy_shared_run(const vclpy_bound *bound, int64_t first, int64_t end, PyObject *values,
                      bool *is_done) {
    round_of_work work = {0};
    vclpy_loop_call **calls = work.calls;
    vclpy_watch watch = {0};
    int threads = count_threads(), made = 0;
    int64_t length = end - first;
    int pieces = (int)vcl_min(vcl_min((int64_t)threads * PIECES_PER_THREAD, MOST_PIECES), length);
    PyObject *saved = save(bound, first, end);
    while (saved && made < pieces &&
           (calls[made] = vclpy_loop_call_new(bound, &watch, first + length * made / pieces,
                                              first + length * (made + 1) / pieces)))
        made++;
    if (made == pieces) {
        runs++;
        watch.saved = PyEval_SaveThread();
        work.count = pieces;
        vcl_threads_run(run_piece, &work, pieces, threads, false);
        vclpy_watch_end(&watch);
        if (watch.is_over)
            restore(saved);
    }
    *is_done = made == pieces && !watch.is_over;
    for (int i = 0; i < made; i++) {
        if (*is_done && !PyErr_Occurred())
            vclpy_box(bound, calls[i]->run.outputs, false, values);
        vclpy_loop_call_free(calls[i]);
    }
    Py_XDECREF(saved);
    return !PyErr_Occurred();
}
