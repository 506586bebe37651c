/* Where arrays belong. A group is the storages that tasks have linked: an array, what is computed
 * from it, and whatever meets those. It outlives its members, so it stands for a loop's state
 * though each step renews that.
 *
 * For each device, a group adds up what all its work would have cost there, with the uploads and
 * downloads that would have taken. It resides where that has been least, and moves only for a lead
 * that covers the move. The graph's lock guards all of this. */
#pragma once

#include "device/job.h"

/* The arrays are by device index, and hold only for the mask `devices`. */
typedef struct {
    uint32_t devices;
    int residence;
    bool has_moved; /* Work has run at its residence since that last changed. */
    bool is_wary;   /* Groups like it have done best on the host. */
    uint64_t birth;
    int64_t bytes, peak_bytes;
    double run[VCL_MAX_DEVICES];    /* Seconds for the latest task; infinite where it cannot run. */
    double latest[VCL_MAX_DEVICES]; /* The same with its copies. */
    double total[VCL_MAX_DEVICES];  /* Seconds since the group began. */
    /* The same behind the leader, but bounded, so that a program can change. */
    double lag[VCL_MAX_DEVICES];
} vcl_costs;

/* Fills in the costs as they will stand after a job, given their `run`. An `imposed` device other
 * than 0 becomes the residence whatever they say. `now` is the birth of a new group. Changes
 * nothing. */
void vcl_residency_forecast(const vcl_job *job, uint32_t devices, int imposed, uint64_t now,
                            vcl_costs *costs);
/* Joins the storages of a job in one group with those costs. Without memory for
 * it, does nothing. */
void vcl_residency_record(const vcl_job *job, const vcl_costs *costs, int ran_on);

/* By device, the seconds that have been entered in the costs of all groups together. */
const double *vcl_residency_totals(void);

/* The host reads so many bytes of a storage, which any other device would have had to download. */
void vcl_residency_note_read(vcl_storage *storage, int64_t bytes);
/* The host waits for the latest task. */
void vcl_residency_note_wait(void);
/* The storage's contents no longer come from its group's work. It need not have a group. */
void vcl_residency_leave(vcl_storage *storage);
