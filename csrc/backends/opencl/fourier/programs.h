/* The program for each pass of a transform, and the shape of its groups.
 *
 * There are two kernels. The general one takes its sizes as arguments. The fixed one is compiled
 * for them, and gets the large transforms of a GPU. These parameters steer it:
 *
 *   fft.least          the fewest points, in all lines together, that it is compiled for
 *   fft.held           the most points that an item holds, and so the largest radix: 8 or 16
 *   fft.tile           the most KiB that a group holds
 *   fft.local          the most KiB of local memory that it passes whole points through
 *   fft.least_run      the fewest neighbouring bytes that a pass over columns may fetch
 *   fft.run            the neighbouring bytes that it fetches if there is room
 *   fft.group          lines are added to a group until it has this many items
 *   fft.few_registers  1 limits the registers of an item, on NVIDIA's GPUs */
#pragma once

#include "backends/opencl/program.h"
#include "kernels/fourier_pass.h"

/* What holds for all the passes over some lines. */
typedef struct {
    vcl_dtype real;
    int held;  /* 0 for the general kernel. */
    int group; /* For the fixed one, the most. */
    int tile;  /* The most points in a group. */
    int least_run;
} vcl_cl_fourier_style;

vcl_cl_fourier_style vcl_cl_fourier_style_of(const vcl_cl_device *device, vcl_dtype real,
                                             int64_t length, int64_t lines);
/* For lines of this length, whose points lie `inner` apart. It is at least 8. */
int64_t vcl_cl_fourier_longest_pass(const vcl_cl_fourier_style *style, int64_t length,
                                    int64_t inner);

/* All that decides a source, and so the key of its program. It has no padding. */
typedef struct {
    char family[4];
    int real, group, is_aligned, cuts_loops;
    int tile; /* The general kernel's. The rest is the fixed one's, by the names that it has there.
               */
    int length, width, items, held, actions, has_inner, has_spread, has_turns;
    int pitch, gap_bits, is_split;
    char options[32];
} vcl_cl_fourier_form;

/* Sets the pass's `radices` and `width_bits`. The result refers to `form`. */
vcl_cl_source vcl_cl_fourier_fit(const vcl_cl_device *device, const vcl_cl_fourier_style *style,
                                 fourier_pass *pass, vcl_cl_fourier_form *form);
