#include "python/accelerate/forecast.h"

#include <math.h>

#include "choose/set_up.h"

/* The first iteration also does whatever was pending before the loop, so it is left out. */
enum { BASELINE = 2 };

void vclpy_forecast_note(vclpy_forecast *forecast, double distance) {
    double earned = vcl_set_up_earned();
    if (forecast->heads < BASELINE)
        *forecast = (vclpy_forecast){true, forecast->heads + 1, distance, earned};
    else if (earned > forecast->earned && distance < forecast->distance)
        vcl_set_up_foresee(earned - forecast->earned, distance / (forecast->distance - distance));
}

static double value_of(PyObject *number) {
    int overflow;
    if (PyLong_CheckExact(number))
        return (double)PyLong_AsLongLongAndOverflow(number, &overflow);
    return PyFloat_Check(number) ? PyFloat_AS_DOUBLE(number) : NAN;
}

void vclpy_forecast_compare(vclpy_forecast *forecast, PyObject *a, PyObject *b) {
    double distance = fabs(value_of(a) - value_of(b));
    if (isfinite(distance))
        vclpy_forecast_note(forecast, distance);
}
