#define SIFTERS vcl_sifters_baseline
#include "backends/host/statistics/sift_level.h"
