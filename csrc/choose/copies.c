#include "choose/copies.h"

#include "choose/machine.h"
#include "choose/timings.h"

/* Shorter copies show the wait rather than the speed of the bus. */
enum { LEAST_TELLING_BYTES = 8 << 20 };

/* As a way, a device's bus is known by the address of its price. */
static double copy_seconds(int device, vcl_price direction, int64_t bytes) {
    const double *prices = vcl_prices_of(device)->seconds;
    const vcl_timing *timing = vcl_timing_find(vcl_size_class(bytes), &prices[direction]);
    return vcl_timing_is_measured(timing)
               ? vcl_timing_pace(timing) * (double)bytes
               : prices[VCL_PRICE_WAIT] + prices[direction] * (double)bytes;
}

void vcl_copies_observe(int device, vcl_price direction, int64_t bytes, double seconds) {
    vcl_machine_candidates();
    vcl_timing *timing =
        vcl_timing_enter(vcl_size_class(bytes), &vcl_prices_of(device)->seconds[direction]);
    if (vcl_timing_add(timing, seconds / (double)bytes) && bytes >= LEAST_TELLING_BYTES)
        vcl_prices_learn(device, direction, vcl_timing_pace(timing));
}

double vcl_copies_download_seconds(int device, int64_t bytes) {
    return vcl_machine_is_remote(device) ? copy_seconds(device, VCL_PRICE_DOWNLOAD, bytes) : 0;
}

double vcl_copies_move_seconds(const vcl_storage *storage, uint32_t places, int device) {
    if (!places || (places & vcl_machine_place(device)))
        return 0;
    double seconds = places & VCL_ON_HOST
                         ? 0
                         : vcl_copies_download_seconds(__builtin_ctz(places), storage->bytes);
    if (vcl_machine_is_remote(device))
        seconds += copy_seconds(device, VCL_PRICE_UPLOAD, storage->bytes);
    return seconds;
}

double vcl_copies_seconds(const vcl_job *job, int device, int residence, bool counts_lasting) {
    double seconds = 0;
    for (const vcl_use *use = job->uses; use < job->uses + job->use_count; use++) {
        const vcl_storage *storage = use->storage;
        bool is_tied = vcl_storage_is_tied_to_host(storage);
        if (use->is_needed && (counts_lasting || is_tied))
            seconds += vcl_copies_move_seconds(storage, storage->valid, device);
        if (use->is_written)
            seconds += vcl_copies_move_seconds(storage, vcl_machine_place(device),
                                               is_tied ? 0 : residence);
    }
    return seconds;
}
