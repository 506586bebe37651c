/* The loops of block.h, compiled once for each instruction set as LOOP_TABLE. */
#include <math.h>
#include <string.h>

#include "backends/host/random/block.h"
#include "backends/host/random/fractions.h"
#include "base/numeric.h"

#define READER(name)                                                                               \
    static vcl_reading name(const vcl_draw *draw, const vcl_block *restrict block, int64_t start,  \
                            int64_t most, void *restrict out)

#ifdef __AVX2__
#include "backends/host/random/pcg64_avx2.h"
#else
/* Two words are made of each state, since a step has to wait for the one before. */
static void fill_pcg64(vcl_block *block, int64_t first) {
    if (first % 2)
        block->u64[first++] = vcl_pcg64_next(&block->rest);
    vcl_pcg64_leap one = {VCL_PCG64_FACTOR, block->rest.increment};
    vcl_pcg64_leap two = vcl_pcg64_leap_of(one.term, 2);
    vcl_uint128 state = block->rest.state;
    for (int64_t i = first; i < VCL_COUNT_OF(block->u64); i += 2) {
        block->u64[i] = vcl_pcg64_word(vcl_pcg64_after(state, one));
        state = vcl_pcg64_after(state, two);
        block->u64[i + 1] = vcl_pcg64_word(state);
    }
    block->rest.state = state;
}

static inline void fill_uniforms(const vcl_stream *stream, vcl_uint128 state, int64_t words,
                                 void *out, bool is_wide) {
    vcl_pcg64_leap one = vcl_pcg64_tabled(stream, 0, 1), two = vcl_pcg64_tabled(stream, 0, 2);
    for (int64_t i = 0; i + 1 < words; i += 2) {
        vcl_fractions_store(out, i, vcl_pcg64_word(state), is_wide);
        vcl_fractions_store(out, i + 1, vcl_pcg64_word(vcl_pcg64_after(state, one)), is_wide);
        state = vcl_pcg64_after(state, two);
    }
    if (words % 2)
        vcl_fractions_store(out, words - 1, vcl_pcg64_word(state), is_wide);
}
#endif

static void uniforms32(const vcl_stream *stream, vcl_uint128 state, int64_t words, void *out) {
    fill_uniforms(stream, state, words, out, false);
}

static void uniforms64(const vcl_stream *stream, vcl_uint128 state, int64_t words, void *out) {
    fill_uniforms(stream, state, words, out, true);
}

static void twist(uint32_t *words) {
    enum { MIDDLE = 397 };
    for (int64_t i = 0; i < VCL_BLOCK_BYTES / 4; i++) {
        uint32_t joined = (words[i] & 0x80000000) | (words[i + 1] & 0x7FFFFFFF);
        words[i + VCL_TWISTER_WORDS] =
            words[i + MIDDLE] ^ joined >> 1 ^ (-(joined & 1) & 0x9908B0DF);
    }
}

static void temper(vcl_block *restrict block, const uint32_t *restrict words) {
    for (int64_t i = 0; i < VCL_COUNT_OF(block->u32); i++) {
        uint32_t word = words[i] ^ words[i] >> 11;
        word ^= word << 7 & 0x9D2C5680;
        word ^= word << 15 & 0xEFC60000;
        block->u32[i] = word ^ word >> 18;
    }
}

static inline double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The top 53 bits as a fraction. Few processors convert vectors of 64-bit integers, so 52 of them
 * become a mantissa, and the last is added. */
static inline double fraction_of(uint64_t word) {
    const uint64_t one = 0x3FF0000000000000, last_place = 0x3CA0000000000000;
    return from_bits(word >> 12 | one) - 1 + from_bits(-(word >> 11 & 1) & last_place);
}

/* 27 bits of the twister's first word, and then 26 of its second. */
static inline double legacy_fraction_of(uint64_t words) {
    return fraction_of(words >> 5 << 37 | words >> 38 << 11);
}

READER(legacy_uniform) {
    double shift = draw->shift, scale = draw->scale;
    int64_t count = vcl_min(most, VCL_COUNT_OF(block->u64) - start);
    for (int64_t i = 0; i < count; i++)
        ((double *)out)[i] = shift + scale * legacy_fraction_of(block->u64[start + i]);
    return (vcl_reading){count, start + count, count};
}

/* The polar method, in stages so that all but the logarithm is done in vectors. That has to be
 * libm's scalar one, which NumPy calls. */
READER(legacy_pairs) {
    enum { BATCH = 96 };
    double shift = draw->shift, scale = draw->scale, x[BATCH], y[BATCH], square[BATCH], logs[BATCH];
    int64_t count = 0, at = start;
    while (count < most && at < VCL_BLOCK_BYTES / 16) {
        int64_t tried = vcl_min(vcl_min(BATCH, most - count), VCL_BLOCK_BYTES / 16 - at), kept = 0;
        for (int64_t i = 0; i < tried; i++) {
            x[i] = 2 * legacy_fraction_of(block->u64[2 * (at + i)]) - 1;
            y[i] = 2 * legacy_fraction_of(block->u64[2 * (at + i) + 1]) - 1;
            square[i] = x[i] * x[i] + y[i] * y[i];
        }
        for (int64_t i = 0; i < tried; i++) {
            double own = square[i];
            x[kept] = x[i], y[kept] = y[i], square[kept] = own;
            kept += (own < 1) & (own > 0);
        }
        for (int64_t i = 0; i < kept; i++)
            logs[i] = log(square[i]);
        double *pairs = (double *)out + 2 * count;
        for (int64_t i = 0; i < kept; i++) {
            double factor = sqrt(-2 * logs[i] / square[i]);
            pairs[2 * i] = shift + scale * (factor * y[i]);
            pairs[2 * i + 1] = shift + scale * (factor * x[i]);
        }
        count += kept;
        at += tried;
    }
    return (vcl_reading){count, at, 0};
}

/* Lemire's method: the upper half of a unit times the number of values, unless the lower half is
 * among the few that would bias it. Where vectors can multiply, a batch is first read as though
 * none were. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_INTEGERS(name, item, bits, wide)                                                    \
    READER(name) {                                                                                 \
        enum { BATCH = 256 };                                                                      \
        typedef uint##bits##_t unit;                                                               \
        item least = (item)draw->least;                                                            \
        unit values = (unit)(draw->span + 1), bias = values ? (unit)(0 - values) % values : 0;     \
        int64_t count = 0, at = start;                                                             \
        while (count < most && at < VCL_COUNT_OF(block->u##bits)) {                                \
            int64_t tried =                                                                        \
                vcl_min(vcl_min(BATCH, most - count), VCL_COUNT_OF(block->u##bits) - at);          \
            const unit *units = block->u##bits + at;                                               \
            item *to = (item *)out + count;                                                        \
            unit is_mixed = values && (bits == 64 || bias > (unit)-1 / BATCH);                     \
            if (!values)                                                                           \
                for (int64_t i = 0; i < tried; i++)                                                \
                    to[i] = least + units[i];                                                      \
            else if (!is_mixed)                                                                    \
                for (int64_t i = 0; i < tried; i++) {                                              \
                    to[i] = least + (item)((wide)units[i] * values >> bits);                       \
                    is_mixed |= (unit)((wide)units[i] * values) < bias;                            \
                }                                                                                  \
            int64_t kept = is_mixed ? 0 : tried;                                                   \
            for (int64_t i = kept; i < tried; i++) {                                               \
                wide product = (wide)units[i] * values;                                            \
                to[kept] = least + (item)(product >> bits);                                        \
                kept += (unit)product >= bias;                                                     \
            }                                                                                      \
            count += kept;                                                                         \
            at += tried;                                                                           \
        }                                                                                          \
        return (vcl_reading){count, at, 0};                                                        \
    }

/* RandomState keeps a word's low bits, and tries again if they are too much. */
#define DEFINE_LEGACY_INTEGERS(name, item)                                                         \
    READER(name) {                                                                                 \
        item least = (item)draw->least;                                                            \
        uint32_t span = (uint32_t)draw->span, mask = UINT32_MAX >> __builtin_clz(span);            \
        int64_t count = 0, at = start;                                                             \
        if (span == mask) {                                                                        \
            count = vcl_min(most, VCL_COUNT_OF(block->u32) - start);                               \
            for (int64_t i = 0; i < count; i++)                                                    \
                ((item *)out)[i] = least + (block->u32[start + i] & mask);                         \
            at += count;                                                                           \
        }                                                                                          \
        for (; count < most && at < VCL_COUNT_OF(block->u32); at++) {                              \
            uint32_t value = block->u32[at] & mask;                                                \
            ((item *)out)[count] = least + value;                                                  \
            count += value <= span;                                                                \
        }                                                                                          \
        return (vcl_reading){count, at, 0};                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_INTEGERS(integers8, uint8_t, 8, uint16_t)
DEFINE_INTEGERS(integers16, uint16_t, 16, uint32_t)
DEFINE_INTEGERS(integers32, uint32_t, 32, uint64_t)
DEFINE_INTEGERS(integers64, uint64_t, 64, vcl_uint128)
DEFINE_INTEGERS(narrow_integers, uint64_t, 32, uint64_t)
DEFINE_LEGACY_INTEGERS(legacy_int32, uint32_t)
DEFINE_LEGACY_INTEGERS(legacy_int64, uint64_t)

const vcl_random_loops LOOP_TABLE = {
    .fill_pcg64 = fill_pcg64,
    .uniforms = {uniforms32, uniforms64},
    .twist = twist,
    .temper = temper,
    .legacy_uniform = legacy_uniform,
    .legacy_pairs = legacy_pairs,
    .integers = {integers8, integers16, integers32, integers64},
    .narrow_integers = narrow_integers,
    .legacy_int32 = legacy_int32,
    .legacy_int64 = legacy_int64,
};
