/* Gives memory of our pool to an ndarray, which then owns its data as NumPy's own results do: it
 * has no base, and can be resized. */
#pragma once

#include "python/accelerate/front.h"

/* `storage` keeps its bytes, and keeps `array` alive for them. The caller sets the data pointer. */
bool vclpy_give_memory(PyArrayObject *array, vcl_storage *storage);
