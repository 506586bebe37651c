/* Barriers: finishing this thread's work before code that we do not model runs. */
#pragma once

#include "python/accelerate/deferred.h"
#include "python/accelerate/loans.h"
#include "python/accelerate/unused.h"

typedef enum {
    /* Deferred arrays that only the local variables of rewritten functions refer to stay so. */
    VCLPY_KEEP_LOCALS,
    VCLPY_FINISH_ALL,
} vclpy_barrier_kind;

/* If not, any code may run. */
static inline bool vclpy_has_work(void) {
    return vclpy_deferrals || vclpy_loans_exist() || vclpy_unused_exist();
}

/* Ends every loan, and settles the deferred arrays. `cause` is for a profile. */
bool vclpy_barrier(vclpy_barrier_kind kind, PyObject *cause);
/* A barrier, and then the call. */
PyObject *vclpy_call_foreign(const vclpy_call *call, vclpy_barrier_kind kind);

/* The barrier for when an exception, which may be Ctrl-C, is on its way out. It finishes the
 * writes. An array that is endless, or that fails, stays deferred. Call it with no exception set.
 */
void vclpy_finish_after_exception(vclpy_barrier_kind kind);
/* The barrier on the way out of accelerated code. Passes on `result`, which may be NULL. */
PyObject *vclpy_leave(PyObject *result, vclpy_barrier_kind kind);

/* Computes everything where it is, and waits for it. */
bool vclpy_compute_all(void);

/* Frees what memory it can, before NumPy or other code asks for more. */
bool vclpy_make_way(void);
