/* Decides which drivers may be loaded into this process: those that pass a trial in a child, alone
 * and beside each other. */
#pragma once

#include <stdint.h>

#include "backends/opencl/drivers/driver.h"

typedef struct {
    bool is_afresh;            /* Cached findings are ignored. */
    bool (*should_stop)(void); /* Asked every few milliseconds while a child runs. */
    /* Drivers with only CPU devices, which take seconds to compile, are left unjudged if another
     * has a GPU that passes. */
    bool spares_cpus;
    uint32_t loaded; /* The drivers that are in this process already, and so win any clash. */
} vcl_cl_probation;

/* Gives every unjudged driver a finding, or returns false if it was told to stop. One thread at a
 * time may call it. */
bool vcl_cl_probation_judge(vcl_cl_driver *drivers, int count, vcl_cl_probation how);
