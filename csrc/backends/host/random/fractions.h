/* NumPy's ways from random bits to a number from 0 up to 1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline double vcl_fraction64(uint64_t word) {
    return (double)(int64_t)(word >> 11) * 0x1p-53;
}

static inline float vcl_fraction32(uint32_t half) {
    return (float)(int32_t)(half >> 8) * 0x1p-24F;
}

/* Stores what one word gives in the eight bytes numbered `at`. */
static inline void vcl_fractions_store(void *out, int64_t at, uint64_t word, bool is_wide) {
    if (is_wide) {
        ((double *)out)[at] = vcl_fraction64(word);
    } else {
        ((float *)out)[2 * at] = vcl_fraction32((uint32_t)word);
        ((float *)out)[2 * at + 1] = vcl_fraction32((uint32_t)(word >> 32));
    }
}
