/* The hooks for subscripts. */
#pragma once

#include "python/accelerate/front.h"

PyObject *vclpy_get_item(vclpy_site *site, PyObject *object, PyObject *key);
/* Deletes it if `value` is NULL. */
bool vclpy_set_item(vclpy_site *site, PyObject *object, PyObject *key, PyObject *value);

/* What to iterate over in the place of `object`: for a deferred array with few rows, a tuple of
 * them, so that it need not be settled. */
PyObject *vclpy_rows_of(vclpy_site *site, PyObject *object);
