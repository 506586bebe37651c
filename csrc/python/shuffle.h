/* Keeps NumPy's `shuffle` from losing rows.
 *
 * On anything but its own type it runs `x[i], x[j] = x[j], x[i]`, in compiled code. Rows are views,
 * so the first write spoils the source of the second. Python code that swaps so has to get NumPy's
 * result, duplicates and all; so a swap is mended only if compiled code asks for the array's class,
 * takes the row and overwrites it, all within one instruction of the Python code that called it. */
#pragma once

#include "python/core.h"

/* Tell these of each such step on an array of two or more dimensions. */
void vclpy_shuffle_note_class(PyObject *array);
bool vclpy_shuffle_note_row(PyObject *array, PyObject *row);
/* Gives the row last taken its own copy of the elements, if `view` is about to overwrite them. */
bool vclpy_shuffle_protect_row(const vcl_array *view, const vcl_array *value);
