#include "engine/placement/invest.h"

#include "base/threads.h"
#include "engine/placement/background.h"
#include "engine/placement/history.h"

/* A process that ends before a new device has repaid it waits for the driver, and then for the
 * device to close. At this many times the price of the start, it is old enough to lose about a
 * seventh. */
static const double AGE_TO_OPEN = 3.2;

static double credit;
static double start_seconds; /* What starting OpenCL took, if it was done for `auto`. */
static uint32_t open_devices;

static bool is_prepared(vcl_worker *worker, const vcl_job *job) {
    return worker && (!worker->is_prepared || worker->is_prepared(worker, &job->task));
}

bool vcl_invest_is_ready(vcl_worker *worker, const vcl_job *jobs) {
    for (const vcl_job *job = jobs; job; job = job->next)
        if (!is_prepared(worker, job))
            return false;
    return true;
}

void vcl_invest_note_use(int device) {
    open_devices |= 1U << device;
}

/* The compiler takes one core from the host, which has the others meanwhile. */
static double cost_to_host(double compile_seconds) {
    return compile_seconds / vcl_threads_limit();
}

static void compile_what_is_paid_for(vcl_worker *worker, const vcl_job *jobs, uint64_t signature) {
    int device = worker->device->index;
    const double *prices = vcl_prices_of(device)->seconds;
    bool is_open = open_devices >> device & 1U;
    double price = is_open ? cost_to_host(prices[VCL_PRICE_COMPILE]) : prices[VCL_PRICE_COMPILE];
    if (credit < price || vcl_background_is_queued(worker, signature) ||
        (!is_open && vcl_history_now() < AGE_TO_OPEN * prices[VCL_PRICE_START]))
        return;
    for (const vcl_job *job = jobs; job && credit >= price; job = job->next)
        if (!is_prepared(worker, job) &&
            vcl_background_prepare(worker, &job->task, signature, price))
            credit -= price;
}

void vcl_invest_forgo(int device, vcl_worker *worker, const vcl_job *jobs, uint64_t signature,
                      double seconds) {
    double start_price = vcl_prices_of(device)->seconds[VCL_PRICE_START];
    credit += seconds > 0 ? seconds : 0;
    if (worker)
        compile_what_is_paid_for(worker, jobs, signature);
    else if (credit >= start_price && vcl_background_start_opencl())
        credit -= start_price;
}

double vcl_invest_outstanding(int device, vcl_worker *worker, const vcl_job *jobs) {
    const double *prices = vcl_prices_of(device)->seconds;
    double seconds = worker ? 0 : prices[VCL_PRICE_START];
    for (const vcl_job *job = jobs; job; job = job->next)
        seconds += is_prepared(worker, job) ? 0 : prices[VCL_PRICE_COMPILE];
    return seconds;
}

double vcl_invest_credit(void) {
    return credit;
}

static void collect_kernel(const vcl_background_outcome *done) {
    int device = done->worker->device->index;
    if (done->status != VCL_OK) {
        if (done->status != VCL_MEMORY_ERROR)
            vcl_history_enter(device, done->signature)->has_failed = true;
        return;
    }
    vcl_invest_note_use(device);
    /* Closing a device takes about as long as opening it. */
    if (start_seconds > 0 && done->opening_seconds > 0)
        vcl_prices_learn(device, VCL_PRICE_START, start_seconds + 2 * done->opening_seconds);
    if (done->has_compiled)
        vcl_prices_learn(device, VCL_PRICE_COMPILE, done->seconds);
    else /* It came from a cache, and cost next to nothing. */
        credit += done->price;
}

void vcl_invest_collect(void) {
    for (vcl_background_outcome done; vcl_background_collect(&done);) {
        if (done.worker)
            collect_kernel(&done);
        else if (!done.library && done.status == VCL_OK)
            start_seconds = done.seconds;
    }
}

void vcl_invest_clear(void) {
    credit = 0;
}
