/* Keeps the program's signal handlers while a driver starts.
 *
 * PoCL and its LLVM install handlers for fifteen signals when devices are first listed. One of them
 * hides integer division by zero, which our kernels guard against themselves. For a user's
 * kernel there is custom/traps.h. */
#pragma once

#include <signal.h>

enum { VCL_CL_STANDARD_SIGNALS = 32 };

typedef struct {
    struct sigaction actions[VCL_CL_STANDARD_SIGNALS];
} vcl_cl_signals;

/* One thread at a time may be between these three. */
void vcl_cl_signals_save(vcl_cl_signals *saved);
/* Until the restoring, the libraries loaded since the saving cannot set a handler from this thread.
 * Undoing one afterwards is not enough: it may have replaced one that the program set a moment
 * before, on another thread, and of which no trace is left. */
void vcl_cl_signals_refuse(void);
/* Undoes what a driver has installed by other means, but not what the program has. */
void vcl_cl_signals_restore(const vcl_cl_signals *saved);
