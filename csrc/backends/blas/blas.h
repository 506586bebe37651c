/* Matrix products on the host: the CBLAS libraries found at run time, and our own loops.
 *
 * A library becomes a worker only after it has passed a self-test, and is never unloaded. Every
 * function here may be called from any thread. */
#pragma once

#include "device/device.h"

/* For estimates: a library's flops a second on one core, times the bytes of a real number. */
#define VCL_BLAS_BYTE_FLOPS 3.2e11

/* Remembers the path of NumPy's _multiarray_umath, and loads nothing. */
void vcl_blas_start(const char *numpy_extension_path);
/* The folder that NumPy is installed in, where pip puts other libraries too. */
const char *vcl_blas_package_folder(void);

/* The BLAS that NumPy has already loaded; NULL if there is none or it is unfit. */
vcl_worker *vcl_blas_default(void);

/* The worker "simd": our own loops, for every dtype. */
vcl_worker *vcl_blas_native(void);

/* The worker itself, unless it is a library and a memory limit leaves no room for its buffers: then
 * our own loops. Ask just before the product runs, with its arrays allocated. */
vcl_worker *vcl_blas_within_limit(vcl_worker *worker, const vcl_task *task);

/* The fit libraries, NumPy's first. The first call loads and tests all that it can find. */
int vcl_blas_count(void);
vcl_worker *vcl_blas_worker(int number);
/* Lists those that are loaded already, up to `capacity`, and returns their number. */
int vcl_blas_loaded(vcl_worker **workers, int capacity);

/* Loads only the library that `choice` stands for: a path, or "openblas", "mkl", "blis" or "cblas".
 * If it is absent or unfit, fails with VCL_DEVICE_ERROR and the reason. */
vcl_status vcl_blas_find(const char *choice, vcl_worker **worker);
