/* Arrays made of pieces of others. A few large pieces fuse with their neighbours. */
#pragma once

#include "graph/array.h"

/* `axis` is within the first array's dimensions. */
vcl_status vcl_concat(const vcl_array *const *arrays, int count, int axis, vcl_array *result);
vcl_status vcl_roll(const vcl_array *array, int64_t shift, int axis, vcl_array *result);
