/* The storages of one plan, and what it would cost to move them. */
#pragma once

#include "engine/claims.h"
#include "engine/job.h"

/* Each storage is listed once. */
typedef struct {
    int count;
    struct {
        vcl_storage *storage;
        bool is_needed; /* Its present contents are. */
        bool is_written;
    } items[VCL_MAX_CLAIMED];
} vcl_uses;

/* If the jobs `update`, what they do not write of a written buffer has to survive. */
void vcl_uses_list(const vcl_job *jobs, bool update, vcl_uses *uses);

/* The copies that running on `device` takes, if the results have to end up on `home`. Those that
 * will serve later tasks too count only if `counts_lasting`. */
double vcl_uses_transfer_seconds(const vcl_uses *uses, int device, int home, bool counts_lasting);

/* To copy a storage that is valid in the mask `places` to where `device` computes. */
double vcl_uses_move_seconds(const vcl_storage *storage, uint32_t places, int device);
/* Zero for a device that computes in the host's memory. */
double vcl_uses_download_seconds(int device, int64_t bytes);
