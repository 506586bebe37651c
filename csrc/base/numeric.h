/* Small integer helpers. */
#pragma once

#include <stdint.h>

#define VCL_COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int64_t vcl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t vcl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t vcl_abs(int64_t a) {
    return a < 0 ? -a : a;
}

/* For a >= 0 and b > 0. */
static inline int64_t vcl_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t vcl_round_up(int64_t a, int64_t multiple) {
    return vcl_ceil_div(a, multiple) * multiple;
}
