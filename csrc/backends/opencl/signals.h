/* Keeps the program's signal handlers across a call into a driver.
 *
 * PoCL and its LLVM install handlers for fifteen signals when devices are first listed. One of them
 * hides integer division by zero, which our kernels guard against themselves. */
#pragma once

#include <signal.h>

enum { VCL_CL_STANDARD_SIGNALS = 32 };

typedef struct {
    struct sigaction actions[VCL_CL_STANDARD_SIGNALS];
} vcl_cl_signals;

void vcl_cl_signals_save(vcl_cl_signals *saved);
/* Undoes what a driver has installed since, but not what the program has on another thread. */
void vcl_cl_signals_restore(const vcl_cl_signals *saved);
