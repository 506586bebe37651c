#include "python/core.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "device/hooks.h"
#include "python/lock.h"
#include "run/claims.h"

#if PY_VERSION_HEX < 0x030D0000
#define Py_IsFinalizing _Py_IsFinalizing
#endif

static int holds, holds_waiting;
static int deferred_threads; /* With work claimed, which waits for the awaited threads. */
static int awaited_threads;  /* Without the GIL, at work that may not vanish. */
static pthread_t exiting_thread;
static atomic_bool is_exiting;

static void sleep_for_ever(void *Py_UNUSED(unused)) {
    for (;;)
        pause();
}

/* Before 3.14, Python ends a daemon thread here. Its stack has to stay, as it holds its claim. */
static void take_gil(PyThreadState *state) {
    pthread_cleanup_push(sleep_for_ever, NULL);
    PyEval_RestoreThread(state);
    pthread_cleanup_pop(0);
}

/* Threads rarely wait for each other, so polling is enough. */
static void nap(void) {
    PyThreadState *state = PyEval_SaveThread();
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    take_gil(state);
}

/* Work that kept the GIL could meet a lock of the main thread's, which needs the GIL to look for
 * Ctrl-C. */
static void let_earlier_work_end(void) {
    deferred_threads++;
    while (holds_waiting > 0 && awaited_threads > 0)
        nap();
    deferred_threads--;
}

void *vclpy_unlock(void) {
    bool is_awaited = !vcl_claims_may_vanish();
    if (is_awaited)
        let_earlier_work_end();
    if (is_awaited && holds > 0)
        return NULL;
    awaited_threads += is_awaited;
    return PyEval_SaveThread();
}

void vclpy_lock(void *token) {
    if (token) {
        take_gil(token);
        awaited_threads -= !vcl_claims_may_vanish();
    }
}

void vclpy_nap(void) {
    /* Daemon threads never get the GIL again, so a finaliser would wait for them for ever. */
    if (Py_IsFinalizing())
        vcl_claims_forget_others();
    nap();
}

bool vclpy_hold_other_threads(void) {
    vcl_status status = VCL_OK;
    holds++;
    holds_waiting++;
    while (status == VCL_OK && awaited_threads + deferred_threads > 0)
        status = vcl_pause();
    holds_waiting--;
    return status == VCL_OK;
}

void vclpy_release_other_threads(void) {
    holds -= holds > 0;
}

bool vclpy_begin_exit(void) {
    exiting_thread = pthread_self();
    is_exiting = true;
    return vclpy_hold_other_threads();
}

bool vclpy_is_left_behind(void) {
    return is_exiting && Py_IsFinalizing() && !pthread_equal(exiting_thread, pthread_self());
}

static void start_afresh_in_child(void) {
    vcl_claims_forget_others();
    holds = holds_waiting = awaited_threads = deferred_threads = 0;
}

bool vclpy_watch_forks(void) {
    return pthread_atfork(NULL, NULL, start_afresh_in_child) == 0 ||
           vclpy_refuse(PyExc_MemoryError, "cannot register a handler for forks");
}
