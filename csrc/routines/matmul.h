/* numpy.matmul: vectors, matrices, and batches of matrices that broadcast. */
#pragma once

#include "graph/array.h"

vcl_status vcl_matmul(const vcl_array *a, const vcl_array *b, vcl_array *result);
/* `out` may overlap either operand. Nothing is written unless it `fits` the product's shape. */
vcl_status vcl_matmul_into(const vcl_array *a, const vcl_array *b, const vcl_array *out,
                           bool *fits);

/* A hint that the array is about to be written somewhere and dropped. If it is a pending product,
 * it is then computed straight into its destination; a wrong hint only has it computed again. */
void vcl_matmul_mark_passing(const vcl_array *array);
