/* Bounds the memory of a pass's operands. A sum of many products, scans or sorts would need all of
 * them stored at once, where eager code has one or two at a time. */
#pragma once

#include "plan/snapshot.h"

/* If the needs of a pass take too much room, replaces them by a part of the work that has fewer. */
void vcl_room_limit_needs(vcl_needs *needs, vcl_snap *const *roots, int root_count);
