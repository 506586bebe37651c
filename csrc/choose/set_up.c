#include "choose/set_up.h"

#include <math.h>
#include <string.h>

#include "base/threads.h"
#include "choose/background.h"
#include "choose/machine.h"
#include "choose/timings.h"
#include "device/hooks.h"

/* A process that ends before a new device has repaid it waits for the driver, and then for the
 * device to close. At this many times the price of the start, it is old enough to lose about a
 * seventh. */
static const double AGE_TO_OPEN = 3.2;

/* The first timings on the host are its worst, so a forecast needs this much behind it. */
static const double LEAST_EVIDENCE_SECONDS = 0.05;

static struct {
    double credit;
    uint64_t last_miss;
    bool is_open;
} devices[VCL_MAX_DEVICES];
static uint64_t moment;
static double earned, foreseen; /* The credit of all devices so far, and that still to come. */
static double start_seconds; /* What starting a backend took, if it was done in the background. */

static bool is_prepared(vcl_worker *worker, const vcl_task *task) {
    return worker && (!worker->is_prepared || worker->is_prepared(worker, task));
}

static double compile_seconds(int device, const vcl_worker *worker) {
    return vcl_prices_of(device)->seconds[VCL_PRICE_COMPILE] *
           fmax(worker ? worker->compile_multiple : 1, 1);
}

/* A start that is under way is half done. Otherwise, only a GPU that has been found before is worth
 * waiting for. */
static double seconds_to_start(int device) {
    double price = vcl_prices_of(device)->seconds[VCL_PRICE_START];
    return vcl_background_is_queued(NULL, 0) ? price / 2
           : vcl_machine_has_had_gpu()       ? price
                                             : INFINITY;
}

double vcl_set_up_seconds(int device, vcl_worker *worker, const vcl_job *job) {
    double seconds = worker ? 0 : seconds_to_start(device);
    for (const vcl_job_task *each = job->tasks; each; each = each->next)
        if (!is_prepared(worker, &each->task))
            seconds += fmax(compile_seconds(device, worker), 1e-9);
    return seconds;
}

void vcl_set_up_note_use(int device) {
    devices[device].is_open = true;
}

static bool can_pay(int device, double price) {
    return devices[device].credit + foreseen >= price;
}

double vcl_set_up_earned(void) {
    return earned;
}

void vcl_set_up_foresee(double seconds, double times_more) {
    if (seconds >= LEAST_EVIDENCE_SECONDS)
        foreseen = fmax(foreseen, seconds * times_more);
}

/* Once a device is open, its compiler takes one core from the host, which has the others. */
static void compile_what_is_paid_for(vcl_worker *worker, const vcl_job *job) {
    int index = worker->device->index;
    bool is_open = devices[index].is_open;
    double price = compile_seconds(index, worker) / (is_open ? vcl_threads_limit() : 1);
    uint64_t class = job->demand->signature;
    double least_age = is_open ? 0 : AGE_TO_OPEN * vcl_prices_of(index)->seconds[VCL_PRICE_START];
    if (!can_pay(index, price) || vcl_background_is_queued(worker, class) ||
        vcl_timings_now() + foreseen < least_age)
        return;
    for (const vcl_job_task *each = job->tasks; each && can_pay(index, price); each = each->next)
        if (!is_prepared(worker, &each->task) &&
            vcl_background_prepare(worker, &each->task, class, price))
            devices[index].credit -= price;
}

void vcl_set_up_credit(int device, vcl_worker *worker, const vcl_job *job, double seconds) {
    double start_price = vcl_prices_of(device)->seconds[VCL_PRICE_START];
    seconds = fmax(seconds, 0);
    devices[device].credit += seconds;
    earned += seconds;
    foreseen = fmax(foreseen - seconds, 0);
    if (worker)
        compile_what_is_paid_for(worker, job);
    else if (can_pay(device, start_price) && vcl_background_start())
        devices[device].credit -= start_price;
}

void vcl_set_up_credit_library(vcl_library *library, double seconds) {
    if ((library->credit += seconds) >= library->load_seconds)
        vcl_background_load(library);
}

void vcl_set_up_note_wish(const vcl_worker *worker, uint64_t class, bool lacked) {
    vcl_timing_enter(class, worker)->last_wish = ++moment;
    if (lacked)
        devices[worker->device->index].last_miss = moment;
}

bool vcl_set_up_has_every_kernel(const vcl_worker *worker, uint64_t class, uint64_t otherwise) {
    uint64_t last_wish = vcl_timing_find(class, worker)->last_wish;
    return devices[worker->device->index].last_miss <= (last_wish ? last_wish : otherwise) &&
           !vcl_background_is_busy_with(worker->device);
}

uint64_t vcl_set_up_moment(void) {
    return moment;
}

/* A library that is absent leaves things as they were. */
vcl_status vcl_set_up_now(vcl_library *library) {
    const vcl_backend *backend = library ? NULL : vcl_registry_unstarted();
    if (backend)
        backend->prepare();
    void *token = vcl_hooks.unlock();
    if (library)
        (void)library->load(library);
    bool is_stopped = backend && !backend->start(vcl_hooks.is_interrupted, &(double){0});
    vcl_hooks.lock(token);
    if (library)
        library->is_asked = true;
    return is_stopped ? vcl_hooks.handle_interrupt() : VCL_OK;
}

static void collect_kernel(const vcl_background_outcome *done) {
    int device = done->worker->device->index;
    if (done->status != VCL_OK) {
        if (done->status != VCL_MEMORY_ERROR)
            vcl_timing_enter(done->class, done->worker)->has_failed = true;
        return;
    }
    vcl_set_up_note_use(device);
    /* Closing a device takes about as long as opening it. */
    if (start_seconds > 0 && done->opening_seconds > 0)
        vcl_prices_learn(device, VCL_PRICE_START, start_seconds + 2 * done->opening_seconds);
    if (!done->has_compiled) /* It came from a cache, and cost next to nothing. */
        devices[device].credit += done->price;
    else if (done->worker->compile_multiple == 0)
        vcl_prices_learn(device, VCL_PRICE_COMPILE, done->seconds);
}

void vcl_set_up_collect(void) {
    for (vcl_background_outcome done; vcl_background_collect(&done);) {
        if (done.worker)
            collect_kernel(&done);
        else if (!done.library && done.status == VCL_OK)
            start_seconds = done.seconds;
    }
}

double vcl_set_up_total_credit(void) {
    double total = 0;
    for (int i = 0; i < VCL_MAX_DEVICES; i++)
        total += devices[i].credit;
    return total;
}

void vcl_set_up_clear(void) {
    foreseen = 0;
    for (int i = 0; i < VCL_MAX_DEVICES; i++)
        devices[i].credit = 0;
}
