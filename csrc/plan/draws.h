/* Fuses draws of uniforms, where each number is made once and beside its neighbours. */
#pragma once

#include "plan/region.h"

/* Whether a draw is made quickly along `path`: forwards and without gaps, in any order of axes that
 * the nest is free to follow. A second path in one region is refused, as for a stencil. `folding`
 * is the reduction that reads it, if any. */
bool vcl_draw_suits(const vcl_region *region, const vcl_snap *folding, const vcl_snap *draw,
                    const vcl_path *path);
/* The step that gives its numbers. */
int vcl_draw_fuse(vcl_region *region, const vcl_snap *draw, const vcl_path *path);
