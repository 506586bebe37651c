/* Our own declarations of CUDA and cuBLAS, filled in at run time. */
#pragma once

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

typedef struct {
#define CONSTANT(...)
#define DRIVER(name, parameters) unsigned(*name) parameters; // NOLINT(*-macro-parentheses)
#define CUBLAS DRIVER
#include "backends/opencl/products/cuda.def"
#undef CONSTANT
#undef DRIVER
#undef CUBLAS
} vcl_cuda_api;

extern vcl_cuda_api vcl_cuda;

/* Each fills its rows of `vcl_cuda`. Calls of one must not overlap. */
vcl_status vcl_cuda_load_driver(void);
/* Looks in pip's packages and in the toolkit. Gives the path of the library. */
vcl_status vcl_cuda_load_cublas(const char *package_folder, const char **path);

/* VCL_OK for 0; else a failure that says "CUDA could not <action>". */
vcl_status vcl_cuda_check(unsigned error, const char *action);
