/* The hook for a call: it is followed, modelled or foreign. */
#pragma once

#include "python/accelerate/front.h"

PyObject *vclpy_dispatch(const vclpy_call *call);
/* The same for `callee(first, *arguments of the call)`. */
PyObject *vclpy_dispatch_method(const vclpy_call *call, PyObject *callee, PyObject *first);
