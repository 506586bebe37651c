/* Moving arrays off a device. Pinned ones move like any other, and return when next used. These
 * release the lock. */
#pragma once

#include "device/device.h"

/* Frees at least `bytes` on a full device if it can, taking first what was used longest ago and
 * sparing what is claimed. Sets `may_retry` unless there was nothing to take. */
vcl_status vcl_evict(vcl_device *device, int64_t bytes, bool *may_retry);

/* Gives the host a copy of everything that `auto` has put on a device. A forked child cannot reach
 * the device, and its program never asked for one. */
vcl_status vcl_evict_copy_back(void);
