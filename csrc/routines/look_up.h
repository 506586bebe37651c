/* A gather whose positions need no check, and so no pass of their own. */
#pragma once

#include "graph/array.h"

/* `table[positions % length]`. The table is a dense vector whose length is a power of two, and the
 * positions are a vector of int64 that is not empty. */
vcl_status vcl_look_up(const vcl_array *table, const vcl_array *positions, vcl_array *result);
