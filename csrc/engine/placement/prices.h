/* The cost model: what a plan demands, and what each device charges for it.
 *
 * Prices start as guesses from a device's properties. Timings move them a bounded step at a time,
 * and vcl.tune() measures them outright. Devices are named by index, so that one can have prices
 * before its driver has started. The graph's lock guards all of this. */
#pragma once

#include "engine/job.h"

/* Each is in seconds for one of something. Arithmetic counts the additions of vcl_step_cost, and
 * the 32-bit classes cover every narrower type. */
typedef enum {
    VCL_PRICE_START,   /* A driver's start-up, and opening and closing the device. */
    VCL_PRICE_COMPILE, /* A kernel. */
    VCL_PRICE_LAUNCH,  /* A task queued. */
    VCL_PRICE_WAIT,    /* A round trip to the device. */
    VCL_PRICE_UPLOAD,  /* A byte, as are the next two. */
    VCL_PRICE_DOWNLOAD,
    VCL_PRICE_MEMORY,
    VCL_PRICE_SIMPLE32,
    VCL_PRICE_SIMPLE64,
    VCL_PRICE_DIVIDE32, /* Roots too. */
    VCL_PRICE_DIVIDE64,
    VCL_PRICE_FUNCTION32,
    VCL_PRICE_FUNCTION64,
    VCL_PRICE_INDEXED, /* Gathers, scatters and searches. */
    VCL_PRICE_SORT,    /* A comparison, as is the next. */
    VCL_PRICE_ARGSORT,
    VCL_PRICE_COUNT,
} vcl_price;

extern const char *const vcl_price_names[VCL_PRICE_COUNT];

typedef struct {
    double seconds[VCL_PRICE_COUNT];
} vcl_prices;

typedef struct {
    double units[VCL_PRICE_COUNT];
    double points;
    int threads;
    /* Equal for tasks with the same steps and nearly the same shape. */
    uint64_t signature;
} vcl_demand;

void vcl_demand_measure(const vcl_job *jobs, vcl_demand *demand);

/* The prices in force for a device, to read or to replace. */
vcl_prices *vcl_prices_of(int device);
/* The first guess for a device; for a typical GPU if it is NULL. */
vcl_prices vcl_prices_guess(const vcl_device *device);

/* Seconds to run: the launches, and the larger of memory time and arithmetic time. */
double vcl_prices_predict(int device, const vcl_demand *demand);

/* Moves the price that matters most to the demand toward what took `seconds`. */
void vcl_prices_learn_task(int device, const vcl_demand *demand, double seconds);
/* Learns from the time that a device with a queue took to accept a task, and then to finish it. */
void vcl_prices_learn_latency(int device, const vcl_demand *demand, double queuing, double waiting);
/* Moves one price toward a measurement of it. */
void vcl_prices_learn(int device, vcl_price price, double seconds);
/* Whether the device's prices have moved often enough to be worth storing. */
bool vcl_prices_have_news(int device);

/* A size to within half a doubling. */
static inline uint64_t vcl_size_class(int64_t size) {
    int top = 63 - __builtin_clzll((uint64_t)size | 1);
    return 2 * (uint64_t)top + ((uint64_t)size * 2 >> top & 1);
}
