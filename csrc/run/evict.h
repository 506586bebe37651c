/* Moving arrays off a device. Pinned ones move like any other, and return when next used. These
 * release the lock. */
#pragma once

#include "run/claims.h"

/* Answers a device's failure to allocate for a claim, and releases the claim. Frees what was used
 * longest ago, or waits for other threads' work to end. Succeeds if another try is worthwhile. */
vcl_status vcl_evict_for(vcl_claim *claim);

/* Gives the host a copy of everything that `auto` has put on a device. A forked child cannot reach
 * the device, and its program never asked for one. */
vcl_status vcl_evict_copy_back(void);
