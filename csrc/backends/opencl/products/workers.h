/* The three kinds of product worker, for products.c to list. */
#pragma once

#include "backends/opencl/context.h"
#include "ir/product.h"

vcl_worker *vcl_gemm_worker(vcl_cl_device *device);

/* These load and test a library, and fail with the reason if it is absent or unfit. Calls must not
 * overlap. */
vcl_status vcl_clblast_worker(vcl_cl_device *device, vcl_worker **worker);
/* `package_folder` is where pip may have put NVIDIA's libraries. */
vcl_status vcl_cublas_worker(vcl_cl_device *device, const char *package_folder,
                             vcl_worker **worker);

/* A product as a library's strided, batched GEMM takes it. */
typedef struct {
    vcl_product product;
    vcl_blas_form a, b, c; /* c is not transposed. */
    vcl_batch_axis batch;  /* The last axis; the caller loops over the others. */
} vcl_library_product;

/* False unless the task is a plain floating product whose operands a library can address. The
 * generated kernels read any other in place, which beats copying it. */
bool vcl_library_product_read(const vcl_task *task, vcl_library_product *call);
