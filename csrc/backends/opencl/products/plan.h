/* Chooses the kernel for a product, and how to share the work out. */
#pragma once

#include "backends/opencl/context.h"
#include "ir/product.h"

typedef enum {
    VCL_GEMM_DOTS,   /* kernels/gemv.cl */
    VCL_GEMM_TILES,  /* kernels/gemm_tiles.cl */
    VCL_GEMM_PANELS, /* kernels/gemm_panels.cl */
} vcl_gemm_style;

/* With the task's steps, all that decides the source. The kernels explain the fields. */
typedef struct {
    int style, group, teams, split, symmetric;
    int tile_m, tile_n, tile_k, rows, columns, tensor;
    int run, a_run, b_run, a_along_k, b_along_k;
    int registers; /* For each work-item at most, where the compiler takes a limit; else 0. */
} vcl_gemm_kernel;

/* The kernels' `nest`. */
typedef struct {
    int64_t outer, inner, m, n, k, parts, depth, team, along_k;
} vcl_gemm_nest;

typedef struct {
    vcl_product product;
    vcl_gemm_kernel kernel;
    vcl_gemm_nest nest; /* Of one launch, which covers the last two axes of the batch. */
    int64_t groups;
    double efficiency; /* The expected speed, as a share of the device's ordinary arithmetic. */
} vcl_gemm_plan;

/* `tensor` is the rows of the best float64 tensor-core instruction that may be used, or 0. */
void vcl_gemm_make_plan(const vcl_cl_device *device, const vcl_task *task, int tensor,
                        vcl_gemm_plan *plan);
