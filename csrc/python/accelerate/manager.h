/* The hook for `with`. */
#pragma once

#include "python/accelerate/front.h"

/* What to enter in the place of `manager`: it has a barrier before entry and before exit. Those
 * finish everything, since a block may be there to time the work or to catch its warnings. */
PyObject *vclpy_manager_new(PyObject *manager);

bool vclpy_start_managers(void);
