/* Tells the chooser how much more time a loop is going to lose for want of a device, so that a long
 * one need not lose it first. Only a loop that cannot end early makes forecasts. */
#pragma once

#include "python/accelerate/front.h"

typedef struct {
    bool is_made;
    int heads;               /* Reached since the loop began, up to the one that is the baseline. */
    double distance, earned; /* At the baseline. */
} vclpy_forecast;

static inline void vclpy_forecast_begin(vclpy_forecast *forecast) {
    forecast->heads = 0;
}

/* At the head of a loop with `distance` still to go, in any unit. */
void vclpy_forecast_note(vclpy_forecast *forecast, double distance);
/* The same for a `while` whose test compares these two; anything but real numbers is ignored. */
void vclpy_forecast_compare(vclpy_forecast *forecast, PyObject *a, PyObject *b);
