/* The loops of split.c, for one block of a row. */
#pragma once

#include "backends/host/statistics/workers.h"

typedef struct {
    vcl_scalar low, high;
    uint8_t picks[256][8]; /* For each mask of eight lanes, the lanes that it has. */
} vcl_sieve;

/* The margin takes a vector that is stored at a part's end. */
typedef struct {
    _Alignas(64) char bytes[3][8 * VCL_BLOCK + 64];
} vcl_parts;

typedef struct {
    int64_t below, within; /* Less than the low bound, and not beyond the high one. */
} vcl_sifted;

/* Takes at most VCL_BLOCK elements. It only counts them if `parts` is NULL. */
typedef vcl_sifted (*vcl_sifter)(const vcl_sieve *sieve, const void *elements, int64_t count,
                                 vcl_parts *parts);

/* By dtype; NULL unless it is an integer or a real number. */
extern const vcl_sifter vcl_sifters_baseline[VCL_DTYPE_COUNT], vcl_sifters_avx2[VCL_DTYPE_COUNT];
