/* The loops for one type of value, with both types of index. Include having defined R and PARTS as
 * for loops_typed.h, and NAMED(f) as a name for f that is unique to them. */

#define I int32_t
#define TYPED(f) NAMED(f##_narrow)
#include "backends/host/sparse/loops_typed.h"
#define I int64_t
#define TYPED(f) NAMED(f##_wide)
#include "backends/host/sparse/loops_typed.h"

static const vcl_sparse_product_loops NAMED(loops)[] = {
    {NAMED(any_narrow), NAMED(across_narrow)},
    {NAMED(any_wide), NAMED(across_wide)},
};

#undef R
#undef PARTS
#undef NAMED
