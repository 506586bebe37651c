/* The figures behind the placement of one plan, kept from the choice until the plan has run. */
#pragma once

#include "engine/placement/family.h"
#include "engine/placement/prices.h"

typedef enum {
    VCL_REASON_SLIGHT,      /* Too small to weigh. */
    VCL_REASON_ALONE,       /* The host is the only candidate. */
    VCL_REASON_FORCED,      /* By a pin or by `use`. */
    VCL_REASON_UNSUPPORTED, /* The device that should have had it cannot run it. */
    VCL_REASON_PRECEDENT,   /* The course of the accelerated call; see call.h. */
    VCL_REASON_SIBLING,     /* It has won the task from the host, or is on trial. */
    VCL_REASON_HOME,        /* Its family belongs there. */
    VCL_REASON_EXCURSION,   /* Quicker than at home, even with the copies there and back. */
    VCL_REASON_AUDIT,       /* A device is only a little quicker, so the host is timed afresh. */
    VCL_REASON_UNREADY,     /* A device would be quicker, but lacks its driver or this kernel. */
    VCL_REASON_GATHERING,   /* The same, but what it lacks is another kernel of the loop. */
} vcl_reason;

typedef struct {
    vcl_reason reason;
    double points;
    bool is_weighed;   /* The fields from `wish` on are set. */
    bool is_contested; /* By the sibling. */
    bool has_demand;
    vcl_demand demand;

    int wish;                    /* The device that would run the plan if it were ready. */
    vcl_worker *wished_worker;   /* NULL before OpenCL has started. */
    double run[VCL_MAX_DEVICES]; /* Seconds; infinite where it cannot run. */
    vcl_uses uses;
    vcl_books books;
} vcl_quote;

static inline void vcl_quote_measure(vcl_quote *quote, const vcl_job *jobs) {
    if (!quote->has_demand)
        vcl_demand_measure(jobs, &quote->demand);
    quote->has_demand = true;
}

static inline bool vcl_quote_is_put_off(const vcl_quote *quote) {
    return quote->reason == VCL_REASON_UNREADY || quote->reason == VCL_REASON_GATHERING;
}

/* To run on `device` and have the results at home. At home, uploads are an investment that the
 * family's books have justified already. */
static inline double vcl_quote_trip_seconds(const vcl_quote *quote, int device) {
    int home = quote->books.home;
    return quote->run[device] +
           vcl_uses_transfer_seconds(&quote->uses, device, home, device != home);
}
