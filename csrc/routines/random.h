/* Records draws as the kind of ir/kinds/random.h, so that they are made where they are wanted. */
#pragma once

#include "backends/host/random/draw.h"
#include "graph/array.h"

/* Whether a device other than the host might make this draw. `result` has been begun, and has its
 * layout. */
vcl_status vcl_random_may_leave_host(const vcl_draw *draw, const vcl_array *result, bool *may);

/* Gives `result` its contents, and advances the state. Uniforms stay pending. It leaves `result`
 * without a base, and the state as it was, if the draw has to be made by vcl_random_draw. */
vcl_status vcl_random_record(const vcl_draw *draw, vcl_random_state *state, vcl_array *result);
