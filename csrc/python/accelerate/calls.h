/* The hook for a call: it is followed, modelled or foreign. */
#pragma once

#include "python/accelerate/front.h"

PyObject *vclpy_dispatch(const vclpy_call *call);
/* The same for `callee(first, *arguments of the call)`. */
PyObject *vclpy_dispatch_method(const vclpy_call *call, PyObject *callee, PyObject *first);
/* A foreign call, whose callbacks are accelerated if the whole program is. */
PyObject *vclpy_call_unmodelled(const vclpy_call *call);
