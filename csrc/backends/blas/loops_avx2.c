#ifdef __x86_64__
#define VECTOR_BYTES 32
#define LOOP_TABLE vcl_product_loops_avx2
#include "backends/blas/loops_level.h"
#endif
