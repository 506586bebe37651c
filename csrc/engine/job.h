/* A job is a task together with the storages behind its buffers. These functions build one,
 * merging whatever is equal. */
#pragma once

#include "graph/node.h"
#include "ir/fault_log.h"

/* An affine map from a job's points to a node's elements. Strides past the last axis are zero,
 * so it stays right when the job gains axes. */
typedef struct {
    int64_t offset;
    int64_t strides[VCL_MAX_DIMS];
} vcl_path;

typedef struct vcl_job {
    struct vcl_job *next;
    /* A table had no room for something, so the task is meaningless. */
    bool overflowed;
    vcl_storage *storages[VCL_MAX_BUFFERS]; /* Not retained. */
    vcl_task task;
    vcl_origin origin; /* That of the steps which are being added. */
    vcl_origin origins[VCL_MAX_STEPS];
    vcl_fault_log watch;
} vcl_job;

/* NULL if out of memory. Release with free(). */
vcl_job *vcl_job_new(vcl_task_kind kind);

/* Appends an access, and returns its slot. `storage` is NULL for an INDEX. */
int vcl_job_access(vcl_job *job, vcl_storage *storage, vcl_dtype dtype, const vcl_path *path,
                   bool written);

/* Each of these returns the index of a step. */
int vcl_job_step(vcl_job *job, vcl_step step);
/* `step` reads memory, or is an INDEX; its slot is filled in here. */
int vcl_job_read(vcl_job *job, vcl_step step, vcl_storage *storage, const vcl_path *path);
int vcl_job_scalar(vcl_job *job, vcl_dtype dtype, vcl_scalar value);
int vcl_job_cast(vcl_job *job, int step, vcl_dtype dtype);

/* Derives `per_row`, `resident_rows` and `watch`, and puts the nest in its canonical form. */
void vcl_job_finish(vcl_job *job);
