/* Copies a long row in three parts: what is below two bounds, between them, and above them or NaN.
 * Each part keeps its order, so the threads do not affect the result. */
#pragma once

#include "backends/host/statistics/sift.h"

typedef struct {
    vcl_elements from;
    char *to;
    int64_t length;
    int threads;
    vcl_sieve sieve;                    /* The caller sets its bounds. */
    vcl_sifted counts[VCL_MAX_THREADS]; /* Of each thread's share. */
    int64_t first, end;                 /* Of the middle part. */
} vcl_split;

static inline bool vcl_split_takes(vcl_dtype dtype) {
    return vcl_sifters_baseline[dtype] != NULL;
}

/* A bound that no number of such a dtype is beyond. */
vcl_scalar vcl_split_extreme(vcl_dtype dtype, bool is_high);

/* Finds the middle part. Returns false, with nothing copied, unless that includes these places. */
bool vcl_split_around(vcl_split *self, int64_t least, int64_t most);
