/* What it would cost to move storages between devices. The graph's lock guards all of this. */
#pragma once

#include "choose/prices.h"
#include "device/job.h"

/* The copies that running on `device` takes, if the results have to end up on `residence`. Those
 * that will serve later tasks too count only if `counts_lasting`. */
double vcl_copies_seconds(const vcl_job *job, int device, int residence, bool counts_lasting);

/* To copy a storage that is valid in the mask `places` to where `device` computes. */
double vcl_copies_move_seconds(const vcl_storage *storage, uint32_t places, int device);
/* Zero for a device that computes in the host's memory. */
double vcl_copies_download_seconds(int device, int64_t bytes);

/* `direction` is VCL_PRICE_UPLOAD or VCL_PRICE_DOWNLOAD. */
void vcl_copies_observe(int device, vcl_price direction, int64_t bytes, double seconds);
