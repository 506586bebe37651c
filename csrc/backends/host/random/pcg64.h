/* NumPy's PCG64: a congruential generator of 128 bits, whose word is a rotation of each state. */
#pragma once

#include "ir/kinds/random.h"

typedef unsigned __int128 vcl_uint128;

typedef struct {
    vcl_uint128 state, increment;
} vcl_pcg64;

/* Any number of steps takes a state to `state * factor + term`. */
typedef struct {
    vcl_uint128 factor, term;
} vcl_pcg64_leap;

#define VCL_PCG64_FACTOR ((vcl_uint128)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645)

static inline vcl_halves vcl_pcg64_split(vcl_uint128 number) {
    return (vcl_halves){(uint64_t)number, (uint64_t)(number >> 64)};
}

static inline vcl_uint128 vcl_pcg64_join(vcl_halves halves) {
    return (vcl_uint128)halves.high << 64 | halves.low;
}

static inline vcl_uint128 vcl_pcg64_after(vcl_uint128 state, vcl_pcg64_leap leap) {
    return state * leap.factor + leap.term;
}

static inline vcl_pcg64_leap vcl_pcg64_leap_of(vcl_uint128 increment, uint64_t steps) {
    vcl_pcg64_leap total = {1, 0}, power = {VCL_PCG64_FACTOR, increment};
    for (; steps; steps >>= 1) {
        if (steps & 1)
            total =
                (vcl_pcg64_leap){total.factor * power.factor, vcl_pcg64_after(total.term, power)};
        power = (vcl_pcg64_leap){power.factor * power.factor, vcl_pcg64_after(power.term, power)};
    }
    return total;
}

static inline void vcl_pcg64_skip(vcl_pcg64 *self, uint64_t steps) {
    self->state = vcl_pcg64_after(self->state, vcl_pcg64_leap_of(self->increment, steps));
}

static inline vcl_pcg64_leap vcl_pcg64_tabled(const vcl_stream *stream, int level, int digit) {
    const vcl_leap *leap = &stream->leaps[level][digit];
    return (vcl_pcg64_leap){vcl_pcg64_join(leap->factor), vcl_pcg64_join(leap->term)};
}

/* With a product for each digit of `steps`, where vcl_pcg64_skip takes four for each bit. */
static inline vcl_uint128 vcl_pcg64_jump(const vcl_stream *stream, vcl_uint128 state,
                                         uint64_t steps) {
    for (int level = 0; steps; level++, steps >>= VCL_LEAP_BITS)
        state = vcl_pcg64_after(
            state, vcl_pcg64_tabled(stream, level, (int)(steps % (1 << VCL_LEAP_BITS))));
    return state;
}

/* The word that was given on reaching this state. */
static inline uint64_t vcl_pcg64_word(vcl_uint128 state) {
    uint64_t high = (uint64_t)(state >> 64), mixed = high ^ (uint64_t)state, turn = high >> 58;
    return mixed >> turn | mixed << (-turn & 63);
}

static inline uint64_t vcl_pcg64_next(vcl_pcg64 *self) {
    self->state = self->state * VCL_PCG64_FACTOR + self->increment;
    return vcl_pcg64_word(self->state);
}
