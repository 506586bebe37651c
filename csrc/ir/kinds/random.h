/* Generator's normals from PCG64, bit for bit. Its uniforms are VCL_STEP_UNIFORM. */
#pragma once

#include "ir/kind.h"
#include "kernels/random_tables.h"

/* Over (count). Access 0 names the start of a vcl_seed, and access 1 that of a vcl_stream. Writes
 * the normals to access 2. Access 3 is one int64: the unit after the last that was used, or -1 if
 * the numbers are not to be used. */
extern const vcl_kind vcl_random_kind;

/* NumPy's own function, for the normals that need libm's bits. Any thread may call it. It is NULL,
 * and no device makes normals, unless the streams' layers have been seen to be NumPy's. */
typedef vcl_answer (*vcl_normal_oracle)(vcl_question question, vcl_halves increment, bool is_wide);
extern _Atomic vcl_normal_oracle vcl_random_oracle;
