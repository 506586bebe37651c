#ifdef __x86_64__
#define LOOP_TABLE vcl_random_loops_avx2
#include "backends/host/random/loops_level.h"
#endif
