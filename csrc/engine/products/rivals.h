/* The product workers of each device, and a contest among them for each class of product: its
 * dtype, its layout, and its sizes to within half a doubling. Safe to call from any thread. */
#pragma once

#include "device/device.h"

/* Call once. */
void vcl_rivals_start(void);

/* These two take a plain product. `choose` gives NULL if no worker can do it. */
vcl_worker *vcl_rivals_choose(vcl_device *device, const vcl_task *task);
double vcl_rivals_seconds(vcl_worker *worker, const vcl_task *task);

/* Runs a plain product, timing it if that is free or would teach us something. */
vcl_status vcl_rivals_run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory);

/* Loads the libraries that the time spent on the device's products has come to justify. With the
 * task about to run, `is_forced` says that the user chose the device. */
void vcl_rivals_invest(vcl_worker *worker, const vcl_task *task, bool is_forced);
