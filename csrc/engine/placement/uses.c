#include "engine/placement/uses.h"

#include "engine/placement/history.h"
#include "engine/placement/machine.h"

void vcl_uses_list(const vcl_job *jobs, bool update, vcl_uses *uses) {
    uses->count = 0;
    for (const vcl_job *job = jobs; job; job = job->next) {
        for (int buffer = 0; buffer < job->task.buffer_count; buffer++) {
            int i = 0;
            while (i < uses->count && uses->items[i].storage != job->storages[buffer])
                i++;
            if (i == uses->count) {
                uses->items[uses->count++].storage = job->storages[buffer];
                uses->items[i].is_needed = update;
                uses->items[i].is_written = false;
            }
            uses->items[i].is_needed |= job->task.buffers[buffer].read;
            uses->items[i].is_written |= job->task.buffers[buffer].written;
        }
    }
}

double vcl_uses_download_seconds(int device, int64_t bytes) {
    return vcl_machine_is_remote(device)
               ? vcl_history_transfer_seconds(device, VCL_PRICE_DOWNLOAD, bytes)
               : 0;
}

double vcl_uses_move_seconds(const vcl_storage *storage, uint32_t places, int device) {
    if (!places || (places & vcl_machine_place(device)))
        return 0;
    double seconds =
        places & VCL_ON_HOST ? 0 : vcl_uses_download_seconds(__builtin_ctz(places), storage->bytes);
    if (vcl_machine_is_remote(device))
        seconds += vcl_history_transfer_seconds(device, VCL_PRICE_UPLOAD, storage->bytes);
    return seconds;
}

double vcl_uses_transfer_seconds(const vcl_uses *uses, int device, int home, bool counts_lasting) {
    double seconds = 0;
    for (int i = 0; i < uses->count; i++) {
        const vcl_storage *storage = uses->items[i].storage;
        bool is_tied = vcl_storage_is_tied_to_host(storage);
        if (uses->items[i].is_needed && (counts_lasting || is_tied))
            seconds += vcl_uses_move_seconds(storage, storage->valid, device);
        if (uses->items[i].is_written)
            seconds +=
                vcl_uses_move_seconds(storage, vcl_machine_place(device), is_tied ? 0 : home);
    }
    return seconds;
}
