#ifdef __x86_64__
#define SIFTERS vcl_sifters_avx2
#include "backends/host/statistics/sift_level.h"
#endif
