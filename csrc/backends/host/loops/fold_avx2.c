/* The fold loops for AVX2, which the build selects by the name of this file. */
#ifdef __x86_64__
#define IS_BASELINE 0
#include "backends/host/loops/fold.h"

void vcl_loops_fold_avx2(vcl_loop_table *table) {
    install_folds(table);
}
#endif
