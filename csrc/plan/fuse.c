#include "plan/fuse.h"

#include <math.h>

#include "plan/draws.h"

enum {
    /* A broadcast node that costs more than this is computed once, not at every point. */
    MOST_BROADCAST_COST = 8,
    /* Rows whose elements are far apart stay in cache only if they are this short. */
    LONGEST_SCATTERED_ROW = 32,
    LONGEST_WRITTEN_OUT = 4,
};

void vcl_fusion_begin(vcl_fusion *fusion, vcl_region *region, vcl_needs *needs) {
    fusion->region = region;
    fusion->needs = needs;
    fusion->product = fusion->largest = fusion->stretched = fusion->folding = NULL;
    fusion->seam.concat = NULL;
    fusion->count = fusion->largest_steps = 0;
    fusion->in_row = false;
    fusion->parent = NULL;
}

vcl_axes vcl_path_still_axes(const vcl_path *path, const vcl_task *nest) {
    vcl_axes still = 0;
    for (int axis = 0; axis < nest->ndim; axis++)
        still |= (vcl_axes)(nest->shape[axis] > 1 && path->strides[axis] == 0) << axis;
    return still;
}

static bool same_path(const vcl_path *a, const vcl_path *b, const vcl_task *nest) {
    for (int axis = 0; axis < nest->ndim; axis++)
        if (nest->shape[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return a->offset == b->offset;
}

/* Stands in for a value that this attempt cannot have, so that the walk finds the other needs. */
static int placeholder(vcl_fusion *fusion, vcl_dtype dtype) {
    return vcl_region_step(fusion->region, (vcl_step){.kind = VCL_STEP_LOAD, .dtype = dtype});
}

static int defer(vcl_fusion *fusion, vcl_snap *node, vcl_dtype dtype) {
    vcl_needs_add(fusion->needs, node);
    return placeholder(fusion, dtype);
}

static int read_buffer(vcl_fusion *fusion, vcl_step step, vcl_snap *node, const vcl_path *path) {
    if (node->recipe)
        return defer(fusion, node, step.dtype);
    vcl_fused *parent = fusion->parent;
    if (parent && 2 * node->size >= parent->node->size) {
        parent->cost += VCL_COST_PER_BYTE * vcl_dtype_size(step.dtype);
        parent->frees |= !node->has_owner;
    }
    return vcl_region_read(fusion->region, step, node, path);
}

int vcl_fuse_operand(vcl_fusion *fusion, const vcl_snap_operand *operand, const vcl_path *path,
                     vcl_dtype dtype) {
    vcl_snap *node = operand->node;
    int step;
    if (!node)
        step = vcl_region_constant(fusion->region, operand->dtype, operand->constant);
    else if (node->recipe && node->dtype == operand->dtype)
        step = vcl_fuse_node(fusion, node, path);
    else
        step = read_buffer(fusion, (vcl_step){.kind = VCL_STEP_LOAD, .dtype = operand->dtype}, node,
                           path);
    return vcl_region_cast(fusion->region, step, dtype);
}

/* Room for the paths of the operands of the node that is being fused. */
static vcl_path *operand_paths(vcl_fusion *fusion) {
    return fusion->operand_paths[fusion->parent - fusion->fused];
}

static int fuse_located(vcl_fusion *fusion, const vcl_snap_operand *operand, vcl_dtype dtype) {
    vcl_path *path = operand_paths(fusion);
    if (operand->node)
        vcl_locate_operand(&fusion->location, operand, path);
    return vcl_fuse_operand(fusion, operand, path, dtype);
}

static int depth_of(const vcl_snap_operand *operand) {
    return operand->node && operand->node->recipe ? operand->node->recipe->depth : 0;
}

/* The deepest operand, so that few values wait in registers meanwhile. Reductions keep the
 * program's order, because the first to be met chooses the rows. */
static int first_to_fuse(const vcl_snap_recipe *recipe) {
    int first = 0;
    for (int i = 1; i < recipe->operand_count && !recipe->folds; i++)
        first = depth_of(&recipe->operands[i]) > depth_of(&recipe->operands[first]) ? i : first;
    return first;
}

/* A map, a gather or a search. In the last two, operand 0 is a table that must be in memory. */
static int fuse_step(vcl_fusion *fusion, const vcl_snap_recipe *recipe) {
    const vcl_snap_operand *operands = recipe->operands;
    vcl_path *paths = operand_paths(fusion);
    for (int i = 0; i < recipe->operand_count; i++)
        if (operands[i].node)
            vcl_locate_operand(&fusion->location, &operands[i], &paths[i]);

    vcl_step step = {.kind = VCL_STEP_APPLY, .op = recipe->op};
    if (recipe->kind == VCL_RECIPE_MAP) {
        step.dtype = vcl_op_result(recipe->op, recipe->computed);
        for (int done = 0, i = first_to_fuse(recipe); done < recipe->operand_count;
             done++, i = (i + 1) % recipe->operand_count)
            step.args[i] = vcl_fuse_operand(fusion, &operands[i], &paths[i],
                                            vcl_op_operand(recipe->op, recipe->computed, i));
    } else {
        bool gathers = recipe->kind == VCL_RECIPE_GATHER;
        step.kind = gathers ? VCL_STEP_GATHER : VCL_STEP_SEARCH;
        step.dtype = gathers ? operands[0].dtype : VCL_INT64;
        for (int i = 1; i < recipe->operand_count; i++)
            step.args[i - 1] = vcl_fuse_operand(fusion, &operands[i], &paths[i],
                                                i == 1 ? recipe->computed : VCL_INT64);
    }
    fusion->parent->cost += vcl_step_cost(&fusion->region->task, &step);
    return step.kind == VCL_STEP_APPLY ? vcl_region_step(fusion->region, step)
                                       : read_buffer(fusion, step, operands[0].node, &paths[0]);
}

/* All its operands but the last are in memory, so the walk goes no deeper. */
static int fuse_sparse(vcl_fusion *fusion, const vcl_snap *node) {
    enum { TABLES = 3, IN_MEMORY = 5 };
    const vcl_snap_operand *operands = node->recipe->operands;
    bool is_ready = true;
    for (int i = 0; i < IN_MEMORY; i++) {
        if (operands[i].node->recipe)
            vcl_needs_add(fusion->needs, operands[i].node);
        is_ready &= !operands[i].node->recipe;
    }
    if (!is_ready)
        return placeholder(fusion, node->dtype);
    vcl_step step = {.kind = VCL_STEP_SPARSE, .dtype = node->dtype};
    for (int i = TABLES; i < node->recipe->operand_count; i++)
        step.args[i - TABLES] = fuse_located(fusion, &operands[i], operands[i].dtype);
    step.slot = (uint16_t)fusion->region->task.access_count;
    for (int i = 0; i < TABLES; i++) {
        vcl_locate_operand(&fusion->location, &operands[i], operand_paths(fusion));
        vcl_region_access(fusion->region, operands[i].node, operands[i].dtype,
                          operand_paths(fusion), false);
    }
    fusion->parent->cost = fusion->parent->wasted = INFINITY; /* Never worth doing twice. */
    return vcl_region_step(fusion->region, step);
}

static const vcl_snap_operand *piece_at(const vcl_snap_recipe *recipe, int64_t coordinate) {
    const vcl_snap_operand *piece = &recipe->operands[recipe->operand_count - 1];
    while (piece->start > coordinate)
        piece--;
    return piece;
}

/* The recipe's number for the region's reduced axis `axis`: reduced axes pair off in order. */
static int own_reduced_axis(const vcl_snap_recipe *recipe, const vcl_task *nest, int axis) {
    int earlier = __builtin_popcount(nest->reduced & vcl_axes_all(axis));
    for (int own = 0;; own++)
        if (vcl_axes_has(recipe->reduced, own) && recipe->shape[own] > 1 && earlier-- == 0)
            return own;
}

/* Asks for the nest to be cut where `coordinate` first leaves the piece it starts in. */
static bool mark_seam(vcl_fusion *fusion, vcl_snap *concat, const vcl_coordinate *coordinate) {
    const vcl_task *nest = &fusion->region->task;
    vcl_seam seam = {.concat = concat};
    int moving_axes = 0;
    for (int axis = 0; axis < nest->ndim; axis++) {
        if (coordinate->steps[axis]) {
            seam.axis = axis;
            moving_axes++;
        }
    }
    if (moving_axes != 1)
        return false;
    const vcl_snap_operand *piece = piece_at(concat->recipe, coordinate->origin);
    int64_t step = coordinate->steps[seam.axis];
    seam.length = step > 0 ? (piece[1].start - coordinate->origin + step - 1) / step
                           : (coordinate->origin - piece->start) / -step + 1;
    if (vcl_axes_has(nest->reduced, seam.axis)) {
        seam.reduction = fusion->folding;
        if (!seam.reduction || vcl_reduction_gives_position(seam.reduction->recipe->op) ||
            vcl_reduction_needs_order(seam.reduction->recipe->op, seam.reduction->dtype) ||
            seam.reduction->recipe->computed != seam.reduction->dtype)
            return false;
        seam.reduction_axis = own_reduced_axis(seam.reduction->recipe, nest, seam.axis);
    }
    if (!fusion->seam.concat)
        fusion->seam = seam;
    return true;
}

static int64_t row_length(const vcl_snap_recipe *recipe) {
    int64_t length = 1;
    for (int axis = 0; axis < recipe->ndim; axis++)
        if (vcl_axes_has(recipe->reduced, axis))
            length *= recipe->shape[axis];
    return length;
}

/* The first reduction over long rows that a node is an elementwise function of, or NULL. */
static vcl_snap *find_long_reduction(vcl_snap *node) {
    const vcl_snap_recipe *recipe = node ? node->recipe : NULL;
    if (!recipe || !recipe->folds)
        return NULL;
    if (recipe->kind == VCL_RECIPE_REDUCE)
        return row_length(recipe) > LONGEST_SCATTERED_ROW ? node : NULL;
    for (int i = 0; i < recipe->operand_count; i++) {
        vcl_snap *input = recipe->operands[i].node;
        if (input && input->recipe && input->recipe->folds && input->size == node->size)
            return find_long_reduction(input);
    }
    return NULL;
}

/* Each piece would get a region. Reductions that can share a pass also share what they read and
 * compute, as the components of a force do, and their results are small. */
static bool defer_reduced_pieces(vcl_fusion *fusion, const vcl_snap_recipe *concat) {
    vcl_needs found = {0};
    for (int i = 0; i < concat->operand_count; i++) {
        vcl_snap *reduction = find_long_reduction(concat->operands[i].node);
        if (reduction)
            vcl_needs_add(&found, reduction);
    }
    for (int i = 0; i < found.count && found.count > 1; i++)
        vcl_needs_add(fusion->needs, found.nodes[i]);
    return found.count > 1;
}

static int fuse_concat(vcl_fusion *fusion, vcl_snap *node) {
    const vcl_coordinate *coordinate = fusion->location.coordinates;
    while (coordinate->axis != node->recipe->axis)
        coordinate++;
    const vcl_snap_operand *piece = piece_at(node->recipe, coordinate->low);
    if (piece == piece_at(node->recipe, coordinate->high))
        return fuse_located(fusion, piece, node->dtype);
    return defer_reduced_pieces(fusion, node->recipe) || mark_seam(fusion, node, coordinate)
               ? placeholder(fusion, node->dtype)
               : defer(fusion, node, node->dtype);
}

/* Gives the region the recipe's reduced axes, after its own. */
static bool append_rows(vcl_task *nest, const vcl_snap_recipe *recipe) {
    if (nest->ndim + __builtin_popcount(recipe->reduced) > VCL_MAX_DIMS)
        return false;
    for (int axis = 0; axis < recipe->ndim; axis++) {
        if (vcl_axes_has(recipe->reduced, axis) && recipe->shape[axis] > 1) {
            nest->reduced |= 1U << nest->ndim;
            nest->shape[nest->ndim++] = recipe->shape[axis];
        }
    }
    return true;
}

/* Pairs the recipe's reduced axes with the region's axes `rows`, and moves `path` along them. */
static bool walk_rows(const vcl_task *nest, vcl_axes rows, const vcl_snap_recipe *recipe,
                      vcl_path *path) {
    for (int own = 0; own < recipe->ndim; own++) {
        if (!vcl_axes_has(recipe->reduced, own) || recipe->shape[own] == 1)
            continue;
        if (!rows || nest->shape[__builtin_ctz(rows)] != recipe->shape[own])
            return false;
        path->strides[__builtin_ctz(rows)] = recipe->operands[0].strides[own];
        rows &= rows - 1;
    }
    return rows == 0;
}

/* A reduction fuses if its rows can be the region's rows. The first to be met decides which those
 * are: the axes that it is broadcast along, as in softmax, or else new ones. */
static bool claim_rows(vcl_fusion *fusion, const vcl_snap_recipe *recipe, const vcl_path *path,
                       vcl_path *operand_path) {
    vcl_task *nest = &fusion->region->task;
    vcl_axes rows = vcl_path_still_axes(path, nest);
    bool is_first = nest->kind == VCL_TASK_MAP;
    if (!is_first && (nest->kind != VCL_TASK_REDUCE || rows != nest->reduced))
        return false;
    bool is_resident = is_first ? rows != 0 : fusion->in_row;
    if (is_resident && row_length(recipe) >
                           (recipe->rows_are_dense ? VCL_MAX_RESIDENT_ROW : LONGEST_SCATTERED_ROW))
        return false;
    if (!rows && !append_rows(nest, recipe))
        return false;
    if (!walk_rows(nest, rows ? rows : nest->reduced, recipe, operand_path))
        return false;
    nest->kind = VCL_TASK_REDUCE;
    nest->reduced |= rows;
    fusion->in_row |= is_resident;
    return true;
}

/* A region has one kind of row. So within it, a sum over a short axis, as of a vector's components,
 * is written out as additions. */
static bool may_write_out(const vcl_fusion *fusion, const vcl_snap *node, const vcl_path *path) {
    const vcl_snap_recipe *recipe = node->recipe;
    const vcl_snap *terms = recipe->operands[0].node;
    return fusion->folding && !fusion->stretched && recipe->op == VCL_REDUCE_SUM &&
           recipe->computed == node->dtype && __builtin_popcount(recipe->reduced) == 1 &&
           row_length(recipe) <= LONGEST_WRITTEN_OUT && row_length(recipe) > 1 &&
           !(terms->recipe && terms->recipe->folds) && node->references == 1 + node->has_owner &&
           !vcl_path_still_axes(path, &fusion->region->task);
}

static int write_out_sum(vcl_fusion *fusion, const vcl_snap_recipe *recipe, vcl_path *path) {
    static const vcl_path origin;
    vcl_region *region = fusion->region;
    const vcl_snap_operand *terms = &recipe->operands[0];
    int zero = vcl_region_read(region, (vcl_step){.kind = VCL_STEP_INDEX, .dtype = VCL_INT64}, NULL,
                               &origin);
    vcl_step sum = {.kind = VCL_STEP_APPLY, .dtype = recipe->computed, .op = VCL_OP_ADD};
    sum.args[0] = vcl_region_cast(region, zero, sum.dtype);
    for (int64_t i = row_length(recipe); i > 0; i--) {
        sum.args[1] = vcl_fuse_operand(fusion, terms, path, sum.dtype);
        sum.args[0] = vcl_region_step(region, sum);
        path->offset += terms->strides[__builtin_ctz(recipe->reduced)];
    }
    return sum.args[0];
}

static int fuse_reduction(vcl_fusion *fusion, vcl_snap *node, const vcl_path *path) {
    const vcl_snap_recipe *recipe = node->recipe;
    vcl_path *operand_path = operand_paths(fusion);
    vcl_locate_operand(&fusion->location, &recipe->operands[0], operand_path);
    if (row_length(recipe) == 1) /* A seam has left no more. */
        return vcl_fuse_operand(fusion, &recipe->operands[0], operand_path, recipe->computed);
    if (may_write_out(fusion, node, path))
        return write_out_sum(fusion, recipe, operand_path);
    /* Deferring from the point of broadcast lets a mean's division fuse with its sum. */
    if (!claim_rows(fusion, recipe, path, operand_path))
        return defer(fusion, fusion->stretched ? fusion->stretched : node, node->dtype);

    vcl_snap *stretched = fusion->stretched, *folding = fusion->folding;
    bool in_row = fusion->in_row;
    fusion->stretched = NULL;
    fusion->folding = node;
    fusion->in_row = true;
    int value = vcl_fuse_operand(fusion, &recipe->operands[0], operand_path, recipe->computed);
    fusion->stretched = stretched;
    fusion->folding = folding;
    fusion->in_row = in_row;

    fusion->parent->cost = fusion->parent->wasted = INFINITY; /* Never worth doing twice. */
    vcl_dtype dtype = vcl_reduction_gives_position(recipe->op) ? VCL_INT64 : recipe->computed;
    return vcl_region_step(
        fusion->region,
        (vcl_step){.kind = VCL_STEP_REDUCE, .dtype = dtype, .op = recipe->op, .args = {value}});
}

static int fuse_recipe(vcl_fusion *fusion, vcl_snap *node, const vcl_path *path) {
    const vcl_snap_recipe *recipe = node->recipe;
    if (recipe->kind == VCL_RECIPE_IOTA)
        return vcl_region_read(fusion->region,
                               (vcl_step){.kind = VCL_STEP_INDEX, .dtype = VCL_INT64}, NULL, path);
    if (recipe->kind == VCL_RECIPE_UNIFORM &&
        vcl_draw_suits(fusion->region, fusion->folding, node, path)) {
        fusion->parent->cost = VCL_UNIFORM_COST;
        return vcl_draw_fuse(fusion->region, node, path);
    }
    if (vcl_locate(recipe, fusion->region, path, &fusion->location)) {
        switch (recipe->kind) {
        case VCL_RECIPE_COPY: return fuse_located(fusion, &recipe->operands[0], node->dtype);
        case VCL_RECIPE_MAP:
        case VCL_RECIPE_GATHER:
        case VCL_RECIPE_SEARCH: return fuse_step(fusion, recipe);
        case VCL_RECIPE_SPARSE: return fuse_sparse(fusion, node);
        case VCL_RECIPE_CONCAT: return fuse_concat(fusion, node);
        case VCL_RECIPE_REDUCE: return fuse_reduction(fusion, node, path);
        default: break;
        }
    }
    return defer(fusion, node, node->dtype);
}

bool vcl_fusion_take_wishes(vcl_fusion *fusion, const vcl_snap *node) {
    vcl_snap_target *target = &fusion->target;
    const vcl_snap_target *wishes = &node->recipe->target;
    if (target->device && wishes->device && target->device != wishes->device)
        return false;
    target->device = target->device ? target->device : wishes->device;
    target->worker = target->worker ? target->worker : wishes->worker;
    target->threads = target->threads ? target->threads : wishes->threads;
    if (fusion->line_node < 0 && node->recipe->has_line)
        fusion->line_node = node->number;
    return true;
}

static const vcl_fused *find_fused(const vcl_fusion *fusion, const vcl_snap *node,
                                   const vcl_path *path) {
    for (int i = 0; i < fusion->count; i++) {
        const vcl_fused *fused = &fusion->fused[i];
        if (fused->node == node && (fused->in_row == fusion->in_row || !node->recipe->folds) &&
            same_path(&fused->path, path, &fusion->region->task))
            return fused;
    }
    return NULL;
}

static int account_to_parent(vcl_fusion *fusion, const vcl_fused *fused, double cost) {
    vcl_fused *parent = fusion->parent;
    if (parent && 2 * fused->node->size >= parent->node->size) {
        parent->cost += cost;
        if (!fused->node->has_owner) {
            parent->frees |= fused->frees;
            parent->wasted = fused->wasted > parent->wasted ? fused->wasted : parent->wasted;
        }
    }
    return fused->step;
}

/* A chain that nests to the right overflows on the way down, when no part of any size is complete.
 * It is then cut where it overflowed. */
static void consider_as_cut(vcl_fusion *fusion, vcl_snap *node, int steps) {
    const vcl_region *region = fusion->region;
    if (steps < fusion->largest_steps ||
        (region->overflowed && 4 * fusion->largest_steps > region->task.step_count))
        return;
    fusion->largest = node;
    fusion->largest_steps = region->overflowed ? VCL_MAX_STEPS + 1 : steps;
}

static int fuse_anew(vcl_fusion *fusion, vcl_snap *node, const vcl_path *path, bool is_stretched) {
    vcl_fused *fused = &fusion->fused[fusion->count++], *parent = fusion->parent;
    /* Field by field: an initialiser would clear the path first, and then copy it twice. */
    fused->node = node;
    fused->in_row = fusion->in_row;
    fused->frees = false;
    fused->cost = 0;
    fused->wasted = node->recipe->wasted;
    fused->path.offset = path->offset;
    for (int axis = 0; axis < fusion->region->most_axes; axis++)
        fused->path.strides[axis] = path->strides[axis];
    vcl_snap *stretched = fusion->stretched;
    int steps_before = fusion->region->task.step_count;
    fusion->parent = fused;
    if (is_stretched && !stretched)
        fusion->stretched = node;
    const vcl_snap *origin = fusion->region->origin;
    fusion->region->origin = node;
    fused->step = vcl_region_cast(fusion->region, fuse_recipe(fusion, node, path), node->dtype);
    fusion->region->origin = origin;
    fusion->stretched = stretched;
    fusion->parent = parent;

    if (parent || fusion->region->task.kind > VCL_TASK_REDUCE)
        consider_as_cut(fusion, node, fusion->region->task.step_count - steps_before);
    return account_to_parent(fusion, fused, fused->cost);
}

int vcl_fuse_node(vcl_fusion *fusion, vcl_snap *node, const vcl_path *path) {
    const vcl_snap_recipe *recipe = node->recipe;
    const vcl_task *nest = &fusion->region->task;
    if (node == fusion->product && same_path(path, &fusion->product_path, nest))
        return 0;
    const vcl_fused *known = node->references > 1 ? find_fused(fusion, node, path) : NULL;
    if (known)
        return account_to_parent(fusion, known, 0);
    fusion->region->overflowed |= fusion->count == VCL_MAX_STEPS;
    if (fusion->region->overflowed || fusion->seam.concat) /* This attempt will be thrown away. */
        return 0;

    /* What is computed once for each row is not broadcast along the row. */
    vcl_axes stretched = vcl_path_still_axes(path, nest);
    if (nest->kind != VCL_TASK_SCAN && !fusion->in_row)
        stretched &= ~nest->reduced;
    bool is_costly = recipe->cost > MOST_BROADCAST_COST && !recipe->folds;
    bool is_state = recipe->is_update && node->has_owner && fusion->count > 0;
    if ((stretched && is_costly) || is_state || !vcl_fusion_take_wishes(fusion, node))
        return defer(fusion, node, node->dtype);
    return fuse_anew(fusion, node, path, stretched != 0);
}
