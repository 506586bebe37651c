/* Products of sparse matrices. */
#pragma once

#include "graph/array.h"

/* A CSR matrix with at least one row and one entry, as SciPy holds it. */
typedef struct {
    const vcl_array *values, *indices, *starts;
} vcl_csr;

/* Multiplies by a vector or a matrix of the values' dtype. If the product `fuses`, a thread or a
 * work-item takes whole rows regardless of their lengths, so those should be short. */
vcl_status vcl_sparse_product(const vcl_csr *matrix, const vcl_array *dense, bool fuses,
                              vcl_array *result);
