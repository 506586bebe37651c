/* Matrix products on the host: the CBLAS libraries found at run time, and our own loops.
 *
 * A library becomes a worker only after it has passed a self-test, and is never unloaded. Every
 * function here may be called from any thread. */
#pragma once

#include "device/device.h"

/* For estimates: a library's flops a second on one core, times the bytes of a real number. */
#define VCL_BLAS_BYTE_FLOPS 3.2e11

/* Takes the path of NumPy's _multiarray_umath, and loads nothing. */
void vcl_blas_register(const char *numpy_extension_path);
/* The folder that NumPy is installed in, where pip puts other libraries too. */
const char *vcl_blas_package_folder(void);

/* The BLAS that NumPy has already loaded; NULL if there is none or it is unfit. */
vcl_worker *vcl_blas_default(void);

/* The worker "simd": our own loops, for every dtype. */
vcl_worker *vcl_blas_native(void);

/* A product of no more multiplications is over before it could be planned. This runs one that has
 * no epilogue. */
enum { VCL_BRIEF_PRODUCT = 1 << 15 };
vcl_status vcl_blas_run_brief(const vcl_task *task, const vcl_memory *memory);

/* Loads only the library that `choice` stands for: a path, or "openblas", "mkl", "blis" or "cblas".
 * If it is absent or unfit, fails with VCL_DEVICE_ERROR and the reason. */
vcl_status vcl_blas_find(const char *choice, vcl_worker **worker);
