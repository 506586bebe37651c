#include "plan/pass.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/numeric.h"
#include "plan/lasting.h"
#include "plan/twins.h"

enum { MOST_REGIONS = 64 };

typedef struct {
    vcl_draft *draft;
    vcl_snap *root;           /* The first. */
    const vcl_snapshot *into; /* NULL unless it has a destination. */
    vcl_plan_buffer *buffer;
    size_t start; /* Of the pass, in the buffer. */
    vcl_needs *needs;
    int regions;
    int64_t most_points;
    vcl_snap *last_seam; /* The latest concatenation to cut the nest, other than a root. */
    vcl_path root_path, into_path; /* Of an epilogue's result, over its product's domain. */
} planner;

/* Some of the roots' points, over their axes longer than one. */
typedef struct {
    int ndim;
    bool continues; /* An earlier region has reduced the first part of its rows. */
    int64_t start[VCL_MAX_DIMS], shape[VCL_MAX_DIMS];
} box;

/* Too large for the stack. */
static vcl_region region;
static vcl_fusion fusion;
static vcl_writes writes;

static bool is_kept_axis(const vcl_snap_recipe *recipe, int axis) {
    return recipe->shape[axis] > 1 && !vcl_axes_has(recipe->reduced, axis);
}

static void whole_box(const vcl_snap_recipe *recipe, box *whole) {
    whole->ndim = 0;
    whole->continues = false;
    for (int axis = 0; axis < recipe->ndim; axis++) {
        if (is_kept_axis(recipe, axis)) {
            whole->start[whole->ndim] = 0;
            whole->shape[whole->ndim++] = recipe->shape[axis];
        }
    }
}

static bool runs_alone(const vcl_snap_recipe *recipe) {
    return vcl_recipe_leads(recipe->kind) || recipe->kind == VCL_RECIPE_CONCAT;
}

bool vcl_pass_can_join(const vcl_snap *a, const vcl_snap *b) {
    const vcl_snap_recipe *first = a->recipe, *second = b->recipe;
    if (a->size != b->size || runs_alone(first) || runs_alone(second) ||
        first->target.device != second->target.device)
        return false;
    box x, y;
    whole_box(first, &x);
    whole_box(second, &y);
    for (int axis = 0; axis < x.ndim && x.ndim == y.ndim; axis++)
        if (x.shape[axis] != y.shape[axis])
            return false;
    return x.ndim == y.ndim;
}

/* The path over a box of something laid out over a recipe's domain. */
static void box_path(const box *part, const vcl_snap_recipe *recipe, int64_t offset,
                     const int64_t *strides, vcl_path *path) {
    *path = (vcl_path){.offset = offset};
    for (int axis = 0, kept = 0; axis < recipe->ndim && kept < part->ndim; axis++) {
        if (is_kept_axis(recipe, axis)) {
            path->offset += part->start[kept] * strides[axis];
            path->strides[kept++] = strides[axis];
        }
    }
}

/* The same over the whole domain, for a task whose nest that is. */
static const vcl_path *domain_path(const vcl_snap_recipe *recipe, int64_t offset,
                                   const int64_t *strides, vcl_path *path) {
    *path = (vcl_path){.offset = offset};
    for (int axis = 0; axis < recipe->ndim; axis++)
        path->strides[axis] = recipe->shape[axis] > 1 ? strides[axis] : 0;
    return path;
}

static void begin_pass(planner *self) {
    vcl_pass *pass = &self->draft->pass;
    memset(pass, 0, offsetof(vcl_pass, buffers));
    self->draft->has_too_many_buffers = false;
    self->buffer->bytes = self->start + sizeof *pass;
    self->needs->count = 0;
    self->regions = 1;
    self->most_points = 0;
    fusion.target = (vcl_snap_target){0};
    fusion.line_node = -1;
}

static void begin_region(planner *self, vcl_task_kind kind, int ndim, const int64_t *shape) {
    vcl_region_begin(&region, kind, self->root);
    region.task.ndim = ndim;
    region.most_axes = (int)vcl_min(ndim + self->draft->most_reduced_axes, VCL_MAX_DIMS);
    for (int axis = 0; axis < ndim; axis++)
        region.task.shape[axis] = shape[axis];
    vcl_fusion_begin(&fusion, &region, self->needs);
}

/* Whether the region is complete. If it is too large, asks for a part to be done first. */
static bool region_fits(planner *self) {
    if (self->needs->count > 0 || !region.overflowed)
        return self->needs->count == 0;
    for (int i = 0; i < self->draft->root_count / 2; i++)
        vcl_needs_add(self->needs, self->draft->roots[i]);
    if (self->draft->root_count == 1)
        vcl_needs_add(self->needs, fusion.largest);
    return false;
}

static vcl_status make_room(vcl_plan_buffer *buffer) {
    size_t needed = buffer->bytes + VCL_MOST_PACKED_BYTES;
    if (needed <= buffer->capacity)
        return VCL_OK;
    char *larger = vcl_alloc(2 * needed);
    if (!larger)
        return VCL_MEMORY_ERROR;
    if (buffer->data)
        memcpy(larger, buffer->data, buffer->capacity);
    free(buffer->data);
    *buffer = (vcl_plan_buffer){larger, buffer->bytes, 2 * needed};
    return VCL_OK;
}

/* Only borders. Larger regions, such as components, are better run side by side. */
static void join_twins(planner *self) {
    vcl_pass *pass = &self->draft->pass;
    while (!pass->keeps_order && vcl_task_points(&region.task) * MOST_REGIONS <= self->root->size) {
        int position =
            vcl_twins_join(self->buffer, self->start + sizeof *pass, &region.task, &region.links);
        if (position < 0)
            return;
        pass->region_count--;
        pass->largest_region -= position < pass->largest_region;
    }
}

static vcl_status append_region(planner *self) {
    vcl_pass *pass = &self->draft->pass;
    vcl_region_finish(&region);
    for (int i = 0; i < region.task.buffer_count; i++) {
        int own = region.links.buffers[i] = vcl_draft_buffer(self->draft, region.holders[i]);
        pass->buffers[own].is_read |= region.task.buffers[i].read && !pass->buffers[own].is_new;
        pass->buffers[own].is_written |= region.task.buffers[i].written;
    }
    join_twins(self);
    if (vcl_task_points(&region.task) > self->most_points) {
        self->most_points = vcl_task_points(&region.task);
        pass->largest_region = pass->region_count;
    }
    pass->region_count++;
    VCL_TRY(make_room(self->buffer));
    vcl_packed_task *packed = (vcl_packed_task *)(self->buffer->data + self->buffer->bytes);
    vcl_task_pack(&region.task, &region.links, packed);
    self->buffer->bytes += packed->bytes;
    return VCL_OK;
}

static vcl_status finish_region(planner *self) {
    if (!region_fits(self))
        return VCL_OK;
    vcl_lasting_want_draws(&fusion, self->root);
    vcl_outputs_write(self->draft, &fusion, &writes, self->into ? self->into->into : NULL,
                      self->regions == 1);
    return region_fits(self) ? append_region(self) : VCL_OK;
}

/* Keeps the pass if nothing has to come before it. */
static void end_pass(planner *self) {
    vcl_pass *pass = &self->draft->pass;
    if (self->needs->count > 0) {
        self->buffer->bytes = self->start;
        return;
    }
    pass->bytes = self->buffer->bytes - self->start;
    pass->target = fusion.target;
    pass->root = self->root->number;
    pass->line_node = fusion.line_node;
    pass->writes_destination = self->into != NULL;
    pass->demand.threads = 0;
    memcpy(self->buffer->data + self->start, pass, sizeof *pass);
}

/* Maps and reductions */

static vcl_status plan_box(planner *self, const box *part);

/* The root's rows are narrowed to each side of the seam in turn. */
static vcl_status cut_rows(planner *self, box *part, int axis, int64_t length) {
    vcl_snap_recipe *recipe = self->root->recipe;
    int64_t whole = recipe->shape[axis], distance = length * recipe->operands[0].strides[axis];
    self->draft->pass.keeps_order = true;
    recipe->shape[axis] = length;
    vcl_status status = plan_box(self, part);
    recipe->shape[axis] = whole - length;
    recipe->operands[0].offset += distance;
    part->continues = true;
    if (status == VCL_OK && self->needs->count == 0)
        status = plan_box(self, part);
    recipe->shape[axis] = whole;
    recipe->operands[0].offset -= distance;
    return status;
}

static vcl_status cut_at_seam(planner *self, const box *whole) {
    vcl_seam seam = fusion.seam;
    if (seam.concat != self->root)
        self->last_seam = seam.concat;
    if (seam.reduction &&
        (seam.reduction != self->root || self->draft->root_count > 1 || self->into))
        vcl_needs_add(self->needs, seam.reduction);
    else if (++self->regions > MOST_REGIONS)
        vcl_needs_add(self->needs, self->last_seam);
    if (self->needs->count > 0)
        return VCL_OK;
    box part = *whole;
    if (seam.reduction)
        return cut_rows(self, &part, seam.reduction_axis, seam.length);
    part.shape[seam.axis] = seam.length;
    VCL_TRY(plan_box(self, &part));
    part.start[seam.axis] += seam.length;
    part.shape[seam.axis] = whole->shape[seam.axis] - seam.length;
    return self->needs->count == 0 ? plan_box(self, &part) : VCL_OK;
}

static int combine_with_earlier(const vcl_write *write) {
    vcl_snap *node = write->node;
    vcl_step step = {.kind = VCL_STEP_APPLY, .dtype = node->dtype};
    step.op = vcl_reductions[node->recipe->op].combine;
    step.args[0] = vcl_region_read(&region, (vcl_step){.kind = VCL_STEP_LOAD, .dtype = node->dtype},
                                   node, &write->path);
    step.args[1] = write->step.args[0];
    return vcl_region_step(&region, step);
}

static vcl_status plan_box(planner *self, const box *part) {
    begin_region(self, VCL_TASK_MAP, part->ndim, part->shape);
    writes.count = self->draft->root_count;
    for (int i = 0; i < writes.count; i++) {
        vcl_write *write = &writes.writes[i];
        write->node = self->draft->roots[i];
        const vcl_snap_recipe *recipe = write->node->recipe;
        box_path(part, recipe, 0, recipe->strides, &write->path);
        write->step = (vcl_step){.kind = VCL_STEP_STORE, .dtype = write->node->dtype};
        write->step.args[0] = vcl_fuse_node(&fusion, write->node, &write->path);
        if (part->continues)
            write->step.args[0] = combine_with_earlier(write);
        if (self->into)
            box_path(part, recipe, self->into->into_offset, self->into->into_strides, &write->path);
    }
    return region_fits(self) && fusion.seam.concat ? cut_at_seam(self, part) : finish_region(self);
}

/* Scans, scatters and calls */

static int fuse_operand(const vcl_snap_recipe *recipe, int position, vcl_dtype dtype) {
    const vcl_snap_operand *operand = &recipe->operands[position];
    vcl_path path;
    if (operand->node)
        domain_path(recipe, operand->offset, operand->strides, &path);
    return vcl_fuse_operand(&fusion, operand, &path, dtype);
}

/* A call's operands are whole, in memory. */
static void add_operands(const vcl_snap_recipe *recipe) {
    region.task.kind = VCL_TASK_CALL;
    region.task.called = recipe->called;
    region.task.option = recipe->op;
    region.task.reduced = recipe->reduced;
    for (int i = 0; i < recipe->operand_count && recipe->operands[i].node; i++) {
        const vcl_snap_operand *operand = &recipe->operands[i];
        vcl_path path;
        if (operand->node->recipe)
            vcl_needs_add(fusion.needs, operand->node);
        else
            vcl_region_access(&region, operand->node, operand->dtype,
                              domain_path(recipe, operand->offset, operand->strides, &path), false);
    }
}

static vcl_status finish_call(planner *self, vcl_path *path) {
    const vcl_snap_recipe *recipe = self->root->recipe;
    if (!region_fits(self))
        return VCL_OK;
    vcl_snap *holder = self->into ? self->into->into : self->root;
    vcl_region_access(&region, holder, self->root->dtype, path, true);
    for (const vcl_snap_operand *each = recipe->operands;
         each < recipe->operands + recipe->operand_count; each++)
        if (!each->node)
            vcl_region_access(&region, holder, each->dtype,
                              domain_path(recipe, each->offset, each->strides, path), true);
    if (!self->into)
        vcl_draft_add_output(self->draft, holder, holder);
    return append_region(self);
}

/* Plans the root over the domain of `leader`: itself, or the product that it is an epilogue of. */
static vcl_status plan_over_domain(planner *self, vcl_snap *leader) {
    const vcl_snap_recipe *recipe = leader->recipe;
    vcl_snap *root = self->root;
    begin_region(self, VCL_TASK_SCATTER, recipe->ndim, recipe->shape);
    vcl_fusion_take_wishes(&fusion, leader);
    region.origin = leader;

    vcl_write *write = &writes.writes[0];
    writes.count = 1;
    write->node = root;
    write->step = (vcl_step){.kind = VCL_STEP_STORE, .dtype = root->dtype};
    domain_path(recipe, 0, recipe->strides, &write->path);
    if (recipe->called)
        add_operands(recipe);
    if (recipe->called && recipe->called->takes_epilogue) {
        vcl_region_step(&region, (vcl_step){.kind = VCL_STEP_PRODUCT, .dtype = leader->dtype});
        fusion.product = leader;
        fusion.product_path = write->path;
        if (leader != root)
            write->path = self->root_path;
        write->step.args[0] = vcl_fuse_node(&fusion, root, &write->path);
    } else if (recipe->kind == VCL_RECIPE_SCAN) {
        region.task.kind = VCL_TASK_SCAN;
        region.task.reduced = 1U << recipe->axis;
        vcl_step scan = {.kind = VCL_STEP_SCAN, .dtype = root->dtype, .op = recipe->op};
        scan.args[0] = fuse_operand(recipe, 0, root->dtype);
        write->step.args[0] = vcl_region_step(&region, scan);
    } else if (recipe->kind == VCL_RECIPE_SCATTER) {
        write->step.kind = VCL_STEP_SCATTER;
        write->step.op = recipe->op;
        write->step.args[0] = fuse_operand(recipe, 0, root->dtype);
        write->step.args[1] = fuse_operand(recipe, 1, VCL_INT64);
    }
    if (self->into && leader == root)
        domain_path(recipe, self->into->into_offset, self->into->into_strides, &write->path);
    else if (self->into)
        write->path = self->into_path;
    if (fusion.seam.concat)
        vcl_needs_add(self->needs, fusion.seam.concat);
    return region.task.called && !fusion.product ? finish_call(self, &write->path)
                                                 : finish_region(self);
}

/* Epilogues */

/* Where a product's points go in memory that has `strides` along the axes of `root`, which has
 * just been fused; false unless the root reads the product along those same axes. */
static bool follow_product(const vcl_snap *product, const vcl_snap_recipe *root,
                           const int64_t *strides, vcl_path *path) {
    const vcl_snap_recipe *recipe = product->recipe;
    const vcl_fused *read = fusion.fused;
    while (read < fusion.fused + fusion.count && read->node != product)
        read++;
    if (read == fusion.fused + fusion.count)
        return false;
    int64_t matched = 1;
    for (int own = 0, nested = 0; own < root->ndim; nested += is_kept_axis(root, own++)) {
        for (int axis = 0; axis < recipe->ndim && is_kept_axis(root, own); axis++) {
            if (recipe->shape[axis] == root->shape[own] && is_kept_axis(recipe, axis) &&
                recipe->strides[axis] == read->path.strides[nested]) {
                path->strides[axis] = strides[own];
                matched *= recipe->shape[axis];
            }
        }
    }
    return matched == product->size;
}

/* Finds the paths of a product's epilogue. A reshaped product can keep only its own order. */
static bool find_epilogue_paths(planner *self, const vcl_snap *product) {
    const vcl_snap_recipe *root = self->root->recipe;
    const vcl_snapshot *into = self->into;
    self->root_path = (vcl_path){0};
    self->into_path = (vcl_path){.offset = into ? into->into_offset : 0};
    if (follow_product(product, root, root->strides, &self->root_path))
        return !into || follow_product(product, root, into->into_strides, &self->into_path);
    for (int axis = 0; into && axis < root->ndim; axis++)
        if (is_kept_axis(root, axis) && into->into_strides[axis] != root->strides[axis])
            return false;
    domain_path(product->recipe, 0, product->recipe->strides, &self->root_path);
    domain_path(product->recipe, self->into_path.offset, product->recipe->strides,
                &self->into_path);
    return true;
}

static bool is_product(const vcl_snap *node) {
    return node->recipe && node->recipe->called && node->recipe->called->takes_epilogue;
}

/* The product that alone blocks a plain map, if nothing but that map will ever want it. */
static vcl_snap *lone_product(const planner *self) {
    const vcl_snap *root = self->root;
    vcl_snap *product = self->needs->count == 1 ? self->needs->nodes[0] : NULL;
    if (!product || !is_product(product) ||
        product->references !=
            1 + (self->into && product->has_owner && product->recipe->is_passing) ||
        product->size != root->size || self->draft->root_count > 1 || runs_alone(root->recipe) ||
        product->recipe->target.device != root->recipe->target.device)
        return NULL;
    for (int i = 1; i < fusion.count; i++)
        if (fusion.fused[i].node != product && fusion.fused[i].node->references > 1)
            return NULL;
    return product;
}

/* The product stays needed, for a worker that cannot take the epilogue. */
static vcl_status plan_epilogue(planner *self, vcl_snap *product) {
    begin_pass(self);
    VCL_TRY(plan_over_domain(self, product));
    end_pass(self);
    *self->needs = (vcl_needs){1, {product}};
    return VCL_OK;
}

/* Each region may have had room for its buffers, and the pass not for them all. */
static void shed_buffers(planner *self) {
    const vcl_snap_recipe *recipe = self->root->recipe;
    if (self->last_seam)
        vcl_needs_add(self->needs, self->last_seam);
    for (int i = 0; !self->last_seam && i < recipe->operand_count; i++)
        if (recipe->operands[i].node && recipe->operands[i].node->recipe)
            vcl_needs_add(self->needs, recipe->operands[i].node);
}

vcl_status vcl_pass_plan(vcl_draft *draft, const vcl_snapshot *into, vcl_plan_buffer *buffer,
                         vcl_needs *needs) {
    planner self; /* Its paths are long, and seldom used. */
    self.draft = draft;
    self.root = draft->roots[0];
    self.into = into;
    self.buffer = buffer;
    self.start = buffer->bytes;
    self.needs = needs;
    self.last_seam = NULL;
    begin_pass(&self);
    bool leads = vcl_recipe_leads(self.root->recipe->kind);
    box whole;
    whole_box(self.root->recipe, &whole);
    VCL_TRY(leads ? plan_over_domain(&self, self.root) : plan_box(&self, &whole));
    if (needs->count == 0 && draft->has_too_many_buffers)
        shed_buffers(&self);
    end_pass(&self);
    vcl_snap *product = lone_product(&self);
    if (product && find_epilogue_paths(&self, product))
        return plan_epilogue(&self, product);
    return VCL_OK;
}
