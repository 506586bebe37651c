/* Running a placed plan, and moving bytes between devices. The lock is released meanwhile, unless
 * the work is too short to be worth it.
 *
 * Where another thread is using a storage these do nothing but wait a moment, and leave `done`
 * false; the caller looks at the graph afresh and calls again. So it is too when a device was full
 * and they have made room on it, and when the user's handler for Ctrl-C has not raised. */
#pragma once

#include "engine/plan.h"

/* Brings the inputs to the worker's device, runs the jobs, and settles the outputs. */
vcl_status vcl_run_plan(vcl_plan *plan, bool *done);

/* Makes the contents valid in the memory that `device` computes in. */
vcl_status vcl_run_transfer(vcl_storage *storage, vcl_device *device, bool *done);

/* Reads some bytes of a storage that is valid only on a device, and leaves it there. */
vcl_status vcl_run_peek(vcl_storage *storage, int64_t offset, int64_t bytes, void *to, bool *done);

/* Waits for the work queued on every device in the mask `places`. */
vcl_status vcl_run_finish(uint32_t places);
