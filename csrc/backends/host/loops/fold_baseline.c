/* The fold loops for every CPU: SSE2 on x86-64, and NEON on aarch64. */
#define IS_BASELINE 1
#include "backends/host/loops/fold.h"

void vcl_loops_fold_baseline(vcl_loop_table *table) {
    install_folds(table);
}
