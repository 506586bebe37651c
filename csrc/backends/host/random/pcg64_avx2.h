/* `fill_pcg64` and `fill_uniforms` on eight states at once, with products of 32-bit limbs. */
#pragma once

#include <immintrin.h>
#include <string.h>

#include "backends/host/random/block.h"
#include "base/numeric.h"

typedef uint64_t four_words __attribute__((vector_size(32)));

typedef struct {
    four_words low, high;
} four_states;

/* Of the lower 32 bits of each. */
static inline four_words times(four_words a, uint64_t b) {
    return (four_words)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x((long long)b));
}

static inline four_states leap_four(four_states from, vcl_pcg64_leap leap) {
    const uint64_t limb = UINT32_MAX, term = (uint64_t)leap.term;
    uint64_t f0 = (uint64_t)leap.factor, f2 = (uint64_t)(leap.factor >> 64);
    uint64_t f1 = f0 >> 32, f3 = f2 >> 32;
    four_words s0 = from.low, s1 = from.low >> 32, s2 = from.high, s3 = from.high >> 32;
    /* A product and two more limbs fit in a word. */
    four_words first = times(s0, f0) + (term & limb);
    four_words second = times(s0, f1) + (term >> 32) + (first >> 32);
    four_words middle = times(s1, f0) + (second & limb);
    four_words third = times(s0, f2) + times(s1, f1) + times(s2, f0) + (uint64_t)(leap.term >> 64);
    four_words fourth = times(s0, f3) + times(s1, f2) + times(s2, f1) + times(s3, f0);
    return (four_states){(first & limb) | middle << 32,
                         third + (fourth << 32) + (second >> 32) + (middle >> 32)};
}

/* The instruction shifts all out at 64, where C's operator is undefined. */
static inline four_words words_of(four_states states) {
    four_words mixed = states.high ^ states.low, turn = states.high >> 58;
    return mixed >> turn | (four_words)_mm256_sllv_epi64((__m256i)mixed, (__m256i)(64 - turn));
}

static void fill_pcg64(vcl_block *block, int64_t first) {
    enum { LANES = 8, WORDS = VCL_COUNT_OF(block->u64) };
    while (first % LANES)
        block->u64[first++] = vcl_pcg64_next(&block->rest);
    vcl_pcg64 ahead = block->rest;
    four_states states[2] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        vcl_pcg64_next(&ahead);
        states[lane / 4].low[lane % 4] = (uint64_t)ahead.state;
        states[lane / 4].high[lane % 4] = (uint64_t)(ahead.state >> 64);
    }
    vcl_pcg64_leap leap = vcl_pcg64_leap_of(ahead.increment, LANES);
    for (int64_t i = first; i < WORDS; i += LANES) {
        for (int64_t half = 0; half < 2; half++) {
            _mm256_store_si256((__m256i *)&block->u64[i + 4 * half],
                               (__m256i)words_of(states[half]));
            states[half] = leap_four(states[half], leap);
        }
    }
    vcl_pcg64_skip(&block->rest, WORDS - first);
}

/* A float64's top 52 bits become a mantissa, and the last says what to subtract. */
static inline __m256i fractions_of(four_words words, bool is_wide) {
    if (!is_wide) {
        __m256 whole = _mm256_cvtepi32_ps(_mm256_srli_epi32((__m256i)words, 8));
        return (__m256i)(whole * 0x1p-24F);
    }
    __m256d above_one = (__m256d)(words >> 12 | 0x3FF0000000000000);
    __m256d excess =
        _mm256_blendv_pd(_mm256_set1_pd(1), _mm256_set1_pd(1 - 0x1p-53), (__m256d)(words << 52));
    return (__m256i)(above_one - excess);
}

__attribute__((always_inline)) static inline void
fill_uniforms(const vcl_stream *stream, vcl_uint128 state, int64_t words, void *out, bool is_wide) {
    enum { LANES = 8 };
    four_states states[2] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        vcl_uint128 own = vcl_pcg64_after(state, vcl_pcg64_tabled(stream, 0, lane));
        states[lane / 4].low[lane % 4] = (uint64_t)own;
        states[lane / 4].high[lane % 4] = (uint64_t)(own >> 64);
    }
    vcl_pcg64_leap leap = vcl_pcg64_tabled(stream, 0, LANES);
    int64_t done = 0;
    for (; done + LANES <= words; done += LANES) {
        for (int64_t half = 0; half < 2; half++) {
            _mm256_storeu_si256((__m256i *)((char *)out + 8 * (done + 4 * half)),
                                fractions_of(words_of(states[half]), is_wide));
            states[half] = leap_four(states[half], leap);
        }
    }
    __m256i last[2] = {fractions_of(words_of(states[0]), is_wide),
                       fractions_of(words_of(states[1]), is_wide)};
    if (done < words)
        memcpy((char *)out + 8 * done, last, 8 * (size_t)(words - done));
}
