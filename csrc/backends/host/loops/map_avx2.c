/* The map loops for AVX2, which the build selects by the name of this file. */
#ifdef __x86_64__
/* GCC fuses the parts of a complex product even under -ffp-contract=off, but only in vectors, so
 * a value would depend on where it lies. */
#ifndef __clang__
#pragma GCC target("no-fma")
#endif
#define IS_BASELINE 0
#include "backends/host/loops/map.h"

void vcl_loops_map_avx2(vcl_loop_table *table) {
    install_maps(table);
    vcl_loops_complex_avx2(table);
}
#endif
