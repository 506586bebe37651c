#define VECTOR_BYTES 16
#define LOOP_TABLE vcl_numerics_baseline
#include "backends/host/numerics/loops_level.h"
