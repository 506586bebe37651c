/* The tuples, lists and dicts in which arrays cross between pyvcl and NumPy, and tables of what
 * stands for what on the other side. */
#pragma once

#include "python/core.h"

/* Returns what is to take the place of `object`, which lies `depth` containers deep. */
typedef PyObject *(*vclpy_visitor)(void *context, PyObject *object, int depth);

/* False for one that lies very deep, which also ends the walk of a cycle. Sets no exception. */
bool vclpy_is_container(PyObject *object, int depth);

/* A container of the same type with `visit` applied to its items; the same object if that changes
 * none. Python's numbers and strings are not visited. */
PyObject *vclpy_map_items(void *context, PyObject *container, vclpy_visitor visit, int depth);

/* A dict keyed by identity. The caller keeps the key alive; the value found is borrowed, or NULL.
 */
PyObject *vclpy_by_id(PyObject *table, PyObject *key);
bool vclpy_set_by_id(PyObject *table, PyObject *key, PyObject *value);
