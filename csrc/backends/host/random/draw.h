/* NumPy's random numbers, bit for bit, on all threads. docs/internals/random.md has the method. */
#pragma once

#include <stdbool.h>

#include "backends/host/random/pcg64.h"
#include "base/status.h"

enum { VCL_TWISTER_WORDS = 624 };

/* The fields of NumPy's two states. */
typedef struct {
    vcl_pcg64 pcg;
    int has_half;
    uint32_t half; /* What a draw of 32 bits left of a word. */

    uint32_t key[VCL_TWISTER_WORDS];
    int position; /* In `key`, up to its length. */
    int has_normal;
    double normal; /* The other of a pair. */
} vcl_random_state;

typedef enum {
    /* Generator's, from PCG64. */
    VCL_DRAW_UNIFORM,
    VCL_DRAW_NORMAL, /* Needs vcl_ziggurat_learn. */
    VCL_DRAW_INTEGERS,
    /* RandomState's, from MT19937. Reals have 8 bytes, and integers 4 or 8 and a span below 2^32.
     */
    VCL_DRAW_LEGACY_UNIFORM,
    VCL_DRAW_LEGACY_NORMAL,
    VCL_DRAW_LEGACY_INTEGERS,
    VCL_DRAW_COUNT,
} vcl_draw_kind;

typedef struct {
    vcl_draw_kind kind;
    int item_size;
    double shift, scale;  /* A float64 is `shift + scale * x`. A float32 is left as it is. */
    uint64_t least, span; /* An integer is `least` plus at most `span`, which is not 0. */
} vcl_draw;

/* Writes `count` numbers, at least one, on at most so many threads, and advances the state. For
 * `may_borrow`, see vcl_threads_lend. */
vcl_status vcl_random_draw(const vcl_draw *draw, vcl_random_state *state, void *out, int64_t count,
                           int threads, bool may_borrow);
