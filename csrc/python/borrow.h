/* Borrowing the NumPy arguments of `accelerate`: the only foreign memory that is read lazily. */
#pragma once

#include "python/core.h"

/* Wraps those of the NumPy arrays in the list `arrays` that we can hold, and stores each Array in
 * `stand_ins` under the id of its original. Arrays that overlap become views of one base. One Array
 * of each borrowed base is appended to the list `loans`, even if this fails. The list also has
 * the Arrays on shared memory, as what overlaps one of those cannot be read lazily. */
bool vclpy_borrow(PyObject *arrays, PyObject *stand_ins, PyObject *loans);

/* Finishes all work on the borrowed bases, together with the Arrays in the list `results`, and puts
 * their contents back in the lenders' memory. Any Array that outlives the call shares it. */
vcl_status vclpy_repay(PyObject *loans, PyObject *results);

/* A NumPy array over the memory of a result that is not a scalar, once the loans are repaid. */
PyObject *vclpy_hand_out(const vcl_array *array);
