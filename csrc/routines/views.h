/* Other ways to see an array's memory. A view of a scalar is a view of a copy. */
#pragma once

#include "routines/elementwise.h"

/* An alias of `array` whose layout the caller may change. */
vcl_status vcl_view(const vcl_array *array, vcl_array *result);

/* Fails unless every element of a view lies within its base. */
vcl_status vcl_view_check_bounds(const vcl_array *view);

/* vcl_layout_stretch as broadcast_to has it, with an error. */
vcl_status vcl_view_stretch_layout(const vcl_layout *from, const vcl_layout *shape,
                                   vcl_layout *stretched);
vcl_status vcl_view_broadcast(const vcl_array *array, const vcl_layout *shape, vcl_array *result);

typedef enum { VCL_COPY_NEVER, VCL_COPY_IF_NEEDED, VCL_COPY_ALWAYS } vcl_copy_mode;

/* One length in `shape` may be -1. `order` is C or F. */
vcl_status vcl_view_reshape(const vcl_array *array, const vcl_layout *shape, vcl_order order,
                            vcl_copy_mode copy, vcl_array *result);

/* The same bytes as another dtype, which rescales the last axis if its size differs. */
vcl_status vcl_view_reinterpret(const vcl_array *array, vcl_dtype dtype, vcl_array *result);

/* The real (0) or imaginary (1) parts of a complex array. */
vcl_status vcl_view_part(const vcl_array *array, int part, vcl_array *result);
