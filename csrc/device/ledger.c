#include "device/ledger.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/alloc.h"

typedef struct {
    uint64_t confirmed; /* The last serial that was known to be good when it happened. */
    const char *cause;
} failure;

typedef struct {
    _Atomic uint64_t entered, settled; /* The last serial given; confirmed or condemned. */
    _Atomic uint64_t failure_count;
    const char *_Atomic first, *_Atomic last; /* Of the operations that are not settled. */
    /* Fewer than have happened, if memory ran out; the rest then condemn everything. */
    failure *failures;
    uint64_t recorded, capacity;
} ledger;

static ledger ledgers[VCL_MAX_DEVICES];
/* Guards the lists of failures, so it is not taken until there is one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_written;

vcl_receipt vcl_ledger_open(const vcl_device *device, const char *operation) {
    return (vcl_receipt){device, operation, ledgers[device->index].failure_count, 0};
}

void vcl_ledger_enter(vcl_receipt *receipt) {
    ledger *book = &ledgers[receipt->device->index];
    receipt->serial = ++book->entered;
    if (receipt->serial == book->settled + 1)
        atomic_store_explicit(&book->first, receipt->operation, memory_order_relaxed);
    atomic_store_explicit(&book->last, receipt->operation, memory_order_relaxed);
}

/* Only the first failure after the receipt was opened can concern it. */
vcl_status vcl_ledger_check(const vcl_receipt *receipt) {
    const vcl_device *device = receipt->device;
    if (!device || receipt->failures == ledgers[device->index].failure_count)
        return VCL_OK;
    const ledger *book = &ledgers[device->index];
    pthread_mutex_lock(&lock);
    failure next = receipt->failures < book->recorded ? book->failures[receipt->failures]
                                                      : (failure){0, "an error"};
    pthread_mutex_unlock(&lock);
    if (receipt->serial <= next.confirmed)
        return VCL_OK;
    return vcl_fail(VCL_DEVICE_ERROR,
                    "the array is lost: %s (%s) failed with %s while the '%s' that computes it was "
                    "queued",
                    device->id, device->name, next.cause, receipt->operation);
}

bool vcl_ledger_is_busy(const vcl_device *device) {
    return ledgers[device->index].settled < ledgers[device->index].entered;
}

uint64_t vcl_ledger_mark(const vcl_device *device) {
    return ledgers[device->index].entered;
}

void vcl_ledger_confirm(const vcl_device *device, uint64_t mark) {
    ledger *book = &ledgers[device->index];
    uint64_t settled = book->settled;
    while (settled < mark && !atomic_compare_exchange_weak(&book->settled, &settled, mark)) {
    }
}

static void record(ledger *book, failure news) {
    if (book->recorded == book->capacity) {
        uint64_t capacity = 2 * book->capacity + 8;
        failure *grown = vcl_alloc_resize(book->failures, capacity * sizeof *grown);
        if (!grown)
            return;
        book->failures = grown;
        book->capacity = capacity;
    }
    if (book->recorded == book->failure_count)
        book->failures[book->recorded++] = news;
}

void vcl_ledger_condemn(const vcl_device *device, const char *cause) {
    ledger *book = &ledgers[device->index];
    const char *first = book->first, *last = book->last;
    bool was_busy = vcl_ledger_is_busy(device) && first;
    pthread_mutex_lock(&lock);
    record(book, (failure){book->settled, cause});
    book->failure_count++;
    vcl_ledger_confirm(device, book->entered);
    pthread_mutex_unlock(&lock);
    if (was_busy && first == last)
        vcl_status_describe("%s; the work queued was '%s'", vcl_status_message(), last);
    else if (was_busy)
        vcl_status_describe("%s; the work queued ran from '%s' to '%s'", vcl_status_message(),
                            first, last);
}

void vcl_ledger_note_write(void) {
    has_written = true;
}

bool vcl_ledger_take_writes(void) {
    bool noted = has_written;
    has_written = false;
    return noted;
}
