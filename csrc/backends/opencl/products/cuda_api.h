/* Our own declarations of CUDA and cuBLAS, filled in at run time. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* The tags are NVIDIA's, so that the functions' types can be compared with theirs. */
struct CUctx_st;
struct CUstream_st;
struct cublasContext;

struct CUuuid_st {
    char bytes[16];
};

struct CUmemLocation_st {
    unsigned type;
    int id;
};

struct CUmemAllocationProp_st {
    unsigned type, requestedHandleTypes;
    struct CUmemLocation_st location;
    void *win32HandleMetaData;
    unsigned char allocFlags[8];
};

struct CUmemAccessDesc_st {
    struct CUmemLocation_st location;
    unsigned flags;
};

enum {
#define CONSTANT(name, value) name = (value),
#define DRIVER(...)
#define CUBLAS(...)
#include "backends/opencl/products/cuda.def"
#undef CONSTANT
#undef DRIVER
#undef CUBLAS
};

#define CONSTANT(...)
#define POINTER(name, parameters) unsigned(*name) parameters; // NOLINT(*-macro-parentheses)

typedef struct {
#define DRIVER POINTER
#define CUBLAS(...)
#include "backends/opencl/products/cuda.def"
#undef DRIVER
#undef CUBLAS
} vcl_cuda_api;

typedef struct {
#define DRIVER(...)
#define CUBLAS POINTER
#include "backends/opencl/products/cuda.def"
#undef DRIVER
#undef CUBLAS
    char path[PATH_MAX];
} vcl_cublas_api;

#undef CONSTANT
#undef POINTER

extern vcl_cuda_api vcl_cuda;

/* Fills `vcl_cuda`. Calls must not overlap. */
vcl_status vcl_cuda_load_driver(void);
/* Fills `cublas` from each copy in pip's packages and the toolkit in turn, until `start` succeeds
 * with one. cuBLAS 13 loads anywhere, but works only from driver 580 and compute capability 7.5. */
vcl_status vcl_cuda_find_cublas(const char *package_folder, vcl_cublas_api *cublas,
                                vcl_status (*start)(void *context), void *context);

/* VCL_OK for 0; else a failure that says "CUDA could not <action>". */
vcl_status vcl_cuda_check(unsigned error, const char *action);
