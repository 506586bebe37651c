/* Running a job, and moving bytes between devices. The lock is released meanwhile, unless
 * the work is too short to be worth it.
 *
 * Where another thread is using a storage these do nothing but wait a moment, and leave `done`
 * false; the caller looks at the graph afresh and calls again. So it is too when a device was full
 * and they have made room on it, and when the user's handler for Ctrl-C has not raised. */
#pragma once

#include "choose/choose.h"

/* Brings the inputs to the chosen worker's device, and runs the tasks. If that is `done`, it has
 * called `settle`, unless that is NULL, before any other thread could see the results. */
vcl_status vcl_run_job(vcl_job *job, const vcl_choice *choice, void (*settle)(void *context),
                       void *context, bool *done);

/* Makes the contents valid in the memory that `device` computes in. */
vcl_status vcl_run_transfer(vcl_storage *storage, vcl_device *device, bool *done);

/* Reads some bytes of a storage that is valid only on a device, and leaves it there. */
vcl_status vcl_run_peek(vcl_storage *storage, int64_t offset, int64_t bytes, void *to, bool *done);

/* Waits for the work queued on every device in the mask `places`. */
vcl_status vcl_run_finish(uint32_t places);
