/* Fusing through a view. A path names flat elements of a pending node; to compute them from its
 * operands, the path has to be restated as coordinates in the node's own domain. */
#pragma once

#include "plan/region.h"

/* The coordinate on one axis of a recipe, as an affine function of the region's points. */
typedef struct {
    int axis;
    int64_t origin, low, high; /* At the first point, and its range over all of them. */
    int64_t steps[VCL_MAX_DIMS];
} vcl_coordinate;

/* Axes that every operand walks as one get a single coordinate, named by the fastest of them. */
typedef struct {
    int ndim, most_axes; /* The region's, at the time. */
    int count;
    vcl_coordinate coordinates[VCL_MAX_DIMS];
} vcl_location;

/* False if the coordinates are not affine, as after some reshapes. Reduced axes get none. */
bool vcl_locate(const vcl_snap_recipe *recipe, const vcl_region *region, const vcl_path *path,
                vcl_location *location);

/* The path to an operand of the recipe that was located; not for a constant. */
void vcl_locate_operand(const vcl_location *location, const vcl_snap_operand *operand,
                        vcl_path *path);
