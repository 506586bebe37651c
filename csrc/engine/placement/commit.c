#include "engine/placement/commit.h"

#include <math.h>

#include "engine/placement/call.h"
#include "engine/placement/history.h"
#include "engine/placement/invest.h"
#include "engine/placement/machine.h"
#include "engine/placement/sibling.h"

/* Work that has no choice of device is timed only if that is lost in its own time. */
enum { LEAST_TIMED_POINTS = 1 << 17 };

/* To a family, work that was not weighed is the outside world reading and writing its arrays. */
static void commit_unweighed(vcl_plan *plan, bool is_on_host) {
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int i = 0; i < job->task.buffer_count; i++) {
            vcl_storage *storage = job->storages[i];
            if (storage->family && is_on_host && (job->task.buffers[i].read || plan->updates))
                vcl_family_note_read(storage, storage->bytes);
            if (storage->family && job->task.buffers[i].written)
                vcl_family_leave(storage);
        }
    }
    if (plan->quote.points >= LEAST_TIMED_POINTS) {
        vcl_machine_candidates();
        vcl_quote_measure(&plan->quote, plan->jobs);
    }
}

static void note_wish(vcl_plan *plan) {
    vcl_quote *quote = &plan->quote;
    vcl_books *books = &quote->books;
    vcl_history_note_wish(quote->wish, quote->demand.signature,
                          quote->reason == VCL_REASON_UNREADY);
    books->has_moved |= quote->reason == VCL_REASON_HOME || quote->reason == VCL_REASON_PRECEDENT;
    if (!vcl_quote_is_put_off(quote))
        return;
    /* Results have to go back to the device only if the family is there. */
    int home = books->has_moved ? books->home : 0;
    double on_host = quote->run[0] + vcl_uses_transfer_seconds(&quote->uses, 0, home, true);
    vcl_invest_forgo(quote->wish, quote->wished_worker, plan->jobs, quote->demand.signature,
                     on_host - vcl_quote_trip_seconds(quote, quote->wish));
}

void vcl_commit(vcl_plan *plan) {
    vcl_quote *quote = &plan->quote;
    if (plan->is_unreported)
        return; /* Its maker knows how much of the array it reads. */
    if (plan->worker)
        vcl_invest_note_use(plan->worker->device->index);
    vcl_call_note_task(quote->points, vcl_quote_is_put_off(quote));
    if (!quote->is_weighed) {
        commit_unweighed(plan, !plan->worker || plan->worker->device->shares_host_memory);
        return;
    }
    if (quote->wish != 0)
        note_wish(plan);
    vcl_family_record(&quote->uses, quote->demand.signature, quote->run, &quote->books);
}

/* Timing a device with a queue makes the host wait for it. That is done now and then where the
 * books need it, but never to forced work, which may be meant to overlap with other work. Products
 * time themselves. */
bool vcl_commit_wants_time(const vcl_plan *plan, bool is_profiling) {
    const vcl_device *device = plan->worker->device;
    const vcl_quote *quote = &plan->quote;
    if (!quote->has_demand || plan->jobs->task.kind == VCL_TASK_MATMUL)
        return false;
    return device->shares_host_memory || is_profiling ||
           (quote->is_weighed && quote->reason != VCL_REASON_PRECEDENT &&
            vcl_history_wants_time(device->index, &quote->demand));
}

/* A task that is not timed is not waited for, so the wait is no part of its cost. */
void vcl_commit_time(const vcl_plan *plan, double queuing_seconds, double seconds) {
    const vcl_device *device = plan->worker->device;
    const vcl_demand *demand = &plan->quote.demand;
    if (!device->shares_host_memory)
        vcl_prices_learn_latency(device->index, demand, queuing_seconds, seconds - queuing_seconds);
    double busy = seconds - vcl_prices_of(device->index)->seconds[VCL_PRICE_WAIT];
    vcl_history_add_task(device->index, demand, fmax(busy, queuing_seconds));
    if (plan->quote.is_contested)
        vcl_sibling_record(plan, seconds);
}
