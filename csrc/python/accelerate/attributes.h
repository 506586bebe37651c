/* The hooks for attributes. */
#pragma once

#include "python/accelerate/front.h"

PyObject *vclpy_get_attribute(vclpy_site *site, PyObject *object, PyObject *name);
/* Deletes it if `value` is NULL. */
bool vclpy_set_attribute(vclpy_site *site, PyObject *object, PyObject *name, PyObject *value);
/* For a call of an attribute: a method that takes `object` as its first argument, borrowed; or NULL
 * if the attribute has to be got. */
PyObject *vclpy_find_method(PyObject *object, PyObject *name);
