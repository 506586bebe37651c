/* The part of CLBlast's C interface that we use. A test compares it with clblast_c.h.
 *
 * `Scalar` is how a routine takes alpha and beta: float, double, or a pair of either. Include the
 * OpenCL types first. */
#pragma once

enum { VCL_CLBLAST_ROW_MAJOR = 101, VCL_CLBLAST_NO_TRANS = 111, VCL_CLBLAST_TRANS = 112 };

/* These are passed as cl_float2 and cl_double2 are. */
typedef union {
    _Alignas(8) float parts[2];
} vcl_clblast_float2;
typedef union {
    _Alignas(16) double parts[2];
} vcl_clblast_double2;

// clang-format off
#define VCL_CLBLAST_GEMM(Scalar) int (*)(unsigned, unsigned, unsigned, size_t, size_t, size_t, \
    Scalar, cl_mem, size_t, size_t, cl_mem, size_t, size_t, \
    Scalar, cl_mem, size_t, size_t, cl_command_queue *, cl_event *, cl_mem)
#define VCL_CLBLAST_SCRATCH_SIZE int (*)(unsigned, unsigned, unsigned, size_t, size_t, size_t, \
    size_t, size_t, size_t, size_t, size_t, size_t, cl_command_queue *, size_t *)
#define VCL_CLBLAST_GEMM_BATCHED(Scalar) int (*)(unsigned, unsigned, unsigned, size_t, size_t, size_t, \
    Scalar, cl_mem, size_t, size_t, size_t, cl_mem, size_t, size_t, size_t, \
    Scalar, cl_mem, size_t, size_t, size_t, size_t, cl_command_queue *, cl_event *)
// clang-format on
