#ifdef __x86_64__
#define VECTOR_BYTES 32
#define LOOP_TABLE vcl_numerics_avx2
#include "backends/host/numerics/loops_level.h"
#endif
