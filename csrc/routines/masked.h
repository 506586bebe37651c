/* Writes through one boolean mask that need no list of positions. */
#pragma once

#include "graph/array.h"

/* Does `view[mask] = value` as `view[...] = where(mask, ..., view)`, which fuses, if that is
 * possible and the quicker. The mask's first axis is the view's `axis`. */
vcl_status vcl_masked_write(const vcl_array *view, const vcl_array *mask, int axis,
                            const vcl_array *value, bool *is_written);
