/* Fourier transforms. */
#pragma once

#include "graph/array.h"

/* Along one axis of a floating array that is not empty, into a new one in C order. The axis has the
 * elements that ir/fourier.h gives the input for this `length` and `option`. */
vcl_status vcl_fourier(const vcl_array *array, int axis, int64_t length, int option,
                       vcl_array *result);
