/* The core's heap. Every allocation passes through here, so that tests can make any one fail.
 *
 * On failure these return NULL with the message set; the caller returns VCL_MEMORY_ERROR.
 * Release with free(). Array data comes from device/pool.h instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *vcl_alloc(size_t bytes);
void *vcl_alloc_zeroed(size_t bytes);
void *vcl_alloc_aligned(size_t alignment, size_t bytes);
/* Leaves `block` as it was on failure. */
void *vcl_alloc_resize(void *block, size_t bytes);

/* For tests: the allocation after `count` more fails, once. Returns what was left of the previous
 * count, negative if it ran out. A negative `count` turns this off. */
int64_t vcl_alloc_fail_after(int64_t count);
/* Whether such a failure is still to come. */
bool vcl_alloc_is_failing(void);
/* Counts one allocation made by other means, and says whether it has to fail. */
bool vcl_alloc_must_fail(void);
