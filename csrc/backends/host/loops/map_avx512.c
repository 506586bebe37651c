/* The map loops for AVX-512, which the build selects by the name of this file. */
#ifdef __x86_64__
#define IS_BASELINE 0
#include "backends/host/loops/map.h"

void vcl_loops_map_avx512(vcl_loop_table *table) {
    install_maps(table);
}
#endif
