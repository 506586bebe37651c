/* Strided copies, which pack a tile's operands and write its results. See also vcl_host_copy. */
#pragma once

#include "backends/host/loops/table.h"

/* Copies a rectangle in whichever order suits its two layouts. A zero step or pitch in `from`
 * repeats elements. The two places are the same or do not overlap. */
void vcl_host_copy_plane(vcl_plane to, vcl_plane from, int64_t lines, int64_t width, int size);
