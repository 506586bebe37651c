#include "choose/prices.h"

#include <math.h>

#include "base/threads.h"

/* No one measurement moves a price by more than this factor. */
static const double LARGEST_STEP = 1.15;
/* A task's prices rise more slowly, and so settle near the quickest tasks of their kind. An
 * optimistic prediction is put right as soon as the task runs; a pessimistic one keeps it away. */
static const double LARGEST_RISE = 1.03;
/* The host gives a task no more threads than leaves each about this long. */
static const double LEAST_THREAD_SECONDS = 20e-6;
/* A shorter task shows the latency of threads or queues rather than any speed. */
static const double LEAST_TELLING_SECONDS = 100e-6;
/* Below this, a task shows the speed of the caches rather than that of memory. */
static const double LEAST_UNCACHED_BYTES = 32 << 20;

enum { LESSONS_WORTH_STORING = 4 };

const char *const vcl_price_names[VCL_PRICE_COUNT] = {
    "start",      "compile",  "launch",   "wait",     "upload",   "download",
    "memory",     "simple32", "simple64", "divide32", "divide64", "function32",
    "function64", "indexed",  "sort",     "argsort",
};

/* A mid-range card. It only has to say whether starting the driver might pay. */
static const vcl_device typical_gpu = {
    .index = 1,
    .kind = VCL_DEVICE_GPU,
    .speeds = {.launch_seconds = 14e-6,
               .compile_seconds = 0.15,
               .bytes_per_second = 600e9,
               .transfer_bytes_per_second = 12e9,
               .additions32 = 1e13,
               .additions64 = 1e12},
};

static vcl_prices prices[VCL_MAX_DEVICES];
static int lessons[VCL_MAX_DEVICES];

vcl_prices *vcl_prices_of(int device) {
    return &prices[device];
}

vcl_prices vcl_prices_guess(const vcl_device *device) {
    device = device ? device : &typical_gpu;
    const vcl_device_speeds *speeds = &device->speeds;
    bool is_host = device->index == 0, is_cpu = device->kind == VCL_DEVICE_CPU;
    double narrow = 1 / speeds->additions32, wide = 1 / speeds->additions64;
    /* A GPU has no wide divider and no wide functions, and builds both from many additions. */
    double slow = is_cpu ? 1 : 3;
    /* The host's sorts are NumPy's, on one thread. */
    double sort = is_host ? 6e-10 : (is_cpu ? 40 : 250) * narrow;
    /* A device's figure is for a launch and its wait together, and the split errs on the low side.
     */
    double latency = speeds->launch_seconds;
    return (vcl_prices){{
        [VCL_PRICE_START] = is_host  ? 0
                            : is_cpu ? 0.1
                                     : 0.7,
        [VCL_PRICE_COMPILE] = speeds->compile_seconds,
        [VCL_PRICE_LAUNCH] = device->shares_host_memory ? latency : 0.4 * latency,
        [VCL_PRICE_WAIT] = device->shares_host_memory ? 0 : 0.5 * latency,
        [VCL_PRICE_UPLOAD] = device->shares_host_memory ? 0 : 1 / speeds->transfer_bytes_per_second,
        [VCL_PRICE_DOWNLOAD] =
            device->shares_host_memory ? 0 : 1 / speeds->transfer_bytes_per_second,
        [VCL_PRICE_MEMORY] = 1 / speeds->bytes_per_second,
        [VCL_PRICE_SIMPLE32] = narrow,
        [VCL_PRICE_SIMPLE64] = wide,
        [VCL_PRICE_DIVIDE32] = slow * narrow,
        [VCL_PRICE_DIVIDE64] = slow * wide,
        [VCL_PRICE_FUNCTION32] = slow * narrow,
        [VCL_PRICE_FUNCTION64] = slow * wide,
        [VCL_PRICE_INDEXED] = is_cpu ? wide : 20 * narrow,
        [VCL_PRICE_SORT] = sort,
        [VCL_PRICE_ARGSORT] = (is_host ? 8 : 2) * sort,
    }};
}

/* The host's prices are those of all its threads. */
static double seconds_for(int device, const vcl_demand *demand, vcl_price price) {
    double seconds = demand->units[price] * prices[device].seconds[price];
    bool is_threaded = device == 0 && price > VCL_PRICE_MEMORY && price < VCL_PRICE_SORT;
    return is_threaded && seconds > 0
               ? seconds * fmax(1, (double)vcl_threads_limit() / demand->threads)
               : seconds;
}

static double arithmetic_seconds(int device, const vcl_demand *demand, vcl_price *dearest) {
    double total = 0, most = -1;
    for (vcl_price price = VCL_PRICE_SIMPLE32; price < VCL_PRICE_COUNT; price++) {
        double seconds = seconds_for(device, demand, price);
        total += seconds;
        if (seconds > most) {
            most = seconds;
            *dearest = price;
        }
    }
    return total;
}

double vcl_prices_predict(int device, const vcl_demand *demand) {
    vcl_price dearest;
    double seconds = fmax(seconds_for(device, demand, VCL_PRICE_MEMORY),
                          arithmetic_seconds(device, demand, &dearest));
    if (device == 0 && seconds < LEAST_THREAD_SECONDS)
        seconds = fmin(seconds * demand->threads, LEAST_THREAD_SECONDS);
    return seconds_for(device, demand, VCL_PRICE_LAUNCH) + seconds;
}

static void move_price(int device, vcl_price price, double factor, double fall, double rise) {
    if (!(factor > 0 && factor < INFINITY))
        return;
    prices[device].seconds[price] *= fmin(fmax(sqrt(factor), 1 / fall), rise);
    lessons[device]++;
}

void vcl_prices_learn(int device, vcl_price price, double seconds) {
    move_price(device, price, seconds / prices[device].seconds[price], LARGEST_STEP, LARGEST_STEP);
}

void vcl_prices_learn_task(int device, const vcl_demand *demand, double seconds) {
    vcl_price dearest = VCL_PRICE_SIMPLE32;
    double arithmetic = arithmetic_seconds(device, demand, &dearest);
    double memory = seconds_for(device, demand, VCL_PRICE_MEMORY);
    double busy = seconds - seconds_for(device, demand, VCL_PRICE_LAUNCH);
    vcl_price price = memory > arithmetic ? VCL_PRICE_MEMORY : dearest;
    if (busy >= LEAST_TELLING_SECONDS &&
        (price != VCL_PRICE_MEMORY || demand->units[price] >= LEAST_UNCACHED_BYTES))
        move_price(device, price, busy / fmax(memory, arithmetic), LARGEST_STEP, LARGEST_RISE);
}

/* A time far over the price is that of a long kernel, or of several launches. */
static void learn_floor(int device, vcl_price price, double seconds) {
    double factor = seconds / prices[device].seconds[price];
    if (factor < 2)
        move_price(device, price, factor, LARGEST_STEP, LARGEST_RISE);
}

void vcl_prices_learn_latency(int device, const vcl_demand *demand, double queuing,
                              double waiting) {
    learn_floor(device, VCL_PRICE_LAUNCH, queuing / demand->units[VCL_PRICE_LAUNCH]);
    learn_floor(device, VCL_PRICE_WAIT, waiting);
}

bool vcl_prices_have_news(int device) {
    return lessons[device] >= LESSONS_WORTH_STORING;
}
