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
    int64_t end;   /* Ours: the unit after the last that the latest draw used. */

    uint32_t key[VCL_TWISTER_WORDS];
    int position; /* In `key`, up to its length. */
    int has_normal;
    double normal; /* The other of a pair. */
} vcl_random_state;

typedef enum {
    /* Generator's, from PCG64. */
    VCL_DRAW_UNIFORM, /* Only ever recorded; see VCL_STEP_UNIFORM. */
    VCL_DRAW_NORMAL,  /* Needs vcl_ziggurat_learn. */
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

/* PCG64's stream is taken to begin one word early, with the half that the state has kept. These
 * count its units of so many bytes: where a draw begins, and where one has ended. */
static inline int64_t vcl_random_first_unit(const vcl_random_state *state, int64_t unit) {
    return (state->has_half && unit < 8 ? 4 : 8) / unit;
}
void vcl_random_advance(vcl_random_state *state, int64_t end, int64_t unit);

/* Writes `count` numbers, at least one, on at most so many threads, and advances the state. For
 * `may_borrow`, see vcl_threads_lend. */
vcl_status vcl_random_draw(const vcl_draw *draw, vcl_random_state *state, void *out, int64_t count,
                           int threads, bool may_borrow);
