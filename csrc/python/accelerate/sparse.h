/* Calls that take SciPy's sparse matrices. pyvcl/_accelerate/sparse.py has their models. */
#pragma once

#include "python/accelerate/models.h"

/* Whether it is a csr_array or a csr_matrix, and not of a subclass. */
bool vclpy_is_csr(PyObject *object);

/* The action "sparse". If the first argument is a large CSR matrix, the model's substitute is
 * called with each matrix as a tuple of its arrays and its shape. Otherwise the call is foreign. */
PyObject *vclpy_call_sparse(const vclpy_call *call, const vclpy_model *model);
