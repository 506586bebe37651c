#include "engine/placement/invest.h"

#include "engine/placement/background.h"
#include "engine/placement/history.h"

static double credit;

static bool is_prepared(vcl_worker *worker, const vcl_job *job) {
    return worker && (!worker->is_prepared || worker->is_prepared(worker, &job->task));
}

static void compile_what_is_paid_for(vcl_worker *worker, const vcl_job *jobs, uint64_t signature) {
    double price = vcl_prices_of(worker->device->index)->seconds[VCL_PRICE_COMPILE];
    if (credit < price || vcl_background_is_queued(worker, signature))
        return;
    for (const vcl_job *job = jobs; job && credit >= price; job = job->next)
        if (!is_prepared(worker, job) && vcl_background_prepare(worker, &job->task, signature))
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

void vcl_invest_collect(void) {
    for (vcl_background_outcome done; vcl_background_collect(&done);) {
        int device = done.worker ? done.worker->device->index : 1;
        if (done.status == VCL_OK)
            vcl_prices_learn(device, done.worker ? VCL_PRICE_COMPILE : VCL_PRICE_START,
                             done.seconds);
        else if (done.status != VCL_MEMORY_ERROR)
            vcl_history_enter(device, done.signature)->has_failed = true;
    }
}

void vcl_invest_clear(void) {
    credit = 0;
}
