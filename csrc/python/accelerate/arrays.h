/* NumPy's operations in accelerated code: whether the engine or NumPy does each. */
#pragma once

#include "python/accelerate/models.h"

/* The action "numpy". */
PyObject *vclpy_call_numpy(const vclpy_call *call, const vclpy_model *model);
