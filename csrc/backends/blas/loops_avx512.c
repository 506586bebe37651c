#ifdef __x86_64__
#define VECTOR_BYTES 64
#define LOOP_TABLE vcl_product_loops_avx512
#include "backends/blas/loops_level.h"
#endif
