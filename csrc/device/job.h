/* A job is one pass over memory, ready to run: tasks, and the storages behind their buffers. It has
 * several tasks when the seams of a concatenation cut its nest into regions. */
#pragma once

#include "device/storage.h"
#include "device/target.h"
#include "ir/demand.h"

enum { VCL_MAX_USES = 2 * VCL_MAX_BUFFERS };

typedef struct vcl_job_task {
    struct vcl_job_task *next;
    vcl_storage *storages[VCL_MAX_BUFFERS];
    vcl_task task;
    vcl_memory memory[VCL_MAX_BUFFERS]; /* Room for whoever runs it. */
} vcl_job_task;

typedef struct {
    vcl_storage *storage; /* Not retained. */
    bool is_read, is_written;
    bool is_needed;    /* It is read, or else what is not written of it has to survive. */
    bool is_exclusive; /* No other thread may use it meanwhile, even if it is only read. */
} vcl_use;

typedef struct {
    vcl_job_task *tasks;
    vcl_target target;
    /* Where its demand is kept, if it has been measured. NULL for a job that is never timed. */
    vcl_demand *demand;
    bool has_epilogue;  /* It can be left undone, as the product can run by itself. */
    bool keeps_order;   /* Some tasks go on from the results of others. */
    bool is_unreported; /* A copy to or from the embedding language, which no profile shows. */
    /* On a device that shares the host's memory, it runs in the device's own all the same. */
    bool is_queued;
    int use_count;
    vcl_use uses[VCL_MAX_USES]; /* Each storage once. */
} vcl_job;

static inline void vcl_job_begin(vcl_job *job, vcl_job_task *tasks, vcl_target target) {
    job->tasks = tasks;
    job->target = target;
    job->demand = NULL;
    job->has_epilogue = job->keeps_order = job->is_unreported = job->is_queued = false;
    job->use_count = 0;
}

static inline double vcl_job_points(const vcl_job *job) {
    double points = 0;
    for (const vcl_job_task *each = job->tasks; each; each = each->next)
        points += (double)vcl_task_points(&each->task);
    return points;
}

static inline const vcl_job_task *vcl_job_largest_task(const vcl_job *job) {
    const vcl_job_task *largest = job->tasks;
    for (const vcl_job_task *each = largest->next; each; each = each->next)
        largest = vcl_task_points(&each->task) > vcl_task_points(&largest->task) ? each : largest;
    return largest;
}

/* The bit of a storage's `valid` for the memory in which the job runs on `device`. */
static inline uint32_t vcl_job_place(const vcl_job *job, const vcl_device *device) {
    return job->is_queued ? 1U << device->index : vcl_storage_place(device);
}
