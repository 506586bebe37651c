/* A discrete Fourier transform along one axis, as a kind of call.
 *
 * Its nest is (outer, length, inner). Access 0 is the input, with any strides, and access 1 the
 * output, which is dense. Both have one precision. Half a spectrum has only length / 2 + 1 elements
 * along the middle axis. */
#pragma once

#include "ir/kind.h"

extern const vcl_kind vcl_fourier_kind;

/* The bits of the task's option. */
enum {
    VCL_FOURIER_INVERSE = 1,
    /* From real values to half their spectrum, or back. Otherwise the output is complex and whole,
     * and the input may be real or complex. */
    VCL_FOURIER_HALF = 2,
    VCL_FOURIER_OVER_LENGTH = 4, /* The result is divided by the length, */
    VCL_FOURIER_OVER_ROOT = 8,   /* or by its square root. */
    VCL_FOURIER_WIDENS = 16,     /* The host computes in float64, whatever the precision. */
    VCL_FOURIER_INEXACT = 32, /* The last bits are not those of the function that it stands for. */
};

/* The elements along the middle axis of access `slot`. */
static inline int64_t vcl_fourier_count(int option, int64_t length, int slot) {
    bool is_spectrum = slot == (option & VCL_FOURIER_INVERSE ? 0 : 1);
    return option & VCL_FOURIER_HALF && is_spectrum ? length / 2 + 1 : length;
}

/* What the result is multiplied by, rounded as NumPy rounds it. */
double vcl_fourier_scale(const vcl_task *task);
