#include "backends/host/tiling.h"

#include "base/numeric.h"

enum {
    SHORT_LINE = 16, /* Too few points to fill a few vectors. */
    /* A cut line keeps a multiple of this many points, so that its loops have no scalar tail. */
    LINE_MULTIPLE = 64,
    /* A transposed tile is this many times the usual size, and this long in its second direction:
     * both of its operands must be read in runs of several cache lines. */
    TRANSPOSED_GROWTH = 32,
    TRANSPOSED_LINES = 128,
};

/* How much of an axis to take, given room for `room` indices. A short remainder is taken along. */
static int64_t cut(int64_t length, int64_t room) {
    if (length <= room + room / 2)
        return length;
    return room >= LINE_MULTIPLE ? room - room % LINE_MULTIPLE : vcl_max(room, 1);
}

/* Grows a tile from the innermost axis outwards. The axes of `inner`, which include the last, grow
 * as one side and the rest as the other. Extents that are set already stay. */
static void grow(int64_t *extents, const vcl_task *task, vcl_axes inner, int64_t points,
                 int64_t inner_points) {
    int64_t lengths[2] = {1, 1};
    bool closed[2] = {false, false};
    for (int axis = 0; axis < task->ndim; axis++)
        lengths[vcl_axes_has(inner, axis)] *= extents[axis];
    for (int axis = task->ndim - 1; axis >= 0; axis--) {
        int side = vcl_axes_has(inner, axis);
        int64_t taken = lengths[0] * lengths[1];
        /* A side of several axes makes operands be packed, so only a small tile takes another. */
        if (extents[axis] > 1 || closed[side] || (lengths[side] > 1 && 4 * taken > points))
            continue;
        extents[axis] =
            cut(task->shape[axis], (lengths[0] > 1 || !side ? points : inner_points) / taken);
        lengths[side] *= extents[axis];
        closed[side] = extents[axis] < task->shape[axis];
    }
}

/* An axis along which some operand is denser than along the last; -1 if there is none. */
static int find_transposed_axis(const vcl_task *task) {
    int last = task->ndim - 1, found = -1;
    for (int i = 0; i < task->access_count && found < 0; i++) {
        const vcl_access *access = &task->accesses[i];
        int64_t least = access->buffer < 0 ? 0 : vcl_abs(access->strides[last]);
        for (int axis = 0; axis < last; axis++) {
            if (access->strides[axis] && vcl_abs(access->strides[axis]) < least) {
                least = vcl_abs(access->strides[axis]);
                found = axis;
            }
        }
    }
    return found;
}

static bool tile_transposed(int64_t *extents, const vcl_task *task, int64_t points) {
    int last = task->ndim - 1;
    int axis = task->shape[last] >= SHORT_LINE ? find_transposed_axis(task) : -1;
    if (axis < 0)
        return false;
    extents[axis] = cut(task->shape[axis], TRANSPOSED_LINES);
    extents[last] = cut(task->shape[last], TRANSPOSED_GROWTH * points / extents[axis]);
    return true;
}

static int64_t points_along(const int64_t *extents, vcl_axes axes) {
    int64_t points = 1;
    for (; axes; axes &= axes - 1)
        points *= extents[__builtin_ctz(axes)];
    return points;
}

/* Sizes the tile of a task that has rows, and returns the axes to lay across it. */
static vcl_axes tile_rows(int64_t *extents, const vcl_task *task, const vcl_tile_needs *needs) {
    vcl_axes kept = vcl_axes_all(task->ndim) & ~task->reduced;
    bool rows_inside = vcl_axes_has(task->reduced, task->ndim - 1);
    vcl_axes inner = rows_inside ? task->reduced : kept;
    vcl_axes outer = rows_inside ? kept : task->reduced;
    int64_t points = needs->points, row_length = vcl_task_row_length(task);
    if (needs->whole_rows) {
        for (int axis = 0; axis < task->ndim; axis++)
            if (vcl_axes_has(task->reduced, axis))
                extents[axis] = task->shape[axis];
        if (!rows_inside)
            points = vcl_max(points, row_length * SHORT_LINE);
    }
    grow(extents, task, inner, points,
         rows_inside ? points : points / vcl_min(row_length, VCL_LINES_TO_FOLD));

    /* Millions of rows of three are better packed on their side, with vectors across the rows. */
    int64_t width = points_along(extents, inner), lines = points_along(extents, outer);
    bool turning_helps = width == 1 || (rows_inside ? !needs->along_only : needs->in_order);
    return width < SHORT_LINE && lines >= SHORT_LINE && turning_helps ? outer : inner;
}

static void list_sides(vcl_tiling *tiling, const vcl_task *task, vcl_axes across) {
    for (int direction = VCL_DOWN; direction <= VCL_ACROSS; direction++) {
        vcl_tile_side *side = &tiling->sides[direction];
        side->count = 0;
        side->length = side->per_index = 1;
    }
    tiling->spread = VCL_UNIFORM;
    for (int axis = 0; axis < task->ndim; axis++) {
        if (tiling->extents[axis] == 1)
            continue;
        vcl_direction direction = vcl_axes_has(across, axis) ? VCL_ACROSS : VCL_DOWN;
        vcl_tile_side *side = &tiling->sides[direction];
        side->per_index *= side->count ? tiling->extents[axis] : 1;
        side->length *= tiling->extents[axis];
        side->axes[side->count++] = (int8_t)axis;
        tiling->spread |= 1U << direction;
    }
}

/* Appends those of `axes` that take several tiles, and returns the number of tiles along them. */
static int64_t list_moving(vcl_tiling *tiling, const vcl_task *task, vcl_axes axes) {
    int64_t tiles = 1;
    for (int axis = 0; axis < task->ndim; axis++) {
        if (!vcl_axes_has(axes, axis) || tiling->extents[axis] == task->shape[axis])
            continue;
        int64_t along = vcl_ceil_div(task->shape[axis], tiling->extents[axis]);
        tiling->tiles_along[tiling->moving_count] = along;
        tiling->moving[tiling->moving_count++] = (int8_t)axis;
        tiles *= along;
    }
    return tiles;
}

void vcl_tiling_plan(vcl_tiling *tiling, const vcl_task *task, const vcl_tile_needs *needs) {
    for (int axis = 0; axis < task->ndim; axis++)
        tiling->extents[axis] = 1;
    bool has_rows = task->kind == VCL_TASK_REDUCE || task->kind == VCL_TASK_SCAN;
    bool any_order = !needs->in_order && !needs->whole_rows &&
                     (!has_rows || task->reduced == vcl_axes_all(task->ndim));
    vcl_axes across = 1U << (task->ndim - 1);
    if (any_order && tile_transposed(tiling->extents, task, needs->register_points)) {
        tiling->folded = has_rows ? VCL_VARIES_BOTH : VCL_UNIFORM;
    } else if (has_rows) {
        across = tile_rows(tiling->extents, task, needs);
        tiling->folded = across & task->reduced ? VCL_VARIES_ACROSS : VCL_VARIES_DOWN;
    } else {
        grow(tiling->extents, task, across, needs->points, needs->points);
        tiling->folded = VCL_UNIFORM;
    }
    list_sides(tiling, task, across);
    tiling->moving_count = 0;
    int64_t bundles = list_moving(tiling, task, ~task->reduced);
    tiling->tiles_per_row = list_moving(tiling, task, task->reduced);
    tiling->tiles = bundles * tiling->tiles_per_row;
}
