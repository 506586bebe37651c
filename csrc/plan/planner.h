/* Planning: a function of the snapshot alone. It works in static memory, so the caller locks. */
#pragma once

#include "plan/plan.h"

/* Gives the passes, which end `bytes` after the first and last until the next call; and the most
 * bytes that they hold at once in nodes that nobody has asked for. */
vcl_status vcl_plan_passes(vcl_snapshot *snapshot, const vcl_pass **passes, size_t *bytes,
                           double *held);
