/* Host memory for array data. Fresh pages cost more than most arithmetic, so large blocks use huge
 * pages and are kept for reuse, within a bound. Safe to call from any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Uninitialised bytes, aligned to at least 64, and to a page if there are many. If the system
 * refuses, empties the pool and tries again; then returns NULL with the message set. */
void *vcl_pool_take(int64_t bytes);
/* A large block that the system has zeroed and nobody has touched, so it costs nothing yet. NULL if
 * an idle block would serve, or there is no memory. */
void *vcl_pool_take_untouched(int64_t bytes);
/* `bytes` is the size that the block was taken with. */
void vcl_pool_give(void *block, int64_t bytes);
/* Returns every idle block to the system. */
void vcl_pool_empty(void);

extern atomic_bool vcl_pool_has_grown;
void vcl_pool_empty_if_limited(void);

/* Call before other code may allocate: under a limit on memory, idle blocks could make that fail.
 */
static inline void vcl_pool_make_way(void) {
    if (atomic_load_explicit(&vcl_pool_has_grown, memory_order_relaxed))
        vcl_pool_empty_if_limited();
}

typedef struct {
    int64_t live_bytes, peak_bytes; /* Taken and not given back, now and at most. */
    int64_t idle_bytes;             /* Kept for reuse. */
    int64_t takes, fresh_takes;     /* All blocks taken, and those that were not reused. */
} vcl_pool_counters;

/* Reads the counters, and starts the peak again from the live bytes. */
vcl_pool_counters vcl_pool_read_counters(void);
