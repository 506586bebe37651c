/* A block of a generator's stream, and the loops that fill one and read numbers from it. */
#pragma once

#include "backends/host/host.h"
#include "backends/host/random/draw.h"

/* A whole number of the twister's keys, which fits in the first cache. */
enum { VCL_BLOCK_BYTES = 8 * 4 * VCL_TWISTER_WORDS };

typedef struct {
    union {
        _Alignas(64) uint64_t u64[VCL_BLOCK_BYTES / 8];
        uint32_t u32[VCL_BLOCK_BYTES / 4];
        uint16_t u16[VCL_BLOCK_BYTES / 2];
        uint8_t u8[VCL_BLOCK_BYTES];
    };
    vcl_pcg64 rest; /* It gives the words that follow. */
} vcl_block;

/* Positions count units: the bytes that one attempt at a number takes. */
typedef struct {
    int64_t count; /* Of numbers. */
    int64_t end;   /* After the last unit that was used, which may lie beyond the block. */
    int64_t plain; /* So many units at the start are known to have given a number each. */
} vcl_reading;

/* Reads from `start` until the block ends or `most` numbers are out. */
typedef vcl_reading (*vcl_reader)(const vcl_draw *draw, const vcl_block *block, int64_t start,
                                  int64_t most, void *out);

typedef struct {
    /* Fills the block from word `first` on, and advances its `rest`. */
    void (*fill_pcg64)(vcl_block *block, int64_t first);
    /* Makes uniforms of so many words, from that of `state` on: two float32 of each, or a float64.
     */
    void (*uniforms[2])(const vcl_stream *stream, vcl_uint128 state, int64_t words, void *out);
    /* Appends a block's worth of words to a key. */
    void (*twist)(uint32_t *words);
    void (*temper)(vcl_block *block, const uint32_t *words);
    vcl_reader legacy_uniform;
    vcl_reader legacy_pairs;               /* Its numbers are pairs of normals. */
    vcl_reader integers[4];                /* By the logarithm of their size, which is the unit. */
    vcl_reader narrow_integers;            /* Of 8 bytes, from units of 4. */
    vcl_reader legacy_int32, legacy_int64; /* Both from units of 4. */
} vcl_random_loops;

extern const vcl_random_loops vcl_random_loops_baseline, vcl_random_loops_avx2;

static inline const vcl_random_loops *vcl_random_loops_for_level(void) {
#ifdef __x86_64__
    if (vcl_host_level() > 0)
        return &vcl_random_loops_avx2;
#endif
    return &vcl_random_loops_baseline;
}
