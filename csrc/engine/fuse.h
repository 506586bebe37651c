/* Fusion: turns a pending node, and as much as it can of the graph beneath, into steps of a job.
 *
 * Fusing changes nothing in the graph. What cannot be fused is listed, to be evaluated before the
 * next attempt. */
#pragma once

#include "engine/job.h"
#include "engine/locate.h"
#include "graph/pending.h"

/* Moving a byte to or from memory takes about as long as this many additions. */
#define VCL_COST_PER_BYTE 0.75

/* One pending node, computed along one path. */
typedef struct {
    vcl_node *node;
    int step;
    bool in_row;   /* Computed for each point of a row, rather than for the row. */
    bool frees;    /* It alone keeps a buffer about as large as itself alive. */
    double cost;   /* Of its steps and of the memory they read, in additions for each element. */
    double wasted; /* The most that it, or a nameless node beneath it, has cost to no avail. */
    vcl_path path;
} vcl_fused;

/* The job's nest straddles the seam of a concatenation. */
typedef struct {
    vcl_node *concat; /* NULL if it does not. */
    int axis;
    int64_t length; /* So many points of the axis lie before the seam. */
    /* If the axis is reduced: the reduction, and its own number for the axis. */
    vcl_node *reduction;
    int reduction_axis;
} vcl_seam;

typedef struct {
    vcl_job *job;
    vcl_target target;    /* The first wish of any fused node, for each field. */
    vcl_node_list *needs; /* To evaluate first. */
    vcl_node *product;    /* A product that the job's step 0 already stands for, or NULL. */
    vcl_path product_path;
    vcl_seam seam;
    vcl_node *largest; /* The biggest part that fitted, should the job overflow. */

    int count;
    vcl_fused fused[VCL_MAX_STEPS];

    /* The state of the walk. */
    int largest_steps;
    bool in_row;
    vcl_node *stretched; /* The outermost node on the way here that is being broadcast. */
    vcl_node *folding;   /* The reduction whose operand this is, if any. */
    vcl_fused *parent;
    /* These are too large for the stack. The location is used up before the walk goes deeper. */
    vcl_location location;
    vcl_path operand_paths[VCL_MAX_STEPS][3]; /* Those of each entry of `fused`. */
} vcl_fusion;

void vcl_fusion_begin(vcl_fusion *fusion, vcl_job *job, vcl_target target, vcl_node_list *needs);

/* The step that gives the elements of a pending node along `path`. */
int vcl_fuse_node(vcl_fusion *fusion, vcl_node *node, const vcl_path *path);
/* The same for any operand, cast to `dtype`. */
int vcl_fuse_operand(vcl_fusion *fusion, const vcl_operand *operand, const vcl_path *path,
                     vcl_dtype dtype);

/* The job's axes, of those longer than one, along which a path stands still. */
vcl_axes vcl_path_still_axes(const vcl_path *path, const vcl_task *nest);
