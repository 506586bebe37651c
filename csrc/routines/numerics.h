/* Records the kinds of ir/kinds/numerics.h. No operand is empty. */
#pragma once

#include "graph/array.h"

/* The result has the shape of `x`. The caller has checked that `xp` ascends. */
vcl_status vcl_interp(const vcl_array *x, const vcl_array *xp, const vcl_array *fp,
                      vcl_array *result);

/* `count` sums of the vectors' products, with the taps overhanging both ends of `a` alike. An odd
 * one is at the start if it `leads`. */
vcl_status vcl_correlate(const vcl_array *a, const vcl_array *taps, bool leads, int64_t count,
                         vcl_array *result);

/* `option` is a vcl_matrices_option. The operands and the result have three axes, but for a vector
 * of determinants. Only VCL_MATRICES_SOLVE reads `sides`. */
vcl_status vcl_factor_matrices(int option, const vcl_array *matrices, const vcl_array *sides,
                               vcl_array *result);
