/* Whether two strided views can have a byte in common. */
#pragma once

#include "ir/layout.h"

/* A layout, not empty, of elements of `item_size` bytes from the address `origin`. */
typedef struct {
    const vcl_layout *layout;
    int64_t origin;
    int item_size;
} vcl_footprint;

/* Never wrongly false. Sees that different columns, or odd and even elements, are apart. */
bool vcl_may_overlap(vcl_footprint a, vcl_footprint b);

/* Whether two indices can name one element, as in a sliding window. Never wrongly false. */
bool vcl_may_repeat(const vcl_layout *layout);
