#define LOOP_TABLE vcl_random_loops_baseline
#include "backends/host/random/loops_level.h"
