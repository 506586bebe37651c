#include "run/journal.h"

#include "base/clock.h"
#include "base/numeric.h"
#include "choose/copies.h"
#include "choose/timings.h"
#include "device/registry.h"
#include "ir/sizes.h"

vcl_status vcl_journal_open(vcl_journal *log) {
    vcl_settings settings;
    VCL_TRY(vcl_hooks.settings(&settings));
    log->is_profiling = settings.is_profiling;
    log->report_count = log->transfer_count = 0;
    return VCL_OK;
}

vcl_status vcl_journal_close(const vcl_journal *log) {
    for (int i = 0; i < log->transfer_count; i++)
        vcl_copies_observe(log->transfers[i].device, log->transfers[i].way, log->transfers[i].bytes,
                           log->transfers[i].seconds);
    for (int i = 0; i < log->report_count; i++)
        VCL_TRY(vcl_hooks.report(&log->reports[i]));
    return VCL_OK;
}

double vcl_journal_now(const vcl_journal *log) {
    return log->is_profiling ? vcl_clock_seconds() : 0;
}

void vcl_journal_add(vcl_journal *log, vcl_report report) {
    if (log->is_profiling && log->report_count < VCL_COUNT_OF(log->reports)) {
        report.seconds = vcl_clock_seconds() - report.start;
        log->reports[log->report_count++] = report;
    }
}

void vcl_journal_add_transfer(vcl_journal *log, const vcl_device *to, int64_t bytes, double start) {
    vcl_journal_add(log, (vcl_report){"transfer", to->id, "copy", .start = start, .bytes = bytes});
}

static vcl_status copy(vcl_journal *log, vcl_storage *storage, vcl_device *device, vcl_price way) {
    bool uploads = way == VCL_PRICE_UPLOAD;
    bool is_timed = storage->bytes >= VCL_LEAST_TIMED_BYTES && !device->shares_host_memory &&
                    log->transfer_count < VCL_JOURNAL_TRANSFERS;
    /* The copy would wait for the work queued before it in any case. */
    if (is_timed)
        VCL_TRY(device->finish(device));
    double start = vcl_journal_now(log), timed_start = vcl_timings_now();
    VCL_TRY(uploads ? vcl_storage_upload(storage, device) : vcl_storage_download(storage));
    if (is_timed) {
        int i = log->transfer_count++;
        log->transfers[i].device = device->index;
        log->transfers[i].way = way;
        log->transfers[i].bytes = storage->bytes;
        log->transfers[i].seconds = vcl_timings_now() - timed_start;
    }
    vcl_journal_add_transfer(log, uploads ? device : vcl_registry_host(), storage->bytes, start);
    return VCL_OK;
}

vcl_status vcl_journal_bring(vcl_journal *log, vcl_storage *storage, vcl_device *device,
                             uint32_t place, bool needed) {
    if (needed)
        VCL_TRY(vcl_storage_check(storage));
    if (storage->valid & place)
        return VCL_OK;
    bool is_remote = place != VCL_ON_HOST;
    if (!needed || !storage->valid) {
        VCL_TRY(is_remote ? vcl_storage_reserve(storage, device)
                          : vcl_storage_reserve_host(storage));
        if (needed)
            storage->valid = place;
        return VCL_OK;
    }
    if (!(storage->valid & VCL_ON_HOST))
        VCL_TRY(copy(log, storage, vcl_storage_device_copy(storage)->device, VCL_PRICE_DOWNLOAD));
    return is_remote ? copy(log, storage, device, VCL_PRICE_UPLOAD) : VCL_OK;
}
