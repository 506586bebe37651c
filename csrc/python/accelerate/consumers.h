/* `sum`, `list`, `max` and the like of a generator expression.
 *
 * Hooks cannot run inside a generator that foreign code may resume. These built-in functions use
 * theirs up at once, and nothing else ever sees it. */
#pragma once

#include "python/accelerate/front.h"

/* The call's first argument is the expression's outermost iterable, whose items are unpacked
 * `depth` deep. `hooked` and `plain` make the two forms of the generator from an iterator. */
PyObject *vclpy_consume(const vclpy_call *call, int depth, PyObject *hooked, PyObject *plain);
/* `sum` of anything else. */
PyObject *vclpy_sum(const vclpy_call *call);

bool vclpy_start_consumers(void);
