/* Generator's normals. Most are one unit times an entry of a table, and we read those. The rest
 * are left to NumPy's own C function, from which the tables are learnt too. */
#pragma once

#include "backends/host/random/block.h"

/* Takes NumPy's random_standard_normal and random_standard_normal_f. Later calls do nothing. Call
 * it under the graph's lock. */
void vcl_ziggurat_learn(void *normal64, void *normal32);
bool vcl_ziggurat_is_learnt(void);
/* What has been learnt, for a vcl_stream. */
extern vcl_layers vcl_ziggurat_layers[2];

vcl_reading vcl_ziggurat_read32(const vcl_draw *draw, const vcl_block *block, int64_t start,
                                int64_t most, void *out);
vcl_reading vcl_ziggurat_read64(const vcl_draw *draw, const vcl_block *block, int64_t start,
                                int64_t most, void *out);
