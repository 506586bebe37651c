/* One of NumPy's calls, done by the engine. The callee itself is called, with Arrays in the place
 * of the ndarrays, so it checks its own arguments and finds our implementation by NumPy's
 * protocols. */
#pragma once

#include "python/accelerate/models.h"
#include "python/accelerate/reach.h"

typedef enum {
    /* These two set `result`, to NULL if there is an exception. */
    VCLPY_COMPUTED,
    VCLPY_VIEWED, /* It only made views. */
    /* After these nothing has changed, and the call is NumPy's to make. That includes one that
     * failed, so that the exception is NumPy's own. */
    VCLPY_DECLINED,
    VCLPY_NOT_ALLOWED,
} vclpy_outcome;

/* `reach` has the call's arrays. */
vclpy_outcome vclpy_call_native(const vclpy_call *call, const vclpy_model *model,
                                const vclpy_reach *reach, PyObject **result);

/* The operation that this thread is recording; all 0 if it is not inside such a call. */
vcl_origin vclpy_native_origin(void);
/* The exception that is being raised is a signal handler's, and not a reason to try NumPy. */
void vclpy_native_note_interrupt(void);
