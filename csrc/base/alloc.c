#include "base/alloc.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/status.h"

static _Atomic int64_t until_failure = -1;

int64_t vcl_alloc_fail_after(int64_t count) {
    return atomic_exchange(&until_failure, count);
}

bool vcl_alloc_is_failing(void) {
    return atomic_load_explicit(&until_failure, memory_order_relaxed) >= 0;
}

bool vcl_alloc_must_fail(void) {
    return vcl_alloc_is_failing() && atomic_fetch_sub(&until_failure, 1) == 0;
}

static void *checked(void *block, size_t bytes) {
    if (!block)
        vcl_status_describe("cannot allocate %zu bytes", bytes);
    return block;
}

void *vcl_alloc(size_t bytes) {
    return checked(vcl_alloc_must_fail() ? NULL : malloc(bytes ? bytes : 1), bytes);
}

void *vcl_alloc_zeroed(size_t bytes) {
    return checked(vcl_alloc_must_fail() ? NULL : calloc(1, bytes ? bytes : 1), bytes);
}

void *vcl_alloc_aligned(size_t alignment, size_t bytes) {
    void *block = NULL;
    if (vcl_alloc_must_fail() || posix_memalign(&block, alignment, bytes ? bytes : 1) != 0)
        block = NULL;
    return checked(block, bytes);
}

void *vcl_alloc_resize(void *block, size_t bytes) {
    return checked(vcl_alloc_must_fail() ? NULL : realloc(block, bytes ? bytes : 1), bytes);
}
