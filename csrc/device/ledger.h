/* Which of a device's queued work is known to have succeeded.
 *
 * A driver accepts a kernel now, and says at some later wait that something has failed, without
 * saying what. All the work since the last good wait is then condemned. Whatever a device writes
 * therefore gets a receipt, which is checked before it is believed. Any thread may call these. */
#pragma once

#include "device/device.h"

typedef struct {
    const vcl_device *device; /* NULL if there is nothing to check. */
    const char *operation;    /* A string that lasts. */
    uint64_t failures, serial;
} vcl_receipt;

/* Open it before checking the work's inputs, and enter it once the work is queued. */
vcl_receipt vcl_ledger_open(const vcl_device *device, const char *operation);
void vcl_ledger_enter(vcl_receipt *receipt);
/* Fails with VCL_DEVICE_ERROR if the work has been condemned. */
vcl_status vcl_ledger_check(const vcl_receipt *receipt);

/* Whether any work has been entered since the last wait. */
bool vcl_ledger_is_busy(const vcl_device *device);

/* For a backend: takes a mark before a wait, to confirm if the wait succeeds. */
uint64_t vcl_ledger_mark(const vcl_device *device);
void vcl_ledger_confirm(const vcl_device *device, uint64_t mark);
/* Names the operations in the status message too. `cause` is a string that lasts. */
void vcl_ledger_condemn(const vcl_device *device, const char *cause);

/* A worker that fails may have queued some of its writes already. A backend notes each, and the
 * engine asks whether this thread has noted any since it last asked. */
void vcl_ledger_note_write(void);
bool vcl_ledger_take_writes(void);
