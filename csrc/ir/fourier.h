/* A discrete Fourier transform, as a kind of call.
 *
 * Its nest is (outer, others..., length, inner). The axis `length` is transformed from access 0 to
 * access 1, and then each of the others in place, from the last to the first. The output is dense.
 * The input has any strides that walk the axes before `length` as one. Both have one precision.
 * Half a spectrum has only length / 2 + 1 elements along its axis. */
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

/* The elements along the axis `length` of access `slot`. */
static inline int64_t vcl_fourier_count(int option, int64_t length, int slot) {
    bool is_spectrum = slot == (option & VCL_FOURIER_INVERSE ? 0 : 1);
    return option & VCL_FOURIER_HALF && is_spectrum ? length / 2 + 1 : length;
}

/* The transform of one axis, over (outer, length, inner). */
typedef struct {
    int option;
    int64_t shape[3];
    vcl_access accesses[2];
    double scale; /* What the result is multiplied by, rounded as NumPy rounds it. */
} vcl_fourier_step;

static inline int vcl_fourier_step_count(const vcl_task *task) {
    return task->ndim - 2;
}

void vcl_fourier_step_of(const vcl_task *task, int number, vcl_fourier_step *step);
