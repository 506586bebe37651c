/* The user's own functions, whose rewritten code is kept with their original code.
 *
 * A function object is never changed, so whoever else calls, inspects or pickles it finds what the
 * user wrote. Each call of the rewritten code goes through a new function with the same state. */
#pragma once

#include "python/accelerate/front.h"

/* Whether `callee` is a function that the site's scope reaches, and that could be rewritten. */
bool vclpy_is_followed(vclpy_site *site, PyObject *callee, bool *is_followed);
/* Calls such a function: rewritten, or after a barrier if it has been meeting no large array. */
PyObject *vclpy_call_followed(const vclpy_call *call);

/* The special method `name` of an object's class, if it is such a function; else NULL. */
bool vclpy_find_special(vclpy_site *site, PyObject *object, PyObject *name, PyObject **function);

/* Has the followed functions among a foreign call's arguments run accelerated when foreign code
 * calls them back. */
bool vclpy_mark_callbacks(const vclpy_call *call);

/* Visits the plain local variables of the rewritten functions that this thread is running. */
void vclpy_visit_locals(void (*visit)(PyObject *value));

bool vclpy_start_functions(void);
