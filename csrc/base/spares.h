/* A few freed blocks of one size, kept for reuse. An operation on a small array makes and drops
 * several small objects, and malloc would cost more than its arithmetic. The caller's lock guards
 * them. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"

#ifdef __SANITIZE_ADDRESS__
enum { VCL_MOST_SPARES = 0 }; /* Reuse would hide a use after free. */
#else
enum { VCL_MOST_SPARES = 16 };
#endif

typedef struct {
    int count;
    void *blocks[VCL_MOST_SPARES + 1];
} vcl_spares;

/* As vcl_alloc; `bytes` is the same on every call. */
static inline void *vcl_spares_take(vcl_spares *spares, size_t bytes) {
    return spares->count > 0 && !vcl_alloc_is_failing() ? spares->blocks[--spares->count]
                                                        : vcl_alloc(bytes);
}

static inline void vcl_spares_give(vcl_spares *spares, void *block) {
    if (spares->count < VCL_MOST_SPARES)
        spares->blocks[spares->count++] = block;
    else
        free(block);
}
