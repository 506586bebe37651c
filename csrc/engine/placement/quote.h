/* The figures behind the placement of one plan, kept from the choice until the plan has run. */
#pragma once

#include "engine/placement/family.h"
#include "engine/placement/prices.h"

typedef enum {
    VCL_REASON_SLIGHT,      /* Too small to weigh. */
    VCL_REASON_ALONE,       /* The host is the only candidate. */
    VCL_REASON_FORCED,      /* By a pin or by `use`. */
    VCL_REASON_UNSUPPORTED, /* The device that should have had it cannot run it. */
    /* The rest are weighed. */
    VCL_REASON_HOME,      /* Its family belongs there. */
    VCL_REASON_EXCURSION, /* Quicker than at home, even with the copies there and back. */
    VCL_REASON_AUDIT,     /* A device is only a little quicker, so the host is timed afresh. */
    VCL_REASON_UNREADY,   /* A device would be quicker, but lacks its driver or this kernel. */
    VCL_REASON_GATHERING, /* The same, but what it lacks is another kernel of the loop. */
} vcl_reason;

typedef struct {
    vcl_reason reason;
    bool is_weighed; /* The fields from `wish` on are set. */
    bool has_demand;
    vcl_demand demand;

    int wish;                    /* The device that would run the plan if it were ready. */
    vcl_worker *wished_worker;   /* NULL before OpenCL has started. */
    double run[VCL_MAX_DEVICES]; /* Seconds; infinite where it cannot run. */
    vcl_uses uses;
    vcl_books books;
} vcl_quote;
