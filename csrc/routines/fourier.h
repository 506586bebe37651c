/* Fourier transforms. */
#pragma once

#include "graph/array.h"

/* Along an axis of a floating array that is not empty, and then along so many `others` just before
 * it, into a new array in C order. The axis has the elements that ir/fourier.h gives the input for
 * this `length` and `option`. */
vcl_status vcl_fourier(const vcl_array *array, int axis, int others, int64_t length, int option,
                       vcl_array *result);
