/* A region is a task that is being built, with the nodes behind its buffers. These functions add to
 * it, merging whatever is equal. */
#pragma once

#include "plan/plan.h"

/* An affine map from a region's points to a node's elements. Strides past the last axis are zero,
 * up to the region's `most_axes`, so it stays right when the region gains axes. */
typedef struct {
    int64_t offset;
    int64_t strides[VCL_MAX_DIMS];
} vcl_path;

typedef struct {
    /* A table had no room for something, so the task is meaningless. */
    bool overflowed;
    bool has_merged; /* Two steps with arguments have become one. */
    int most_axes;
    vcl_snap *holders[VCL_MAX_BUFFERS]; /* The node whose storage each buffer is, or will be. */
    const vcl_snap *origin;             /* Of the steps which are being added. */
    vcl_task task;
    vcl_task_links links; /* But for its buffers. */
} vcl_region;

void vcl_region_begin(vcl_region *region, vcl_task_kind kind, const vcl_snap *root);

/* Appends an access, and returns its slot. `holder` is NULL for an INDEX. */
int vcl_region_access(vcl_region *region, vcl_snap *holder, vcl_dtype dtype, const vcl_path *path,
                      bool written);

/* Each of these returns the index of a step. */
int vcl_region_step(vcl_region *region, vcl_step step);
/* `step` reads memory, or is an INDEX; its slot is filled in here. */
int vcl_region_read(vcl_region *region, vcl_step step, vcl_snap *holder, const vcl_path *path);
int vcl_region_constant(vcl_region *region, vcl_dtype dtype, int constant);
int vcl_region_cast(vcl_region *region, int step, vcl_dtype dtype);

/* Derives `per_row`, `resident_rows` and the faults, and puts the nest in its canonical form. */
void vcl_region_finish(vcl_region *region);
