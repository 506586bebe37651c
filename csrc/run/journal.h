/* Times taken outside the graph's lock wait here until it is held again: lines for the profile,
 * and samples for the cost model. */
#pragma once

#include "choose/prices.h"
#include "device/hooks.h"
#include "run/claims.h"

enum { VCL_JOURNAL_TRANSFERS = 8 };

typedef struct {
    bool is_profiling;
    int report_count, transfer_count;
    vcl_report reports[2 * VCL_MAX_USES + 2];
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

/* Makes room for a claimed storage in `place`, the bit of `valid` for the host or for `device`, and
 * copies its contents there if they are `needed`. */
vcl_status vcl_journal_bring(vcl_journal *log, vcl_storage *storage, vcl_device *device,
                             uint32_t place, bool needed);

static inline vcl_status vcl_journal_fetch(vcl_journal *log, vcl_storage *storage) {
    return vcl_journal_bring(log, storage, NULL, VCL_ON_HOST, true);
}
