/* One loaded CBLAS library: its routines behind calls that hide the dtype and the integer width.
 *
 * Everything is row-major. The caller checks every argument, because a BLAS answers a bad one by
 * printing a message and doing nothing, or by ending the process. */
#pragma once

#include "backends/blas/openmp.h"
#include "base/threads.h"
#include "device/device.h"
#include "ir/product.h"

enum {
    VCL_CBLAS_ROW_MAJOR = 101,
    VCL_CBLAS_NO_TRANS = 111,
    VCL_CBLAS_TRANS = 112,
    VCL_CBLAS_UPPER = 121,
};

/* The routines' types. `Int` is the library's integer, `Element` what its pointers point to, and
 * `Scalar` how it takes alpha and beta: a real by value, a complex number by address. */
// clang-format off
#define VCL_CBLAS_GEMM(Int, Element, Scalar) void (*)(unsigned, unsigned, unsigned, Int, Int, Int, \
    Scalar, const Element *, Int, const Element *, Int, Scalar, Element *, Int)
#define VCL_CBLAS_GEMV(Int, Element, Scalar) void (*)(unsigned, unsigned, Int, Int, \
    Scalar, const Element *, Int, const Element *, Int, Scalar, Element *, Int)
#define VCL_CBLAS_SYRK(Int, Element, Scalar) void (*)(unsigned, unsigned, unsigned, Int, Int, \
    Scalar, const Element *, Int, Scalar, Element *, Int)
#define VCL_CBLAS_DOT(Int, Element) Element (*)(Int, const Element *, Int, const Element *, Int)
#define VCL_CBLAS_DOTU_SUB(Int) void (*)(Int, const void *, Int, const void *, Int, void *)
// clang-format on

typedef void (*vcl_cblas_routine)(void);

typedef enum { VCL_CBLAS_OPENBLAS, VCL_CBLAS_MKL, VCL_CBLAS_BLIS, VCL_CBLAS_OTHER } vcl_cblas_maker;

enum { VCL_CBLAS_MAKER_COUNT = VCL_CBLAS_OTHER + 1 };

/* The workers' names, by maker. */
extern const char *const vcl_cblas_names[VCL_CBLAS_MAKER_COUNT];

typedef struct {
    vcl_worker worker; /* First, so that the library can be had from it. */
    vcl_cblas_maker maker;
    /* The largest dimension or stride that its integers hold. */
    int64_t largest;
    /* From VCL_FLOAT32 to VCL_COMPLEX128. */
    vcl_cblas_routine gemm[4], gemv[4], syrk[4], dot[4];
    /* NULL where the library has none. */
    vcl_cblas_routine get_threads, set_threads, set_spin;
    vcl_openmp openmp;
    /* Runs our jobs on its threads, where they spin between calls; else NULL. */
    vcl_foreign_pool run_on_threads;
    /* Whether several threads are known to be able to call it at once. */
    bool is_reentrant;
    /* Its threads belong to an OpenMP runtime that was loaded before a fork, and are gone. */
    bool lost_threads;
    /* A limit on OpenBLAS is global: the calls that hold one, and the count to go back to. */
    int limit_holders, unlimited_threads;
} vcl_cblas;

/* Whether a library could get the buffers for so many threads. OpenBLAS and BLIS end the process
 * when they cannot. */
bool vcl_cblas_has_room(int threads);

/* Finds the routines in a loaded library, and probes their integer width. */
vcl_status vcl_cblas_bind(void *handle, vcl_cblas *library);

/* A matrix in memory, in a form that the library can address. */
typedef struct {
    void *data;
    vcl_blas_form form;
} vcl_cblas_matrix;

/* c, which is not transposed, receives a b as `mode` says. No size is zero or over `largest`. */
typedef struct {
    vcl_dtype dtype;
    vcl_product_mode mode;
    int64_t m, n, k;
    vcl_cblas_matrix a, b, c;
} vcl_cblas_call;

/* Through dot, gemv or gemm, as the shape allows. */
void vcl_cblas_multiply(const vcl_cblas *library, const vcl_cblas_call *call);
/* Assigns the upper triangle only, where b is the transpose of a. */
void vcl_cblas_multiply_upper(const vcl_cblas *library, const vcl_cblas_call *call);

/* Keeps the library to `threads` threads for this thread's calls, until what it returns is given to
 * vcl_cblas_restore_threads. */
int vcl_cblas_limit_threads(vcl_cblas *library, int threads);
void vcl_cblas_restore_threads(vcl_cblas *library, int token);
/* Call after a product that was large enough for its threads, while any limit still holds. */
void vcl_cblas_lend_threads(const vcl_cblas *library);
/* Before a fork, and in its child. */
void vcl_cblas_prepare_for_fork(const vcl_cblas *library);
void vcl_cblas_forget_threads(vcl_cblas *library);

/* Fills in `worker` for a bound library, and checks its answers. */
vcl_status vcl_cblas_make_worker(vcl_cblas *library);
