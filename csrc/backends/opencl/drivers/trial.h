/* A trial is one run of the probation program, on one driver or on several together. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "backends/opencl/drivers/driver.h"

typedef struct {
    /* The drivers on trial, as a mask; and by the same index, what has been found so far. */
    uint32_t members;
    vcl_cl_finding findings[VCL_CL_MAX_DRIVERS];
    /* Set this after the start, and a driver with only CPU devices is not waited for. It is left
     * unjudged, and entered in the mask `spared`. */
    bool spares_cpus;
    uint32_t spared;

    /* The rest is private. */
    pid_t child;
    int socket;
    double step_seconds, deadline;
    int line_length;
    char line[VCL_CL_REASON_BYTES];
    char last_words[VCL_CL_REASON_BYTES / 2]; /* Of a driver, on its standard streams. */
} vcl_cl_trial;

/* Each step of the trial may take `step_seconds`. Failing to start is a finding like any other. */
void vcl_cl_trial_start(vcl_cl_trial *trial, const vcl_cl_driver *drivers, uint32_t members,
                        unsigned salt, double step_seconds);

/* Waits until every member of every trial has a verdict, or returns false once `should_stop` does
 * not want to wait. No child is left running either way. */
bool vcl_cl_trial_await(vcl_cl_trial *trials, int count, bool (*should_stop)(void));
