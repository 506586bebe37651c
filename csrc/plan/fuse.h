/* Fusion: turns a pending node, and as much as it can of what is beneath, into steps of a region.
 *
 * Fusing changes nothing in the snapshot. What cannot be fused is listed, to be planned first. */
#pragma once

#include "plan/locate.h"
#include "plan/region.h"

/* Moving a byte to or from memory takes about as long as this many additions. */
#define VCL_COST_PER_BYTE 0.75

/* One pending node, computed along one path. */
typedef struct {
    vcl_snap *node;
    int step;
    bool in_row;   /* Computed for each point of a row, rather than for the row. */
    bool frees;    /* It alone keeps a buffer about as large as itself alive. */
    double cost;   /* Of its steps and of the memory they read, in additions for each element. */
    double wasted; /* The most that it, or a nameless node beneath it, has cost to no avail. */
    vcl_path path;
} vcl_fused;

/* The region's nest straddles the seam of a concatenation. */
typedef struct {
    vcl_snap *concat; /* NULL if it does not. */
    int axis;
    int64_t length; /* So many points of the axis lie before the seam. */
    /* If the axis is reduced: the reduction, and its own number for the axis. */
    vcl_snap *reduction;
    int reduction_axis;
} vcl_seam;

typedef struct {
    vcl_region *region;
    vcl_snap_target target; /* The first wish of any fused node, for each field. */
    int line_node;          /* The first that has a line, or -1. */
    vcl_needs *needs;       /* To plan first. */
    vcl_snap *product;      /* A product that the region's step 0 already stands for, or NULL. */
    vcl_path product_path;
    vcl_seam seam;
    vcl_snap *largest; /* The part to compute first, should the region overflow. */

    int count;
    vcl_fused fused[VCL_MAX_STEPS];

    /* The state of the walk. */
    int largest_steps;
    bool in_row;
    vcl_snap *stretched; /* The outermost node on the way here that is being broadcast. */
    vcl_snap *folding;   /* The reduction whose operand this is, if any. */
    vcl_fused *parent;
    /* These are too large for the stack. The location is used up before the walk goes deeper. */
    vcl_location location;
    vcl_path operand_paths[VCL_MAX_STEPS][3]; /* Those of each entry of `fused`. */
} vcl_fusion;

/* Leaves the target as it is, for the next region of the pass. */
void vcl_fusion_begin(vcl_fusion *fusion, vcl_region *region, vcl_needs *needs);
/* Adds what a node asks for to the fusion's target; false if that names another device. */
bool vcl_fusion_take_wishes(vcl_fusion *fusion, const vcl_snap *node);

/* The step that gives the elements of a pending node along `path`. */
int vcl_fuse_node(vcl_fusion *fusion, vcl_snap *node, const vcl_path *path);
/* The same for any operand, cast to `dtype`. */
int vcl_fuse_operand(vcl_fusion *fusion, const vcl_snap_operand *operand, const vcl_path *path,
                     vcl_dtype dtype);

/* The region's axes, of those longer than one, along which a path stands still. */
vcl_axes vcl_path_still_axes(const vcl_path *path, const vcl_task *nest);
