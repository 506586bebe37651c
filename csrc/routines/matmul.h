/* numpy.matmul: vectors, matrices, and batches of matrices that broadcast. */
#pragma once

#include "graph/array.h"

vcl_status vcl_matmul(const vcl_array *a, const vcl_array *b, vcl_array *result);
/* `out` may overlap either operand. Nothing is written unless it `fits` the product's shape. */
vcl_status vcl_matmul_into(const vcl_array *a, const vcl_array *b, const vcl_array *out,
                           bool *fits);
