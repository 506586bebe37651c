/* Keeps storages alive while a device is still at work in their host memory, after the user has
 * interrupted the wait for it. The graph's lock guards this. */
#pragma once

#include "run/claims.h"

/* Call before releasing the claim. */
void vcl_abandoned_keep(const vcl_claim *claim, const vcl_device *device);
/* Lets go of those whose devices have been waited for since. Very cheap if there are none. */
void vcl_abandoned_sweep(void);
