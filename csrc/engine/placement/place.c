#include "engine/placement/place.h"

#include <math.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/threads.h"
#include "engine/placement/history.h"
#include "engine/placement/invest.h"
#include "engine/placement/machine.h"
#include "engine/products/products.h"

enum {
    /* No device could start on less than this before the host had finished. */
    SLIGHT_POINTS = 16384,
    SLIGHT_BYTES = 128 << 10,
    /* Work that has no choice of device is timed only if that is lost in its own time. */
    LEAST_TIMED_POINTS = 1 << 18,
    FIRST_AUDIT = 8,
    AUDIT_PERIOD = 128,
};

static bool is_product(const vcl_plan *plan) {
    return plan->jobs->task.kind == VCL_TASK_MATMUL;
}

static double count_points(const vcl_plan *plan) {
    double points = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        points += (double)vcl_task_points(&job->task);
    return points;
}

/* A few elements of a family's large array are not slight: writing them on the host would undo the
 * array's upload. */
static bool is_slight(const vcl_plan *plan) {
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int i = 0; i < job->task.buffer_count; i++) {
            const vcl_storage *storage = job->storages[i];
            if ((storage->valid && !(storage->valid & VCL_ON_HOST)) ||
                (storage->family && storage->bytes > SLIGHT_BYTES))
                return false;
        }
    }
    return count_points(plan) < SLIGHT_POINTS;
}

static void list_uses(const vcl_plan *plan, vcl_uses *uses) {
    uses->count = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int buffer = 0; buffer < job->task.buffer_count; buffer++) {
            int i = 0;
            while (i < uses->count && uses->items[i].storage != job->storages[buffer])
                i++;
            if (i == uses->count) {
                uses->items[uses->count++].storage = job->storages[buffer];
                uses->items[i].is_needed = plan->updates;
                uses->items[i].is_written = false;
            }
            uses->items[i].is_needed |= job->task.buffers[buffer].read;
            uses->items[i].is_written |= job->task.buffers[buffer].written;
        }
    }
}

static void measure(vcl_plan *plan) {
    if (!plan->quote.has_demand)
        vcl_demand_measure(plan->jobs, &plan->quote.demand);
    plan->quote.has_demand = true;
}

static bool can_hold(const vcl_device *device, const vcl_plan *plan) {
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        if (!device->has_float64 && vcl_task_needs_float64(&job->task))
            return false;
        int64_t bytes = 0;
        for (int i = 0; i < job->task.buffer_count; i++) {
            if (job->task.buffers[i].bytes > device->largest_buffer_bytes)
                return false;
            bytes += job->task.buffers[i].bytes;
        }
        if (!device->shares_host_memory && bytes > device->memory_bytes)
            return false;
    }
    return true;
}

/* The worker that would run the plan on a device; NULL if there is none. */
static vcl_status worker_on(vcl_device *device, const vcl_plan *plan, vcl_worker **worker) {
    *worker = NULL;
    if (device->index != 0 && !can_hold(device, plan))
        return VCL_OK;
    if (is_product(plan))
        return vcl_products_choose(device, plan->target.blas, &plan->jobs->task, worker);
    *worker = device->index == 0 ? vcl_host_worker() : vcl_opencl_worker(device);
    for (const vcl_job *job = plan->jobs; job && *worker; job = job->next)
        if (!(*worker)->supports(*worker, &job->task))
            *worker = NULL;
    return VCL_OK;
}

/* The host does a sort without a worker, and the stand-in is taken to do anything. */
static vcl_status price_run(const vcl_plan *plan, int index, vcl_worker **worker, double *seconds) {
    vcl_device *device = vcl_machine_device(index);
    const vcl_history *history = vcl_history_find(index, plan->quote.demand.signature);
    *worker = NULL;
    if (device && !(history && history->has_failed))
        VCL_TRY(worker_on(device, plan, worker));
    if (*worker && is_product(plan))
        *seconds = vcl_products_seconds(*worker, &plan->jobs->task);
    else if (*worker || index == 0 || !device)
        *seconds = vcl_history_task_seconds(index, &plan->quote.demand);
    else
        *seconds = INFINITY;
    return VCL_OK;
}

/* The copies that running on `device` takes, if the results have to end up on `home`. Those that
 * will serve later tasks too count only if `counts_lasting`. */
static double transfer_seconds(const vcl_uses *uses, int device, int home, bool counts_lasting) {
    double seconds = 0;
    for (int i = 0; i < uses->count; i++) {
        const vcl_storage *storage = uses->items[i].storage;
        bool is_tied = vcl_storage_is_tied_to_host(storage);
        if (uses->items[i].is_needed && (counts_lasting || is_tied))
            seconds += vcl_family_move_seconds(storage, storage->valid, device);
        if (uses->items[i].is_written)
            seconds +=
                vcl_family_move_seconds(storage, vcl_machine_place(device), is_tied ? 0 : home);
    }
    return seconds;
}

/* At home, uploads are an investment that the family's books have justified already. */
static double trip_seconds(const vcl_quote *quote, int device) {
    int home = quote->books.home;
    return quote->run[device] + transfer_seconds(&quote->uses, device, home, device != home);
}

static int choose_wish(const vcl_quote *quote) {
    int wish = quote->books.home;
    double least = trip_seconds(quote, wish);
    FOR_EACH_DEVICE (device, quote->books.devices) {
        double seconds = quote->run[device] < least ? trip_seconds(quote, device) : INFINITY;
        if (seconds < least) {
            least = seconds;
            wish = device;
        }
    }
    return wish;
}

static bool is_prepared(const vcl_plan *plan, vcl_worker *worker) {
    for (const vcl_job *job = plan->jobs; job && worker && worker->is_prepared; job = job->next)
        if (!worker->is_prepared(worker, &job->task))
            return false;
    return worker != NULL;
}

/* A loop that moved with some of its kernels missing would go back and forth at every step. It has
 * them all once a task comes round again with none found missing in between. */
static bool has_every_kernel(const vcl_quote *quote) {
    const vcl_history *history = vcl_history_find(quote->wish, quote->demand.signature);
    return quote->books.has_moved || quote->books.last_miss == 0 ||
           (history && history->last_wish >= quote->books.last_miss);
}

/* The host's first times are its worst, and a task that has left never corrects them. So in a close
 * contest it gets a few runs now and then, as the first task of a family that is still there. */
static bool is_due_for_audit(const vcl_quote *quote) {
    const vcl_uses *uses = &quote->uses;
    int wish = quote->wish;
    if (!quote->books.is_new || transfer_seconds(uses, 0, 0, true) > 0 ||
        quote->run[0] > 2 * (quote->run[wish] + transfer_seconds(uses, wish, 0, true)))
        return false;
    const vcl_history *history = vcl_history_find(wish, quote->demand.signature);
    uint64_t phase = history ? history->foundings % AUDIT_PERIOD : 0;
    return phase >= FIRST_AUDIT && phase < FIRST_AUDIT + VCL_HISTORY_SAMPLES;
}

static vcl_reason reason_for(const vcl_plan *plan) {
    const vcl_quote *quote = &plan->quote;
    int home = quote->books.home;
    if (quote->wish != 0 && !is_prepared(plan, quote->wished_worker))
        return VCL_REASON_UNREADY;
    if (quote->wish != home)
        return quote->run[home] < INFINITY ? VCL_REASON_EXCURSION : VCL_REASON_UNSUPPORTED;
    if (home != 0 && !has_every_kernel(quote))
        return VCL_REASON_GATHERING;
    return home != 0 && is_due_for_audit(quote) ? VCL_REASON_AUDIT : VCL_REASON_HOME;
}

static bool is_put_off(const vcl_quote *quote) {
    return quote->reason == VCL_REASON_UNREADY || quote->reason == VCL_REASON_GATHERING;
}

static vcl_status place_by_cost(vcl_plan *plan, uint32_t candidates) {
    vcl_quote *quote = &plan->quote;
    vcl_worker *workers[VCL_MAX_DEVICES] = {NULL};
    vcl_invest_collect();
    measure(plan);
    list_uses(plan, &quote->uses);
    FOR_EACH_DEVICE (device, candidates)
        VCL_TRY(price_run(plan, device, &workers[device], &quote->run[device]));
    vcl_family_forecast(&quote->uses, quote->demand.signature, candidates, quote->run,
                        &quote->books);
    quote->is_weighed = true;
    quote->wish = choose_wish(quote);
    quote->wished_worker = workers[quote->wish];
    quote->reason = reason_for(plan);
    plan->worker =
        workers[is_put_off(quote) || quote->reason == VCL_REASON_AUDIT ? 0 : quote->wish];
    return VCL_OK;
}

static vcl_status place_forced(vcl_plan *plan) {
    vcl_device *device = plan->target.device;
    if (!device->has_float64 && vcl_task_needs_float64(&plan->jobs->task))
        return vcl_fail(VCL_DEVICE_ERROR, "%s (%s) cannot compute in float64", device->id,
                        device->name);
    VCL_TRY(worker_on(device, plan, &plan->worker));
    bool is_obeyed = plan->worker || device->index == 0;
    plan->quote.reason = is_obeyed ? VCL_REASON_FORCED : VCL_REASON_UNSUPPORTED;
    return is_obeyed ? VCL_OK : worker_on(vcl_host_device(), plan, &plan->worker);
}

vcl_status vcl_place(vcl_plan *plan) {
    for (vcl_job *job = plan->jobs; job; job = job->next)
        job->task.threads = plan->target.threads ? plan->target.threads : vcl_threads_limit();
    if (!plan->target.device && plan->target.blas && is_product(plan))
        VCL_TRY(vcl_products_home(plan->target.blas, &plan->target.device));
    if (plan->target.device)
        return place_forced(plan);
    uint32_t candidates = is_slight(plan) ? 0 : vcl_machine_candidates();
    if (candidates > 1)
        return place_by_cost(plan, candidates);
    plan->quote.reason = candidates ? VCL_REASON_ALONE : VCL_REASON_SLIGHT;
    return worker_on(vcl_host_device(), plan, &plan->worker);
}

/* To a family, work that was not weighed is the outside world reading and writing its arrays. */
static void commit_unweighed(vcl_plan *plan) {
    bool is_on_host = !plan->worker || plan->worker->device->index == 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next) {
        for (int i = 0; i < job->task.buffer_count; i++) {
            vcl_storage *storage = job->storages[i];
            if (storage->family && is_on_host && (job->task.buffers[i].read || plan->updates))
                vcl_family_note_read(storage, storage->bytes);
            if (storage->family && job->task.buffers[i].written)
                vcl_family_leave(storage);
        }
    }
    if (plan->quote.reason != VCL_REASON_SLIGHT && count_points(plan) >= LEAST_TIMED_POINTS) {
        vcl_machine_candidates();
        measure(plan);
    }
}

static void note_wish(const vcl_plan *plan, vcl_books *books) {
    const vcl_quote *quote = &plan->quote;
    uint64_t now = vcl_history_tick();
    vcl_history *history = vcl_history_enter(quote->wish, quote->demand.signature);
    history->last_wish = now;
    history->foundings += books->is_new;
    if (quote->reason == VCL_REASON_UNREADY)
        books->last_miss = now;
    books->has_moved |= quote->reason == VCL_REASON_HOME;
    if (!is_put_off(quote))
        return;
    /* Results have to go back to the device only if the family is there. */
    double on_host =
        quote->run[0] + transfer_seconds(&quote->uses, 0, books->has_moved ? books->home : 0, true);
    vcl_invest_forgo(quote->wish, quote->wished_worker, plan->jobs, quote->demand.signature,
                     on_host - trip_seconds(quote, quote->wish));
}

void vcl_place_commit(vcl_plan *plan) {
    vcl_quote *quote = &plan->quote;
    if (plan->is_unreported)
        return; /* Its maker knows how much of the array it reads. */
    if (!quote->is_weighed) {
        commit_unweighed(plan);
        return;
    }
    if (quote->wish != 0)
        note_wish(plan, &quote->books);
    vcl_family_record(&quote->uses, quote->demand.signature, quote->run, &quote->books);
}

vcl_status vcl_place_estimate(vcl_plan *plan, int device, vcl_estimate *estimate) {
    vcl_uses uses;
    vcl_machine_candidates();
    measure(plan);
    list_uses(plan, &uses);
    VCL_TRY(price_run(plan, device, &estimate->worker, &estimate->run));
    estimate->transfers = transfer_seconds(&uses, device, device, true);
    estimate->set_up =
        estimate->worker ? vcl_invest_outstanding(device, estimate->worker, plan->jobs) : 0;
    return VCL_OK;
}
