#include "python/accelerate/pace.h"

#include "base/numeric.h"
#include "python/accelerate/deferred.h"

enum {
    /* Visits in a row without large work, after which code is taken to have none. */
    QUIET_VISITS = 32,
    /* A loop that was quiet may have other arrays when it is next entered. */
    VISITS_ON_ENTRY = 2,
    /* A quiet function is tried again after a quarter as many calls, within these bounds. */
    LEAST_INTERVAL = 32,
    MOST_INTERVAL = 1024,
    /* Going back is a barrier, which ends fusion and empties the device. So large work earns some
     * hooks for the quiet code near it: at 40 ns each, a fraction of NumPy's time for that work. */
    HOOKS_PER_OPERATION = 32,
    ELEMENTS_PER_HOOK = 256,
    OPERATIONS_SAVED_UP = 32,
    HOOKS_PER_TASK = 50,
};

static int64_t last_work;
static _Thread_local int64_t own_work, own_loops, credit;

static _Thread_local uint64_t own_elements;

void vclpy_pace_note_work(int64_t elements) {
    int64_t earned = HOOKS_PER_OPERATION + elements / ELEMENTS_PER_HOOK;
    own_work = ++last_work;
    own_elements += (uint64_t)elements;
    if (credit < OPERATIONS_SAVED_UP * earned)
        credit = vcl_max(credit, 0) + earned;
}

void vclpy_pace_note_small_task(void) {
    credit -= HOOKS_PER_TASK;
}

void vclpy_pace_note_hook(void) {
    credit--;
}

void vclpy_pace_note_loop(void) {
    own_loops++;
}

uint64_t vclpy_pace_elements(void) {
    return own_elements;
}

int64_t vclpy_pace_loops(void) {
    return own_loops;
}

void vclpy_pace_heed_loops(vclpy_pace *pace) {
    if (pace->seen_loops != own_loops)
        pace->quiet_visits = 0;
}

void vclpy_pace_ignore_loops(vclpy_pace *pace) {
    pace->seen_loops = own_loops;
}

void vclpy_pace_end(void) {
    credit = 0;
}

void vclpy_pace_enter_loop(vclpy_pace *pace) {
    pace->quiet_visits = vcl_min(pace->quiet_visits, QUIET_VISITS - VISITS_ON_ENTRY);
    pace->seen_loops = own_loops;
}

bool vclpy_pace_keeps_loop(vclpy_pace *pace) {
    if (own_work > pace->seen_work)
        *pace = (vclpy_pace){.seen_work = own_work, .seen_loops = own_loops};
    return pace->quiet_visits++ < QUIET_VISITS || credit-- > 0;
}

/* How much work an argument might stand for: an array's size, a length, or a count. */
static int64_t magnitude_of(PyObject *object) {
    if (PyArray_Check(object) || vclpy_is_deferred(object))
        return PyArray_SIZE((PyArrayObject *)object);
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
        return Py_SIZE(object);
    int overflow;
    return PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
}

bool vclpy_pace_keeps_function(vclpy_pace *pace, const vclpy_call *call) {
    bool keeps = vclpy_pace_keeps_loop(pace);
    int64_t magnitude = 0;
    for (Py_ssize_t i = vclpy_call_length(call) - 1; i >= 0; i--)
        magnitude = vcl_max(magnitude, magnitude_of(call->args[i]));
    keeps |= magnitude - pace->magnitude > pace->magnitude / 2 ||
             pace->quiet_visits >= pace->next_sample;
    if (keeps) {
        int64_t interval = vcl_min(vcl_max(pace->quiet_visits / 4, LEAST_INTERVAL), MOST_INTERVAL);
        pace->next_sample = pace->quiet_visits + interval;
        pace->magnitude = vcl_max(pace->magnitude, magnitude);
    }
    return keeps;
}
