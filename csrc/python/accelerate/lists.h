/* Long lists of integers as indices. NumPy takes ten times as long to convert one, since it looks
 * for a dtype and a shape, and as an array it can go to the engine. */
#pragma once

#include "python/accelerate/front.h"

/* A key that indexes alike, with arrays in the place of such lists. */
PyObject *vclpy_with_index_arrays(PyObject *key);
