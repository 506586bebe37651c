/* The known-answer tests that a library's worker passes before it is trusted. */
#pragma once

#include "device/device.h"

/* Runs small products of a floating `dtype` on the worker's device, in each form that a library has
 * its own routine for. Fails with VCL_DEVICE_ERROR, and says which, if an answer is wrong. */
vcl_status vcl_self_test(vcl_worker *worker, vcl_dtype dtype);

/* One such product, of dense m by k and k by n matrices. */
vcl_status vcl_self_test_product(vcl_worker *worker, vcl_dtype dtype, int m, int n, int k);

/* The same for each form of transform in one precision, and for factorisations. */
vcl_status vcl_self_test_fourier(vcl_worker *worker, vcl_dtype real);
vcl_status vcl_self_test_factors(vcl_worker *worker);

/* Runs a task whose one buffer is `data`, on the worker's device. */
vcl_status vcl_self_test_run(vcl_worker *worker, const vcl_task *task, void *data, int64_t bytes);
