/* Runs pieces so that each thread starts on its own stretch of them, and only then helps the
 * others.
 *
 * Successive tasks then give a thread the same part of their arrays, which its caches still hold.
 */
#pragma once

#include "base/threads.h"

/* As vcl_threads_run, but the pieces start in no particular order unless there is one thread. */
void vcl_territories_run(vcl_piece run, void *context, int64_t count, int threads, bool may_borrow);
