/* What tasks demand of a device, in the units that devices have prices for. */
#pragma once

#include "ir/task.h"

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
    VCL_PRICE_INDEXED, /* Gathers, scatters, searches and uniforms. */
    VCL_PRICE_SORT,    /* A comparison, as is the next. */
    VCL_PRICE_ARGSORT,
    VCL_PRICE_COUNT,
} vcl_price;

/* Start from {0}. */
typedef struct {
    double units[VCL_PRICE_COUNT];
    double points;
    int threads;
    /* Equal for tasks with the same steps and nearly the same shape, whose times are compared. */
    uint64_t signature;
} vcl_demand;

void vcl_demand_add(vcl_demand *demand, const vcl_task *task);

/* A size to within half a doubling. */
static inline uint64_t vcl_size_class(int64_t size) {
    int top = 63 - __builtin_clzll((uint64_t)size | 1);
    return 2 * (uint64_t)top + ((uint64_t)size * 2 >> top & 1);
}
