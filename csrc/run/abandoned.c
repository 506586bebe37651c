#include "run/abandoned.h"

#include <stdlib.h>

#include "base/alloc.h"

typedef struct kept {
    struct kept *next;
    const vcl_device *device;
    int count;
    vcl_storage *storages[];
} kept;

static kept *all;

/* With no memory for the record, they are kept for good. */
void vcl_abandoned_keep(const vcl_claim *claim, const vcl_device *device) {
    kept *record = vcl_alloc(sizeof *record + (size_t)claim->count * sizeof(vcl_storage *));
    for (int i = 0; i < claim->count; i++)
        vcl_storage_retain(claim->storages[i]);
    if (!record)
        return;
    *record = (kept){all, device, claim->count};
    for (int i = 0; i < claim->count; i++)
        record->storages[i] = claim->storages[i];
    all = record;
}

/* Releasing foreign memory can run any code, so the search starts again after each. */
void vcl_abandoned_sweep(void) {
    for (kept **link = &all; *link;) {
        kept *record = *link;
        if (vcl_ledger_is_busy(record->device)) {
            link = &record->next;
            continue;
        }
        *link = record->next;
        for (int i = 0; i < record->count; i++)
            vcl_storage_release(record->storages[i]);
        free(record);
        link = &all;
    }
}
