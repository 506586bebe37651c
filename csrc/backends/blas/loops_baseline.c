#define VECTOR_BYTES 16
#define LOOP_TABLE vcl_product_loops_baseline
#include "backends/blas/loops_level.h"
