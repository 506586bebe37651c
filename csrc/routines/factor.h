/* Factorisations of one large matrix; see ir/kinds/factor.h. */
#pragma once

#include "graph/array.h"

/* Whether any device but the host might get one of these arrays. If not, a task gains nothing over
 * a call of LAPACK. */
vcl_status vcl_factor_may_move(const vcl_array *matrix, const vcl_array *sides, bool *may_move);

/* Both are matrices of one dtype. Only VCL_FACTOR_SOLVE reads the second. */
vcl_status vcl_factor(int option, const vcl_array *matrix, const vcl_array *sides,
                      vcl_array *result);
