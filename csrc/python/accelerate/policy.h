/* What np.errstate, the warning filters and a debugger allow; and floating-point warnings. */
#pragma once

#include "ir/fault_log.h"
#include "python/accelerate/front.h"

typedef struct {
    bool allows_native; /* Otherwise NumPy does all the work. */
    bool raises;        /* A warning may be an error, so it cannot be left for later. */
    bool repeats;       /* One may be shown again for the same line. */
    unsigned serial;    /* Not 0. It changes whenever warnings that were shown may be shown anew. */
    uint8_t faults;     /* The vcl_faults to warn of. */
} vclpy_policy;

bool vclpy_read_policy(vclpy_policy *policy);
/* Has it read again, after code that may have started a debugger. */
void vclpy_forget_policy(void);

/* The engine's hook. */
vcl_status vclpy_warn_of_fault(const vcl_origin *origin, const vcl_witness *witness);
