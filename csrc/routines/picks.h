/* Integer-array and boolean indices, checked and turned into one array of element offsets. */
#pragma once

#include "graph/array.h"

/* The advanced part of an index, applied to the view that its basic part gave. */
typedef struct {
    int count;
    const vcl_array *indices[VCL_MAX_DIMS]; /* Integers, or masks of one or more dimensions. */
    int axes[VCL_MAX_DIMS];                 /* The view's first axis under each. */
    int position;    /* How many of the view's other axes come first in the result. */
    bool in_c_order; /* The result is, as that of `take`; otherwise it is as that of an index. */
} vcl_picks;

typedef struct {
    vcl_array offsets; /* int64, in the shape that the indices broadcast to. */
    bool are_distinct;
    vcl_layout rest;   /* The view without the picked axes. */
    vcl_layout domain; /* The result, in C order until vcl_picks_order. */
    /* Over the domain: the view with every offset zero, and the offsets. */
    vcl_layout view_layout, offsets_layout;
} vcl_picked;

/* Fails if a mask's shape differs from the axes under it. */
vcl_status vcl_picks_check_mask(const vcl_array *view, const vcl_array *mask, int axis);

/* Fails if an index is out of bounds. On success, release `offsets`. */
vcl_status vcl_picks_resolve(const vcl_array *view, const vcl_picks *picks, vcl_picked *picked);

/* Gives the domain the memory order of NumPy's result. The picked axes lie outermost, and the
 * others within them as in a copy of the view. If there are no others, the indices order the result
 * as they would a ufunc's. */
void vcl_picks_order(const vcl_picks *picks, vcl_picked *picked);
