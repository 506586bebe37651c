/* Our own declarations of CUDA and NVIDIA's libraries, filled in at run time. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* The tags are NVIDIA's, so that the functions' types can be compared with theirs. */
struct CUctx_st;
struct CUstream_st;
struct cublasContext;
struct cusolverDnContext;
struct cusolverDnParams;
struct float2;
struct double2;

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
#include "backends/opencl/cuda/cuda.def"
};

#define POINTER(name, parameters) unsigned(*name) parameters; // NOLINT(*-macro-parentheses)

typedef struct {
#define DRIVER POINTER
#include "backends/opencl/cuda/cuda.def"
} vcl_cuda_api;

typedef enum { VCL_CUBLAS, VCL_CUFFT, VCL_CUSOLVER } vcl_cuda_name;

/* One copy of one library. The functions of the others are NULL. */
typedef struct {
#define LIBRARY(owner, name, parameters) POINTER(name, parameters)
#include "backends/opencl/cuda/cuda.def"
    char path[PATH_MAX];
} vcl_cuda_library;

#undef POINTER

extern vcl_cuda_api vcl_cuda;
/* Where pip installs packages. */
extern const char *vcl_cuda_package_folder;

/* Fills `vcl_cuda`. Calls must not overlap. */
vcl_status vcl_cuda_load_driver(void);
/* Fills `library` from each copy in pip's packages and the toolkit in turn, until `start` succeeds
 * with one. CUDA 13's load anywhere, but work only from driver 580 and compute capability 7.5. */
vcl_status vcl_cuda_find(vcl_cuda_name name, vcl_cuda_library *library,
                         vcl_status (*start)(void *context), void *context);

/* VCL_OK for 0; else a failure that says "CUDA could not <action>". */
vcl_status vcl_cuda_check(unsigned error, const char *action);
