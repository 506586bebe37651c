/* Times taken outside the graph's lock wait here until it is held again: lines for the profile,
 * and samples for the cost model. */
#pragma once

#include "engine/claims.h"
#include "engine/placement/prices.h"
#include "engine/runtime.h"

enum { VCL_JOURNAL_TRANSFERS = 8 };

typedef struct {
    bool is_profiling;
    int report_count, transfer_count;
    vcl_report reports[2 * VCL_MAX_CLAIMED + 2];
    struct {
        int device;
        vcl_price way;
        int64_t bytes;
        double seconds;
    } transfers[VCL_JOURNAL_TRANSFERS];
} vcl_journal;

/* These two need the lock, and the rest do not. Anything may happen to the graph during `close`. */
vcl_status vcl_journal_open(vcl_journal *log);
vcl_status vcl_journal_close(const vcl_journal *log);

/* For a report's `start`. */
double vcl_journal_now(const vcl_journal *log);
/* Takes the report to end now. */
void vcl_journal_add(vcl_journal *log, vcl_report report);
void vcl_journal_add_transfer(vcl_journal *log, const vcl_device *to, int64_t bytes, double start);

/* Makes room for a claimed storage where `device` computes, and copies its contents there if they
 * are `needed`. */
vcl_status vcl_journal_bring(vcl_journal *log, vcl_storage *storage, vcl_device *device,
                             bool needed);
