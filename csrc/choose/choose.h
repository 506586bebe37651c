/* Which worker, on which device, runs a job. Nothing here releases the lock.
 *
 * A forced device gets whatever it can run, and the host the rest. Other work goes where
 * residency.h says that its arrays belong, once the kernels are there. ways.h picks among the
 * workers there. */
#pragma once

#include "choose/residency.h"
#include "choose/workers.h"

typedef enum {
    VCL_REASON_FORCED,      /* By a pin or by `use`. */
    VCL_REASON_UNSUPPORTED, /* The forced device cannot run it. */
    VCL_REASON_SMALL,       /* Too small to weigh. */
    VCL_REASON_ONLY,        /* The host is the only candidate. */
    VCL_REASON_QUICKEST,
    VCL_REASON_TRIAL,
    VCL_REASON_NOT_READY, /* Another would be quicker, but lacks its driver or a kernel. */
} vcl_reason;

typedef struct {
    vcl_worker *worker;
    vcl_reason reason;
    int wish;         /* The device that would have had the job. */
    bool is_prepared; /* The worker is known to have its kernels. */
    /* If this is set, call vcl_set_up_now with `library`, and choose again. */
    bool waits;
    vcl_library *library;

    /* The rest is for vcl_choice_commit. */
    int ran, wanted; /* Among the ways. They differ if the second is not ready. */
    bool is_weighed, is_imposed, lacks_kernel;
    vcl_ways ways;
    vcl_costs costs;
} vcl_choice;

/* Sets the tasks' thread counts too. The worker for a product may not take its epilogue. */
vcl_status vcl_choose(const vcl_job *job, vcl_choice *choice);
/* For a job that only one worker can do. */
void vcl_choice_begin(vcl_choice *choice, vcl_worker *worker, vcl_reason reason);

/* What a job would cost on one device as things stand. */
typedef struct {
    vcl_worker *worker;            /* NULL if it cannot run there. */
    double run, transfers, set_up; /* Seconds. */
} vcl_estimate;

vcl_estimate vcl_choose_estimate(const vcl_job *job, int device);
