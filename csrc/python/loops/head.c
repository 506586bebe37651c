#include "python/loops/head.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/compiler.h"
#include "device/hooks.h"
#include "python/accelerate/barrier.h"
#include "python/accelerate/pace.h"
#include "python/accelerate/policy.h"
#include "python/loops/appended.h"
#include "python/loops/draws.h"
#include "python/loops/enter.h"
#include "python/settings.h"

/* Translating takes a few milliseconds, so a loop is hot once it has taken, or will take, this. */
static const double HOT_SECONDS = 25e-3, LEAST_SPENT_SECONDS = 1e-3;
static const double ASKING_SECONDS = 2e-3;
/* Entering costs about this. A run that is some times as long keeps the code around it hooked. */
static const double ENTRY_SECONDS = 3e-6, LONG_SECONDS = 10e-6;
/* A check reads the clock, so quick iterations have fewer. */
static const double CHECKING_SECONDS = 50e-6;
static const double SHORT_SECONDS = 200e-6;
/* Long enough for the engine to have planned its tasks. */
static const double TIMING_SECONDS = 5e-3;
enum { FEW_ELEMENTS = 1 << 19, LONGEST_STRIDE = 64, FEW_STOPS = 8 };

static bool is_eager; /* For tests: every loop is hot, and is waited for. */

vclpy_head *vclpy_head_new(PyObject *statement, bool tells_ending) {
    vclpy_head *head = vcl_alloc(sizeof *head);
    if (!head)
        return (vclpy_head *)PyErr_NoMemory();
    *head = (vclpy_head){Py_NewRef(statement), .tells_ending = tells_ending, .stride = 1};
    return head;
}

void vclpy_head_free(vclpy_head *head) {
    if (!head)
        return;
    for (int i = 0; i < head->version_count; i++)
        vclpy_version_free(head->versions[i]);
    vclpy_version_free(head->unbuilt);
    Py_DECREF(head->statement);
    Py_XDECREF(head->reason);
    free(head);
}

bool vclpy_head_is_watched(const vclpy_head *head) {
    return !head->reason || vclpy_is_profiling();
}

/* How the loop ended. A finaliser may run another before the code after this one has asked. */

enum { MOST_ENDINGS = 8 };
static _Thread_local struct {
    int count;
    struct {
        const vclpy_head *head;
        vcl_loop_status status;
        PyObject *result;
    } all[MOST_ENDINGS];
} endings;

static void note_ending(const vclpy_head *head, const vclpy_passage *passage) {
    if (!head->tells_ending || passage->status == VCL_LOOP_ENDED)
        return;
    endings.count -= endings.count == MOST_ENDINGS;
    endings.all[endings.count++] =
        (__typeof__(*endings.all)){head, passage->status, passage->result};
}

bool vclpy_head_take_ending(const vclpy_head *head, vcl_loop_status status) {
    bool has_ended = endings.count > 0 && endings.all[endings.count - 1].head == head &&
                     endings.all[endings.count - 1].status == status;
    endings.count -= has_ended && status != VCL_LOOP_RETURNED;
    return has_ended;
}

PyObject *vclpy_head_take_result(void) {
    return endings.count > 0 ? endings.all[--endings.count].result : Py_NewRef(Py_None);
}

/* Timing */

static void stamp(vclpy_head *head, double now) {
    head->stamp = now;
    head->stamped = head->countdown;
    head->seen_elements = vclpy_pace_elements();
}

void vclpy_head_begin(vclpy_head *head) {
    if (!vclpy_head_is_watched(head))
        return;
    if (head->version_count > 0 || is_eager || head->countdown < 1)
        head->countdown = head->stride = 1;
    stamp(head, head->entered_at = vcl_clock_seconds());
    head->stamped--; /* No iteration comes before the first head. */
}

static bool names_a_device(void) {
    vcl_settings settings;
    if (vcl_hooks.settings(&settings) == VCL_OK)
        return settings.target.device || settings.target.worker;
    PyErr_Clear();
    return true;
}

/* In so short an iteration, recording and starting the engine's tasks costs as much as they do. */
static bool is_short(const vclpy_head *head, double now, uint64_t elements) {
    return !is_eager && now - head->stamp < SHORT_SECONDS * head->stamped &&
           elements / FEW_ELEMENTS < (uint64_t)head->stamped && !names_a_device();
}

/* False if the engine has had much work meanwhile: the loop is then not for compiling. */
static bool measure(vclpy_head *head, double now) {
    uint64_t elements = vclpy_pace_elements() - head->seen_elements;
    bool suits = elements == 0 || is_short(head, now, elements);
    head->uses_engine |= suits && elements > 0;
    if (!suits) {
        head->spent = head->pace = 0;
    } else if (head->stamped > 0) {
        head->pace = (now - head->stamp) / head->stamped;
        head->spent += head->pace * head->stride;
    }
    bool is_quick = head->stamped > 0 && head->pace * head->stride < CHECKING_SECONDS;
    head->countdown = head->stride = is_quick ? (int)fmin(2 * head->stride, LONGEST_STRIDE) : 1;
    stamp(head, now);
    return suits;
}

/* It keeps any exception that is being raised. */
static bool report(PyObject *reason, double seconds) {
    if (!vclpy_is_profiling())
        return true;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *none =
        VCLPY_ASK(report_loop, "(Odd)", reason, seconds, vcl_clock_seconds() - seconds);
    Py_XDECREF(none);
    if (type)
        PyErr_Restore(type, value, traceback);
    return none != NULL;
}

/* Steals the reason. */
static bool give_up(vclpy_head *head, PyObject *reason) {
    Py_XSETREF(head->reason, reason);
    double spent = head->spent;
    head->spent = 0;
    return reason && report(reason, spent);
}

/* Compiling */

static bool find_items(const vclpy_head *head, vclpy_cursor *cursor) {
    if (!cursor || cursor->items)
        return true;
    PyObject *found = cursor->is_private
                          ? VCLPY_ASK(items_of, "(OO)", head->statement, cursor->iterator)
                          : Py_BuildValue("Oi", Py_None, 0);
    long long length = 0;
    bool is_found = found && PyArg_ParseTuple(found, "OL", &cursor->items, &length);
    Py_XINCREF(cursor->items);
    Py_XDECREF(found);
    cursor->position = 0;
    cursor->length = length;
    return is_found;
}

static bool translate(vclpy_head *head, vclpy_cursor *cursor) {
    if (head->version_count == VCLPY_MOST_VERSIONS)
        return give_up(head, PyUnicode_FromString("its types keep changing"));
    bool is_ready =
        vclpy_barrier(VCLPY_FINISH_ALL, VCLPY_NAME("a hot loop")) && find_items(head, cursor);
    PyObject *variables = is_ready ? vclpy_frame_variables() : NULL;
    PyObject *program =
        variables ? VCLPY_ASK(translate_loop, "(OONOd)", head->statement, PyEval_GetFrame(),
                              variables, cursor ? cursor->items : Py_None, head->pace)
                  : NULL;
    if (!program || PyUnicode_Check(program))
        return give_up(head, program);
    vclpy_version *version = vclpy_version_new(program);
    Py_DECREF(program);
    if (head->unbuilt || head->version_count == VCLPY_MOST_VERSIONS)
        vclpy_version_free(version); /* Another thread was quicker. */
    else
        head->unbuilt = version;
    return version != NULL;
}

static bool ask_compiler(vclpy_head *head) {
    PyObject *text = PyObject_GetAttr(head->unbuilt->program, VCLPY_NAME("source"));
    const char *source = text ? PyUnicode_AsUTF8(text) : NULL;
    void *entry = NULL;
    vcl_build_state state = source ? vcl_compiler_ask(source, &entry) : VCL_BUILD_WAITING;
    while (source && is_eager && state == VCL_BUILD_WAITING && usleep(2000) == 0)
        state = vcl_compiler_ask(source, &entry);
    Py_XDECREF(text);
    head->next_ask = vcl_clock_seconds() + ASKING_SECONDS;
    if (state == VCL_BUILD_WAITING)
        return source != NULL;
    if (state != VCL_BUILD_READY)
        return give_up(head,
                       PyUnicode_FromString(state == VCL_BUILD_FAILED ? "the C compiler failed"
                                                                      : "there is no C compiler"));
    head->unbuilt->entry = (vcl_loop_status(*)(vcl_loop_run *))entry;
    head->versions[head->version_count++] = head->unbuilt;
    head->unbuilt = NULL;
    head->spent = 0;
    return true;
}

static double seconds_left(const vclpy_head *head, const vclpy_cursor *cursor) {
    return cursor && cursor->items ? head->pace * (double)(cursor->length - cursor->position) : 0;
}

static bool compile_if_hot(vclpy_head *head, vclpy_cursor *cursor, double now) {
    bool is_hot = is_eager || (head->spent > LEAST_SPENT_SECONDS &&
                               head->spent + seconds_left(head, cursor) > HOT_SECONDS);
    if (!is_hot || (now < head->next_ask && !is_eager))
        return true;
    head->next_ask = now + ASKING_SECONDS;
    if (!head->unbuilt && (is_eager || !vcl_compiler_is_busy()) && !translate(head, cursor))
        return false;
    return !head->unbuilt || head->reason || ask_compiler(head);
}

/* Running */

static bool bind_any(const vclpy_head *head, vclpy_cursor *cursor, vclpy_bound *bound) {
    bound->objects = NULL;
    if (head->version_count > 0 && !find_items(head, cursor))
        return false;
    for (int i = head->version_count - 1; i >= 0 && !bound->objects; i--) {
        if (!vclpy_bind(head->versions[i], cursor ? cursor->items : NULL, bound))
            return false;
        if (bound->objects && !(vclpy_draws_fit(bound) && vclpy_appended_fit(bound)))
            vclpy_unbind(bound);
    }
    return true;
}

/* Gives up if Python still has most of the work. */
static bool judge_stop(vclpy_head *head, const vclpy_version *version,
                       const vclpy_passage *passage) {
    head->resumed_seconds += passage->resumed_seconds + ENTRY_SECONDS;
    bool is_often = ++head->stops > FEW_STOPS && !is_eager &&
                    2 * head->resumed_seconds > head->iterations * head->pace;
    PyObject *reason = PyObject_CallMethod(version->program, "reason_to_give_up", "iO",
                                           passage->check, is_often ? Py_True : Py_False);
    if (reason != Py_None)
        return give_up(head, reason);
    Py_DECREF(reason);
    return true;
}

/* The engine has threads, and vector maths, so C may be the slower. It may also only seem so,
 * because the work has grown since Python was timed. That is then timed again, which shows whether
 * the engine would now have the work. */
static bool judge_pace(vclpy_head *head, const vclpy_passage *passage, int64_t iterations) {
    head->unjudged_seconds += passage->compiled_seconds;
    head->unjudged_iterations += (double)iterations;
    if (head->unjudged_seconds < LEAST_SPENT_SECONDS || head->unjudged_iterations == 0)
        return true;
    double pace = head->unjudged_seconds / head->unjudged_iterations;
    head->unjudged_seconds = head->unjudged_iterations = 0;
    if (head->reason || is_eager || head->pace == 0 || pace <= head->pace)
        return true;
    if (head->uses_engine)
        return give_up(head, PyUnicode_FromString("the engine is quicker"));
    if (pace > 2 * head->doubted_pace) {
        head->doubted_pace = pace;
        head->is_timed_again = true;
        head->spent = 0;
    }
    return true;
}

static bool advance(vclpy_cursor *cursor) {
    PyObject *rest = VCLPY_ASK(iterate_from, "(OL)", cursor->items, (long long)cursor->position);
    if (rest)
        Py_SETREF(cursor->iterator, rest);
    return rest != NULL;
}

static vcl_loop_status pass_through(vclpy_head *head, vclpy_cursor *cursor,
                                    const vclpy_bound *bound, const vclpy_policy *policy) {
    vclpy_version *version = (vclpy_version *)bound->version;
    if (version->policy != policy->serial)
        memset(version->quiet, (uint8_t)~policy->faults, (size_t)version->check_count);
    version->policy = policy->serial;
    int64_t first = cursor ? cursor->position : 0;
    vclpy_passage passage = {first, cursor ? cursor->length : INT64_MAX, .check = -1};
    vclpy_enter(version, bound, policy->repeats, &passage);
    head->iterations += (double)(passage.position - first);
    vclpy_pace_note_loop();
    if (cursor)
        cursor->position = passage.position;
    bool goes_on = passage.status == VCL_LOOP_GOES_ON || passage.status == VCL_LOOP_STOPPED;
    if (!report(Py_None, passage.compiled_seconds) || passage.status == VCL_LOOP_RAISED ||
        (goes_on && cursor && !advance(cursor)) ||
        (passage.check >= 0 && !judge_stop(head, version, &passage)) ||
        !judge_pace(head, &passage, passage.position - first)) {
        Py_XDECREF(passage.result);
        return VCL_LOOP_RAISED;
    }
    if (!goes_on)
        note_ending(head, &passage);
    return passage.status;
}

static bool is_traced(void) {
    const PyThreadState *thread = PyThreadState_Get();
    return thread->c_tracefunc || thread->c_profilefunc;
}

/* STOPPED if it has not been entered, or Python has to take the next iteration. */
static vcl_loop_status try_to_enter(vclpy_head *head, vclpy_cursor *cursor, double now) {
    vclpy_policy policy;
    vclpy_bound bound;
    if (head->version_count > 0 && cursor && cursor->items &&
        seconds_left(head, cursor) < (is_eager ? 0 : ENTRY_SECONDS))
        return VCL_LOOP_STOPPED;
    if (head->version_count > 0 && !vclpy_read_policy(&policy))
        return VCL_LOOP_RAISED;
    if (head->version_count > 0 &&
        (!policy.allows_native || (head->uses_engine && names_a_device())))
        return VCL_LOOP_STOPPED;
    if (!bind_any(head, cursor, &bound))
        return VCL_LOOP_RAISED;
    if (!bound.objects) {
        int count = head->version_count;
        if (!compile_if_hot(head, cursor, now))
            return VCL_LOOP_RAISED;
        return head->version_count > count ? VCL_LOOP_GOES_ON : VCL_LOOP_STOPPED;
    }
    vcl_loop_status status = pass_through(head, cursor, &bound, &policy);
    vclpy_unbind(&bound);
    return status;
}

vcl_loop_status vclpy_head_check(vclpy_head *head, vclpy_cursor *cursor) {
    double now = vcl_clock_seconds();
    if (!measure(head, now) || is_traced())
        return VCL_LOOP_GOES_ON;
    if (head->reason) {
        bool is_due = head->spent > LEAST_SPENT_SECONDS;
        return !is_due || give_up(head, Py_NewRef(head->reason)) ? VCL_LOOP_GOES_ON
                                                                 : VCL_LOOP_RAISED;
    }
    if (now - head->entered_at > LONG_SECONDS)
        vclpy_pace_note_loop();
    if (head->version_count == 0 && head->spent < LEAST_SPENT_SECONDS && !is_eager)
        return VCL_LOOP_GOES_ON;
    vcl_loop_status status = VCL_LOOP_GOES_ON;
    head->is_timed_again &= head->spent < TIMING_SECONDS;
    while (status == VCL_LOOP_GOES_ON && !head->reason && !head->is_timed_again) {
        status = try_to_enter(head, cursor, now);
        if (status == VCL_LOOP_GOES_ON && PyErr_CheckSignals() < 0)
            status = VCL_LOOP_RAISED;
    }
    if (head->version_count > 0 || head->next_ask > now)
        stamp(head, vcl_clock_seconds());
    return status == VCL_LOOP_STOPPED ? VCL_LOOP_GOES_ON : status;
}

/* For the translator, and for tests */

static PyObject *compile_loops_eagerly(PyObject *Py_UNUSED(module), PyObject *flag) {
    is_eager = flag == Py_True;
    Py_RETURN_NONE;
}

static PyObject *loop_texts(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    static const char interface[] = {
#include "embedded/loop.h.inc"
    };
    static const char helpers[] = {
#include "embedded/loop_helpers.h.inc"
    };
    static const char integer[] = {
#include "embedded/scalar_integer.h.inc"
    };
    static const char real[] = {
#include "embedded/scalar_real.h.inc"
    };
    static const char pair[] = {
#include "embedded/scalar_complex.h.inc"
    };
    return Py_BuildValue("sssss", interface, helpers, integer, real, pair);
}

static PyObject *op_expression(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    int dtype;
    if (!PyArg_ParseTuple(args, "si", &name, &dtype))
        return NULL;
    for (int op = 0; op < VCL_OP_COUNT && dtype >= 0 && dtype < VCL_DTYPE_COUNT; op++)
        if (strcmp(vcl_ops[op].numpy_name, name) == 0 && vcl_dtype_is(dtype, vcl_ops[op].kinds))
            return PyUnicode_FromString(vcl_op_expression(op, dtype));
    Py_RETURN_NONE;
}

PyMethodDef vclpy_loop_functions[] = {
    {"compile_loops_eagerly", compile_loops_eagerly, METH_O, NULL},
    {"loop_texts", loop_texts, METH_NOARGS, NULL},
    {"op_expression", op_expression, METH_VARARGS, NULL},
    {0},
};
