/* The host's workers for the kinds of ir/kinds/numerics.h. */
#pragma once

#include "device/device.h"

void vcl_host_numerics_register(void);

/* Computes results [first, end) along the task's first axis. `data` has the first element of each
 * access. A result does not depend on the range that it is in, if that starts at a multiple of
 * VCL_NUMERICS_BLOCK. */
typedef void (*vcl_numerics_loop)(const vcl_task *task, void *const *data, int64_t first,
                                  int64_t end);

enum { VCL_NUMERICS_BLOCK = 64 };

typedef struct {
    vcl_numerics_loop interp, correlate, matrices;
} vcl_numerics_loops;

extern const vcl_numerics_loops vcl_numerics_baseline, vcl_numerics_avx2;
