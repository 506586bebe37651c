/* Records PCG64's draws, so that they are made where they are wanted. In each of these, `result`
 * has been begun, and has its layout. */
#pragma once

#include "backends/host/random/draw.h"
#include "graph/array.h"

/* Gives `result` a pending node, which fuses with its readers. */
vcl_status vcl_random_record_uniforms(const vcl_draw *draw, const vcl_random_state *state,
                                      vcl_array *result);

/* Whether this is a draw of normals that a device other than the host might make. */
vcl_status vcl_random_may_leave_host(const vcl_draw *draw, const vcl_array *result, bool *may);

/* Gives `result` its contents, and advances the state. It leaves `result` without a base, and the
 * state as it was, if the draw has to be made by vcl_random_draw. */
vcl_status vcl_random_record_normals(const vcl_draw *draw, vcl_random_state *state,
                                     vcl_array *result);
