#include "engine/placement/place.h"

#include <math.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "base/threads.h"
#include "engine/placement/background.h"
#include "engine/placement/call.h"
#include "engine/placement/history.h"
#include "engine/placement/invest.h"
#include "engine/placement/machine.h"
#include "engine/placement/sibling.h"
#include "engine/products/products.h"

enum {
    /* No device could start on less than this before the host had finished. */
    SLIGHT_POINTS = 16384,
    SLIGHT_ADDITIONS = 128 << 10,
    SLIGHT_BYTES = 128 << 10,
    /* Audits begin at this many runs, and at each multiple by the factor, up to a steady period. */
    FIRST_AUDIT = 16,
    AUDIT_FACTOR = 16,
    AUDIT_PERIOD = 4096,
    SHORTEST_AUDIT = 3,
    LONGEST_AUDIT = 16,
};

/* The host is audited if it seems to take less than this many times as long as the device, and for
 * about as long as its threads need to wake. */
static const double CLOSE_CONTEST = 1.5, AUDIT_SECONDS = 1.5e-3;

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
    if (plan->quote.points >= SLIGHT_POINTS)
        return false;
    double additions = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        additions += vcl_task_arithmetic(&job->task);
    return additions < SLIGHT_ADDITIONS;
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

/* A product's own time includes the wait for it, which the books enter where there is one. */
static double price_product(vcl_worker *worker, const vcl_task *task) {
    double seconds = vcl_products_seconds(worker, task);
    return fmax(seconds - vcl_prices_of(worker->device->index)->seconds[VCL_PRICE_WAIT],
                seconds / 2);
}

/* The host does a sort without a worker, and the stand-in is taken to do anything. */
static vcl_status price_run(const vcl_plan *plan, int index, vcl_worker **worker, double *seconds) {
    vcl_device *device = vcl_machine_device(index);
    const vcl_history *history = vcl_history_find(index, plan->quote.demand.signature);
    *worker = NULL;
    if (device && !(history && history->has_failed) && vcl_machine_is_faithful(device, plan->jobs))
        VCL_TRY(worker_on(device, plan, worker));
    if (*worker && is_product(plan))
        *seconds = price_product(*worker, &plan->jobs->task);
    else if (*worker || index == 0 || !device)
        *seconds = vcl_history_task_seconds(index, &plan->quote.demand);
    else
        *seconds = INFINITY;
    return VCL_OK;
}

static int choose_wish(const vcl_quote *quote) {
    int wish = quote->books.home;
    double least = vcl_quote_trip_seconds(quote, wish);
    FOR_EACH_DEVICE (device, quote->books.devices) {
        double seconds =
            quote->run[device] < least ? vcl_quote_trip_seconds(quote, device) : INFINITY;
        if (seconds < least) {
            least = seconds;
            wish = device;
        }
    }
    return wish;
}

/* A loop that moved with some of its kernels missing would go back and forth at every step. It has
 * them all once a task comes round again with none found missing in between. */
static bool has_every_kernel(const vcl_quote *quote) {
    return quote->books.has_moved ||
           !(vcl_history_has_missed_since(quote->wish, quote->demand.signature,
                                          quote->books.birth) ||
             vcl_background_is_busy_with(quote->wish));
}

static bool is_time_for_audit(uint64_t runs, double host_seconds) {
    uint64_t start = runs >= AUDIT_PERIOD ? runs - runs % AUDIT_PERIOD : FIRST_AUDIT;
    while (start < AUDIT_PERIOD && start * AUDIT_FACTOR <= runs)
        start *= AUDIT_FACTOR;
    uint64_t done = runs - start;
    return runs >= start && done < LONGEST_AUDIT &&
           (done < SHORTEST_AUDIT || (double)done * host_seconds < AUDIT_SECONDS);
}

/* The host's first times are its worst, and a task that has left never corrects them. So in a close
 * contest it gets a few runs now and then, if it has the data. A call's contest does better. */
static bool is_due_for_audit(const vcl_quote *quote) {
    const vcl_history *history = vcl_history_find(quote->wish, quote->demand.signature);
    if (!history || !is_time_for_audit(history->wishes, quote->run[0]) || vcl_call_is_open())
        return false;
    double away = quote->run[quote->wish] + vcl_uses_download_seconds(quote->wish, 0);
    if (quote->books.is_new || quote->wish != quote->books.home)
        away += vcl_uses_transfer_seconds(&quote->uses, quote->wish, 0, true);
    return quote->run[0] < CLOSE_CONTEST * away &&
           vcl_uses_transfer_seconds(&quote->uses, 0, 0, true) == 0;
}

static vcl_reason reason_for(const vcl_plan *plan, bool is_by_books) {
    const vcl_quote *quote = &plan->quote;
    int home = quote->books.home;
    if (quote->wish != 0 && !vcl_invest_is_ready(quote->wished_worker, plan->jobs))
        return VCL_REASON_UNREADY;
    if (quote->run[home] == INFINITY)
        return VCL_REASON_UNSUPPORTED;
    if (quote->wish == home && home != 0 && !has_every_kernel(quote))
        return VCL_REASON_GATHERING;
    if (!is_by_books)
        return VCL_REASON_PRECEDENT;
    if (quote->wish != 0 && is_due_for_audit(quote))
        return VCL_REASON_AUDIT;
    return quote->wish == home ? VCL_REASON_HOME : VCL_REASON_EXCURSION;
}

/* `imposed` is the device that the family must go to; 0 leaves that to its books. */
static vcl_status place_by_cost(vcl_plan *plan, uint32_t candidates, int imposed) {
    vcl_quote *quote = &plan->quote;
    vcl_worker *workers[VCL_MAX_DEVICES] = {NULL};
    vcl_invest_collect();
    vcl_quote_measure(quote, plan->jobs);
    vcl_uses_list(plan->jobs, plan->updates, &quote->uses);
    FOR_EACH_DEVICE (device, candidates)
        VCL_TRY(price_run(plan, device, &workers[device], &quote->run[device]));
    vcl_family_forecast(&quote->uses, quote->demand.signature, candidates, quote->run, imposed,
                        &quote->books);
    quote->is_weighed = true;
    bool obeys = imposed && quote->books.home == imposed && workers[imposed];
    quote->wish = obeys ? imposed : choose_wish(quote);
    quote->wished_worker = workers[quote->wish];
    quote->reason = reason_for(plan, !obeys);
    bool stays = vcl_quote_is_put_off(quote) || quote->reason == VCL_REASON_AUDIT;
    plan->worker = workers[stays ? 0 : quote->wish];
    return VCL_OK;
}

static vcl_status place_on_host(vcl_plan *plan, vcl_reason reason) {
    plan->quote.reason = reason;
    return worker_on(vcl_host_device(), plan, &plan->worker);
}

static vcl_status place_unforced(vcl_plan *plan) {
    if (is_slight(plan))
        return place_on_host(plan, VCL_REASON_SLIGHT);
    uint32_t candidates = vcl_machine_candidates();
    if (candidates == 1)
        return place_on_host(plan, VCL_REASON_ALONE);
    if (!vcl_call_has_course()) {
        vcl_quote_measure(&plan->quote, plan->jobs);
        vcl_call_choose_course(plan->quote.demand.signature);
    }
    int device = vcl_call_course();
    if (device == 0)
        return place_on_host(plan, VCL_REASON_PRECEDENT);
    bool is_imposed = device != VCL_BY_THE_BOOKS && (candidates >> device & 1U);
    return place_by_cost(plan, candidates, is_imposed ? device : 0);
}

static vcl_status place_forced(vcl_plan *plan) {
    vcl_device *device = plan->target.device;
    if (!device->has_float64 && vcl_task_needs_float64(&plan->jobs->task))
        return vcl_fail(VCL_DEVICE_ERROR, "%s (%s) cannot compute in float64", device->id,
                        device->name);
    VCL_TRY(worker_on(device, plan, &plan->worker));
    plan->quote.reason = VCL_REASON_FORCED;
    return plan->worker || device->index == 0 ? VCL_OK
                                              : place_on_host(plan, VCL_REASON_UNSUPPORTED);
}

vcl_status vcl_place(vcl_plan *plan) {
    for (vcl_job *job = plan->jobs; job; job = job->next)
        job->task.threads = plan->target.threads ? plan->target.threads : vcl_threads_limit();
    if (!plan->target.device && plan->target.blas && is_product(plan))
        VCL_TRY(vcl_products_home(plan->target.blas, &plan->target.device));
    plan->quote.points = count_points(plan);
    if (plan->target.device)
        return place_forced(plan);
    VCL_TRY(place_unforced(plan));
    if (plan->worker == vcl_host_worker() && !(plan->quote.is_weighed && plan->quote.wish != 0))
        vcl_sibling_offer(plan);
    return VCL_OK;
}

vcl_status vcl_place_estimate(vcl_plan *plan, int device, vcl_estimate *estimate) {
    vcl_uses uses;
    vcl_machine_candidates();
    vcl_quote_measure(&plan->quote, plan->jobs);
    vcl_uses_list(plan->jobs, plan->updates, &uses);
    VCL_TRY(price_run(plan, device, &estimate->worker, &estimate->run));
    estimate->transfers = vcl_uses_transfer_seconds(&uses, device, device, true);
    estimate->set_up =
        estimate->worker ? vcl_invest_outstanding(device, estimate->worker, plan->jobs) : 0;
    return VCL_OK;
}
