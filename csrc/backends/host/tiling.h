/* How a task's loop nest is cut into tiles, the blocks that the interpreter computes at a time.
 *
 * A tile is a box in the nest, seen as a rectangle: some axes run down its lines and the others
 * across them. Only the first axis in each direction may be cut, so the lines of a tile, and the
 * points of a line, are in the order of the nest, and a tile at the nest's edge is a corner of a
 * whole one. Where a task has rows, they run in one direction and lie side by side in the other. */
#pragma once

#include "ir/task.h"

/* A tile that folds down takes at least this many lines, to fold several at once. */
enum { VCL_LINES_TO_FOLD = 8 };

typedef enum { VCL_DOWN, VCL_ACROSS } vcl_direction;

/* The set of directions in which something varies over a tile. */
typedef enum {
    VCL_UNIFORM = 0,
    VCL_VARIES_DOWN = 1 << VCL_DOWN,
    VCL_VARIES_ACROSS = 1 << VCL_ACROSS,
    VCL_VARIES_BOTH = VCL_VARIES_DOWN | VCL_VARIES_ACROSS,
} vcl_spread;

/* The axes that run in one direction, outermost first. */
typedef struct {
    int count;
    int8_t axes[VCL_MAX_DIMS];
    int64_t length;    /* The points along this side of a whole tile. */
    int64_t per_index; /* Those for each index of the first axis. */
} vcl_tile_side;

typedef struct {
    int64_t extents[VCL_MAX_DIMS]; /* Of a whole tile, along each axis of the task. */
    vcl_tile_side sides[2];        /* By vcl_direction. */
    vcl_spread spread;             /* The directions in which a tile has several points. */
    vcl_spread folded;             /* The directions in which rows run. */

    /* The axes that take several tiles, outermost first, with the reduced ones last. So tiles come
     * in runs of `tiles_per_row`, each of which covers a bundle of whole rows. */
    int moving_count;
    int8_t moving[VCL_MAX_DIMS];
    int64_t tiles_along[VCL_MAX_DIMS]; /* For each of `moving`. */
    int64_t tiles, tiles_per_row;
} vcl_tiling;

typedef struct {
    int64_t points;          /* About how many a tile should have. */
    int64_t register_points; /* How many keep its registers in the L1 cache. */
    bool whole_rows;         /* A tile must hold its rows from end to end. */
    /* Each tile must take up a row, or the nest, where the one before left off. Such rows take a
     * call for each line if they run down. */
    bool in_order;
    bool along_only; /* Rows that run across are no slower for being short. */
} vcl_tile_needs;

void vcl_tiling_plan(vcl_tiling *tiling, const vcl_task *task, const vcl_tile_needs *needs);
