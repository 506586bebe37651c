/* The cost model: what each device charges for what a task demands.
 *
 * Prices start as guesses from a device's properties. Timings move them a bounded step at a time,
 * and vcl.tune() measures them outright. Devices are named by index, so that one can have prices
 * before its driver has started. The graph's lock guards all of this. */
#pragma once

#include "device/device.h"
#include "ir/demand.h"

extern const char *const vcl_price_names[VCL_PRICE_COUNT];

typedef struct {
    double seconds[VCL_PRICE_COUNT];
} vcl_prices;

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
