/* The part of running a job that is done without the graph's lock, with its storages claimed. */
#pragma once

#include "run/journal.h"

/* How a run went, for when the lock is held again. */
typedef struct {
    bool is_prepared; /* Set by the caller, if the worker is known to have its kernels. */
    bool is_timed;    /* Set by the caller, and cleared if the user interrupts the timing. */
    double queuing_seconds, seconds;
    /* It failed after overwriting something that it also reads, so it cannot be run again. */
    bool has_lost_input;
    bool
        has_taught; /* Its failure showed a limit of the device, which the next choice will keep to.
                     */
    /* The user interrupted it, and the device is still at work in the storages' host memory. */
    bool is_abandoned;
    /* The process's limit left no room to compile, which emptying the device would make worse. */
    bool lacks_host_memory;
} vcl_outcome;

/* Brings the inputs to the worker's device and runs the tasks. After a failure, each storage holds
 * what it held before or is marked as lost; except that elements which were only to be written may
 * have been. VCL_RAISED means that the user has interrupted, and nothing that matters has changed.
 */
vcl_status vcl_execute(const vcl_job *job, vcl_worker *worker, vcl_journal *log,
                       vcl_outcome *outcome);

/* Waits, in a way that the user can interrupt, for the queued work that bringing a claimed storage
 * to `device` would wait for. */
vcl_status vcl_execute_await_move(const vcl_storage *storage, vcl_device *device, uint32_t place);
