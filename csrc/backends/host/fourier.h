/* Runs a Fourier task on the host's threads, with a library's transforms of whole lines. */
#pragma once

#include "backends/host/host.h"

typedef enum {
    VCL_LINES_FORWARD,
    VCL_LINES_INVERSE,
    VCL_LINES_TO_HALF_EVEN,
    VCL_LINES_TO_HALF_ODD,
    VCL_LINES_FROM_HALF,
    VCL_LINES_COUNT,
} vcl_fourier_lines;

/* For float32, and then float64. Their signature is (n),()->(m), and the scalar is the scale. */
typedef struct {
    vcl_strided_loop loops[VCL_LINES_COUNT][2];
} vcl_fourier_library;

/* Adds the vcl_faults that the processor flagged to `faults`. A loop that returns without having
 * written its output is taken to have lacked memory. */
vcl_status vcl_host_fourier(const vcl_fourier_library *library, const vcl_task *task,
                            const vcl_memory *memory, int threads, unsigned *faults);
