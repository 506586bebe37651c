/* The choice among the workers that multiply matrices. */
#pragma once

#include "device/device.h"

/* The best worker on `device` for the task's product, whether or not it supports the epilogue; NULL
 * if there is none. `blas` is the user's choice, or NULL. Never releases the graph's lock. */
vcl_status vcl_products_choose(vcl_device *device, const char *blas, const vcl_task *task,
                               vcl_worker **worker);

/* Fails unless `blas` names a worker that is here, or a library that is fit to be one. */
vcl_status vcl_products_check_choice(const char *blas);

/* Lists the workers of every device, up to `capacity`, and returns their number. */
int vcl_products_list(vcl_worker **workers, int capacity);
