/* The workers that could run a job, as ways. Nothing here releases the lock. */
#pragma once

#include "choose/ways.h"
#include "device/job.h"
#include "device/registry.h"

/* Measures the job's demand, unless that has been done. */
const vcl_demand *vcl_demand_of(const vcl_job *job);

/* The device's first worker that could run the job; NULL if none could. */
vcl_worker *vcl_workers_first(const vcl_device *device, const vcl_job *job);
/* Whether it would run the job as it is, with any epilogue. */
bool vcl_worker_takes(vcl_worker *worker, const vcl_job *job);

/* Ranks those on the devices in a mask, which share one memory. If the user has named one of them,
 * it is the only one. A device whose backend has not started has one way, whose id is NULL. */
void vcl_workers_rank(uint32_t devices, const vcl_job *job, vcl_ways *ways);

/* The next library after `earlier` that has not been asked for, and might have a worker for the
 * job. Start with NULL. */
vcl_library *vcl_workers_next_library(const vcl_device *device, const vcl_job *job,
                                      vcl_library *earlier);
