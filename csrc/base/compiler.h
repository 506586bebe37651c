/* Builds generated C with the system's compiler, in the background, and keeps the results in the
 * store. Nobody waits: the work goes on in a slower way, and asks now and then. Safe to call from
 * any thread. */
#pragma once

#include <stdbool.h>

#define VCL_STORE_COMPILED "compiled"

typedef enum {
    VCL_BUILD_WAITING, /* For its turn, or for the compiler. */
    VCL_BUILD_READY,
    VCL_BUILD_NO_COMPILER,
    VCL_BUILD_FAILED,
} vcl_build_state;

/* Starts to build a source, or asks how that is going. When it is ready, `entry` is its function of
 * that name, which stays loaded for good; each such answer loads it anew. */
vcl_build_state vcl_compiler_ask(const char *source, void **entry);
/* Whether a new source would have to wait for another. */
bool vcl_compiler_is_busy(void);

/* How many compilers this process has started, for tests. */
int vcl_compiler_count_runs(void);
