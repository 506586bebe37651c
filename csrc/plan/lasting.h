/* Finds the draws, and the values computed from them, that a region should store. */
#pragma once

#include "plan/fuse.h"

/* Storing a draw costs a fraction of making it again. So this marks as wanted each fused node that
 * an array or other work will keep alive, and that would otherwise have to repeat one. */
void vcl_lasting_want_draws(const vcl_fusion *fusion, const vcl_snap *root);
