/* The choice among the workers that multiply matrices: by the user's word, or by measured time.
 *
 * Only NumPy's BLAS and our own code are there at first. Other libraries are loaded when they are
 * named or listed, or once products have taken long enough to repay it. */
#pragma once

#include "device/device.h"

/* On the host, a product of no more multiplications is over before it could be timed. */
enum { VCL_BRIEF_PRODUCT = 1 << 15 };

/* Call once, before anything else here. Loads nothing. */
void vcl_products_begin(const char *numpy_extension_path);

/* The best worker on `device` for the task's product, whether or not it supports the epilogue; NULL
 * if there is none. `blas` is the user's choice, or NULL; it holds wherever that worker is on the
 * device and can do the product. Changes no later choice, and never releases the graph's lock. */
vcl_status vcl_products_choose(vcl_device *device, const char *blas, const vcl_task *task,
                               vcl_worker **worker);

/* The measured time for products like this one, or failing that the worker's estimate. */
double vcl_products_seconds(vcl_worker *worker, const vcl_task *task);

/* Runs a product and learns from it. `is_forced` says that the user chose the device. `chosen`
 * is replaced if another worker has to stand in for it. */
vcl_status vcl_products_run(vcl_worker **chosen, const vcl_task *task, const vcl_memory *memory,
                            bool is_forced);

/* Runs a brief product with no epilogue on the host, when no worker is forced. */
vcl_status vcl_products_run_brief(const vcl_task *task, const vcl_memory *memory);

/* The fastest device that has the worker `blas`, a name or the path of a library. Fails with
 * VCL_VALUE_ERROR for an unknown name, and with VCL_DEVICE_ERROR and the reason for a worker that
 * is absent or unfit. */
vcl_status vcl_products_home(const char *blas, vcl_device **device);

/* Lists the workers of every device, up to `capacity`, and returns their number. It loads
 * libraries, so call it without the graph's lock. */
int vcl_products_list(vcl_worker **workers, int capacity);
