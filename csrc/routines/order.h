/* The memory order that NumPy gives a new array. It has three rules, which agree on dense operands
 * but not on broadcast ones, nor when operands disagree. */
#pragma once

#include "graph/array.h"

/* A layout's axes, from the longest stride to the shortest. */
typedef struct {
    int axes[VCL_MAX_DIMS];
} vcl_axis_order;

/* That of `empty_like(model)`, and of a copy or a cast. */
void vcl_order_of_copy(const vcl_layout *model, vcl_axis_order *order);
/* That of a ufunc's result. The models have `ndim` axes; with none, it is C order. */
void vcl_order_of_ufunc(const vcl_layout *const *models, int count, int ndim,
                        vcl_axis_order *order);
/* That of `concatenate`. The pieces have equally many axes. */
void vcl_order_of_join(const vcl_array *const *pieces, int count, vcl_axis_order *order);

/* Whether a layout is dense in Fortran's order, and not in C's. */
bool vcl_order_is_fortran(const vcl_layout *layout);

/* Gives a shape dense strides in that order, and offset 0. */
void vcl_order_pack(vcl_layout *layout, const vcl_axis_order *order);
/* The same in the order of a ufunc of one operand. `model` may be `layout` itself. */
void vcl_order_pack_as_ufunc(vcl_layout *layout, const vcl_layout *model);
/* Transposes a layout, so that C order visits its axes in that order. */
void vcl_order_transpose(vcl_layout *layout, const vcl_axis_order *order);

/* Replaces `array` by a copy, unless it is dense in that order. It is released even on failure. */
vcl_status vcl_order_arrange(vcl_array *array, const vcl_axis_order *order);
