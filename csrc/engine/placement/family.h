/* A family is the storages that tasks have linked: an array, what is computed from it, and whatever
 * meets those. It outlives its members, so it stands for a loop's state though each step renews it.
 *
 * For each device, a family keeps the books of a world in which all its work ran there, with the
 * uploads and downloads that would have taken. Its home is the device whose world has been
 * cheapest, and changes only for a lead that covers the move. The graph's lock guards all of this.
 */
#pragma once

#include "engine/placement/uses.h"

/* The arrays are by device index, and hold only for the mask `devices`. */
typedef struct {
    uint32_t devices;
    int home;
    bool is_new;    /* The latest task was its first. */
    bool has_moved; /* Work has run at home since that became its home. */
    bool is_wary;   /* Families like it have done best on the host. */
    uint64_t birth; /* A tick. */
    int64_t bytes, peak_bytes;
    double latest[VCL_MAX_DEVICES]; /* Seconds for the latest task, with its copies. */
    double total[VCL_MAX_DEVICES];  /* Seconds since the family began. */
    /* The same behind the leader, with old history forgiven so that a program can change. */
    double lag[VCL_MAX_DEVICES];
} vcl_books;

/* The books as they will stand after a task, which takes `run` seconds on each of `devices`, and
 * infinitely many where it cannot run. An `imposed` device other than 0 becomes home whatever
 * they say. Changes nothing. */
void vcl_family_forecast(const vcl_uses *uses, uint64_t signature, uint32_t devices,
                         const double *run, int imposed, vcl_books *books);
/* Joins the storages in one family with those books. Without memory for it, does nothing. */
void vcl_family_record(const vcl_uses *uses, uint64_t signature, const double *run,
                       const vcl_books *books);

/* By device, the seconds that have been entered in the books of all families together. */
const double *vcl_family_worlds(void);

/* The host reads so many bytes of a storage, which any other world has to download. */
void vcl_family_note_read(vcl_storage *storage, int64_t bytes);
/* The host waits for the latest task. */
void vcl_family_note_wait(void);
/* The storage's contents no longer come from its family's work. It need not have a family. */
void vcl_family_leave(vcl_storage *storage);

/* Forgets how earlier families fared. */
void vcl_family_clear_omens(void);
