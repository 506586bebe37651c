#include "engine/plan.h"

#include <stdlib.h>

#include "engine/claims.h"
#include "engine/fuse.h"
#include "engine/hazards.h"
#include "engine/outputs.h"
#include "engine/placement/place.h"
#include "engine/record.h"

enum { MOST_REGIONS = 64 };

typedef struct {
    vcl_plan *plan;
    vcl_node *const *roots;
    int count;
    const vcl_destination *into;
    int regions;
    vcl_node *last_seam; /* The latest concatenation to cut the nest, other than a root. */
    vcl_path root_path, into_path; /* Of an epilogue's result, over its product's domain. */
} planner;

/* A box of the roots' points, over their axes longer than one. */
typedef struct {
    int ndim;
    int64_t start[VCL_MAX_DIMS], shape[VCL_MAX_DIMS];
} region;

/* Too large for the stack. Planning never releases the lock, so one of each serves every thread. */
static vcl_fusion fusion;
static vcl_writes writes;

void vcl_plan_begin(vcl_plan *plan, vcl_target target) {
    plan->state = VCL_PLAN_READY;
    plan->needs.count = plan->output_count = plan->charge_count = 0;
    plan->jobs = NULL;
    plan->target = target;
    plan->worker = NULL;
    plan->quote.reason = VCL_REASON_SLIGHT;
    plan->quote.points = 0;
    plan->quote.is_weighed = plan->quote.is_contested = plan->quote.has_demand = false;
    plan->updates = plan->is_unreported = false;
}

void vcl_plan_end(vcl_plan *plan) {
    while (plan->jobs) {
        vcl_job *job = plan->jobs;
        plan->jobs = job->next;
        free(job);
    }
    for (; plan->output_count > 0; plan->output_count--) {
        vcl_storage_release(plan->outputs[plan->output_count - 1].storage);
        vcl_node_release(plan->outputs[plan->output_count - 1].node);
    }
}

static bool is_kept_axis(const vcl_recipe *recipe, int axis) {
    return recipe->shape[axis] > 1 && !vcl_axes_has(recipe->reduced, axis);
}

static void whole_region(const vcl_recipe *recipe, region *whole) {
    whole->ndim = 0;
    for (int axis = 0; axis < recipe->ndim; axis++) {
        if (is_kept_axis(recipe, axis)) {
            whole->start[whole->ndim] = 0;
            whole->shape[whole->ndim++] = recipe->shape[axis];
        }
    }
}

static bool runs_alone(const vcl_recipe *recipe) {
    return recipe->kind >= VCL_RECIPE_SCAN || recipe->kind == VCL_RECIPE_CONCAT;
}

bool vcl_plan_can_join(const vcl_node *a, const vcl_node *b) {
    const vcl_recipe *first = a->recipe, *second = b->recipe;
    if (a->size != b->size || runs_alone(first) || runs_alone(second) ||
        first->target.device != second->target.device)
        return false;
    region x, y;
    whole_region(first, &x);
    whole_region(second, &y);
    for (int axis = 0; axis < x.ndim && x.ndim == y.ndim; axis++)
        if (x.shape[axis] != y.shape[axis])
            return false;
    return x.ndim == y.ndim;
}

/* The path over a region of something laid out over a recipe's domain. */
static void region_path(const region *box, const vcl_recipe *recipe, int64_t offset,
                        const int64_t *strides, vcl_path *path) {
    *path = (vcl_path){.offset = offset};
    for (int axis = 0, kept = 0; axis < recipe->ndim && kept < box->ndim; axis++) {
        if (is_kept_axis(recipe, axis)) {
            path->offset += box->start[kept] * strides[axis];
            path->strides[kept++] = strides[axis];
        }
    }
}

/* The same over the whole domain, for a job whose nest that is. */
static const vcl_path *domain_path(const vcl_recipe *recipe, int64_t offset, const int64_t *strides,
                                   vcl_path *path) {
    *path = (vcl_path){.offset = offset};
    for (int axis = 0; axis < recipe->ndim; axis++)
        path->strides[axis] = recipe->shape[axis] > 1 ? strides[axis] : 0;
    return path;
}

static vcl_status add_job(planner *self, vcl_task_kind kind, int ndim, const int64_t *shape) {
    vcl_job *job = vcl_job_new(kind);
    if (!job)
        return VCL_MEMORY_ERROR;
    job->next = self->plan->jobs;
    self->plan->jobs = job;
    job->task.ndim = ndim;
    for (int axis = 0; axis < ndim; axis++)
        job->task.shape[axis] = shape[axis];
    vcl_fusion_begin(&fusion, job, self->plan->target, &self->plan->needs);
    return VCL_OK;
}

static void drop_job(vcl_plan *plan) {
    vcl_job *job = plan->jobs;
    plan->jobs = job->next;
    free(job);
}

/* Whether the latest job is complete. If it is too large, asks for a part to be done first. */
static bool job_fits(planner *self) {
    vcl_plan *plan = self->plan;
    if (plan->needs.count == 0 && plan->jobs->overflowed)
        vcl_node_list_add(&plan->needs, self->count > 1 ? self->roots[0] : fusion.largest);
    if (plan->needs.count > 0)
        plan->state = VCL_PLAN_BLOCKED;
    return plan->state == VCL_PLAN_READY;
}

static vcl_status finish_job(planner *self) {
    vcl_plan *plan = self->plan;
    VCL_TRY(vcl_outputs_write(plan, &fusion, &writes, self->into, self->regions == 1));
    if (job_fits(self)) {
        plan->target = fusion.target;
        vcl_job_finish(plan->jobs);
    }
    return VCL_OK;
}

static vcl_status plan_region(planner *self, const region *box);

static vcl_status cut_at_seam(planner *self, const region *box) {
    vcl_plan *plan = self->plan;
    vcl_seam seam = fusion.seam;
    drop_job(plan);
    if (seam.reduction) {
        plan->state = VCL_PLAN_BLOCKED;
        return vcl_record_split(seam.reduction, seam.reduction_axis, seam.length);
    }
    if (seam.concat != self->roots[0])
        self->last_seam = seam.concat;
    if (++self->regions > MOST_REGIONS) {
        plan->state = VCL_PLAN_BLOCKED;
        vcl_node_list_add(&plan->needs, self->last_seam);
        return VCL_OK;
    }
    region part = *box;
    part.shape[seam.axis] = seam.length;
    VCL_TRY(plan_region(self, &part));
    part.start[seam.axis] += seam.length;
    part.shape[seam.axis] = box->shape[seam.axis] - seam.length;
    return plan->state == VCL_PLAN_READY ? plan_region(self, &part) : VCL_OK;
}

static vcl_status plan_region(planner *self, const region *box) {
    VCL_TRY(add_job(self, VCL_TASK_MAP, box->ndim, box->shape));
    writes.count = self->count;
    for (int i = 0; i < self->count; i++) {
        vcl_write *write = &writes.writes[i];
        const vcl_recipe *recipe = self->roots[i]->recipe;
        write->node = self->roots[i];
        region_path(box, recipe, 0, recipe->strides, &write->path);
        write->step = (vcl_step){.kind = VCL_STEP_STORE, .dtype = write->node->dtype};
        write->step.args[0] = vcl_fuse_node(&fusion, write->node, &write->path);
        if (self->into)
            region_path(box, recipe, self->into->layout->offset, self->into->layout->strides,
                        &write->path);
    }
    if (!job_fits(self))
        return VCL_OK;
    return fusion.seam.concat ? cut_at_seam(self, box) : finish_job(self);
}

static int fuse_operand(const vcl_recipe *recipe, int position, vcl_dtype dtype) {
    const vcl_operand *operand = &recipe->operands[position];
    vcl_path path;
    if (operand->node)
        domain_path(recipe, operand->offset, operand->strides, &path);
    return vcl_fuse_operand(&fusion, operand, &path, dtype);
}

/* Makes step 0 the product. */
static void fuse_product(vcl_node *product) {
    const vcl_recipe *recipe = product->recipe;
    for (int i = 0; i < 2; i++) {
        const vcl_operand *operand = &recipe->operands[i];
        vcl_path path;
        if (operand->node->recipe)
            vcl_node_list_add(fusion.needs, operand->node);
        else
            vcl_job_access(fusion.job, operand->node->storage, operand->dtype,
                           domain_path(recipe, operand->offset, operand->strides, &path), false);
    }
    vcl_job_step(fusion.job, (vcl_step){.kind = VCL_STEP_PRODUCT, .dtype = product->dtype});
    fusion.product = product;
    domain_path(recipe, 0, recipe->strides, &fusion.product_path);
}

/* Plans the root over the domain of `leader`: itself, or the product that it is an epilogue of. */
static vcl_status plan_over_domain(planner *self, vcl_node *leader) {
    const vcl_recipe *recipe = leader->recipe;
    vcl_node *root = self->roots[0];
    VCL_TRY(add_job(self, VCL_TASK_SCATTER, recipe->ndim, recipe->shape));
    vcl_task *task = &fusion.job->task;
    fusion.target = recipe->target;
    fusion.job->origin = recipe->target.origin;

    vcl_write *write = &writes.writes[0];
    writes.count = 1;
    write->node = root;
    write->step = (vcl_step){.kind = VCL_STEP_STORE, .dtype = root->dtype};
    domain_path(recipe, 0, recipe->strides, &write->path);
    if (recipe->kind == VCL_RECIPE_MATMUL) {
        task->kind = VCL_TASK_MATMUL;
        task->reduced = recipe->reduced;
        fuse_product(leader);
        if (leader != root)
            write->path = self->root_path;
        write->step.args[0] = vcl_fuse_node(&fusion, root, &write->path);
    } else if (recipe->kind == VCL_RECIPE_SCAN) {
        task->kind = VCL_TASK_SCAN;
        task->reduced = 1U << recipe->axis;
        vcl_step scan = {.kind = VCL_STEP_SCAN, .dtype = root->dtype, .op = recipe->op};
        scan.args[0] = fuse_operand(recipe, 0, root->dtype);
        write->step.args[0] = vcl_job_step(fusion.job, scan);
    } else {
        write->step.kind = VCL_STEP_SCATTER;
        write->step.op = recipe->op;
        write->step.args[0] = fuse_operand(recipe, 0, root->dtype);
        write->step.args[1] = fuse_operand(recipe, 1, VCL_INT64);
    }
    if (self->into && leader == root)
        domain_path(recipe, self->into->layout->offset, self->into->layout->strides, &write->path);
    else if (self->into)
        write->path = self->into_path;
    if (fusion.seam.concat)
        vcl_node_list_add(fusion.needs, fusion.seam.concat);
    return job_fits(self) ? finish_job(self) : VCL_OK;
}

/* Where a product's points go in memory that has `strides` along the axes of `root`, whose plan
 * has just been blocked; false unless the root reads the product along those same axes. */
static bool follow_product(const vcl_node *product, const vcl_recipe *root, const int64_t *strides,
                           vcl_path *path) {
    const vcl_recipe *recipe = product->recipe;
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
static bool find_epilogue_paths(planner *self, const vcl_node *product) {
    const vcl_recipe *root = self->roots[0]->recipe;
    const vcl_layout *into = self->into ? self->into->layout : NULL;
    self->root_path = (vcl_path){0};
    self->into_path = (vcl_path){.offset = into ? into->offset : 0};
    if (follow_product(product, root, root->strides, &self->root_path))
        return !into || follow_product(product, root, into->strides, &self->into_path);
    for (int axis = 0; into && axis < root->ndim; axis++)
        if (is_kept_axis(root, axis) && into->strides[axis] != root->strides[axis])
            return false;
    domain_path(product->recipe, 0, product->recipe->strides, &self->root_path);
    domain_path(product->recipe, self->into_path.offset, product->recipe->strides,
                &self->into_path);
    return true;
}

/* The product that alone blocks a plain map, if nothing but that map will ever want it. */
static vcl_node *lone_product(const planner *self) {
    const vcl_plan *plan = self->plan;
    const vcl_node *root = self->roots[0];
    vcl_node *product = plan->needs.count == 1 ? plan->needs.nodes[0] : NULL;
    if (!product || product->recipe->kind != VCL_RECIPE_MATMUL ||
        product->references != 2 + (self->into && product->owner && product->recipe->is_passing) ||
        product->size != root->size || self->count > 1 || runs_alone(root->recipe) ||
        product->recipe->target.device != root->recipe->target.device)
        return NULL;
    for (int i = 1; i < fusion.count; i++)
        if (fusion.fused[i].node != product && fusion.fused[i].node->references > 1)
            return NULL;

    return product;
}

/* Replaces a blocked plan by the product with the root as its epilogue, if its worker can. */
static vcl_status plan_epilogue(planner *self, vcl_node *product) {
    vcl_plan *plan = self->plan;
    vcl_plan_end(plan);
    vcl_node_list_clear(&plan->needs);
    vcl_plan_begin(plan, (vcl_target){0});
    self->regions = 1;
    VCL_TRY(plan_over_domain(self, product));
    plan->updates = self->into != NULL;
    if (plan->state != VCL_PLAN_BLOCKED)
        VCL_TRY(vcl_place(plan));
    if (plan->state == VCL_PLAN_BLOCKED ||
        !plan->worker->supports(plan->worker, &plan->jobs->task)) {
        plan->state = VCL_PLAN_BLOCKED;
        vcl_node_list_clear(&plan->needs);
        vcl_node_list_add(&plan->needs, product);
    }
    return VCL_OK;
}

/* A long sum of products would need room for all of them at once, so it goes a term at a time. */
static void shorten_run_of_products(vcl_plan *plan, const vcl_node *root) {
    enum { MOST_PRODUCTS = 3 };
    int products = 0;
    for (int i = 0; i < plan->needs.count; i++) {
        const vcl_recipe *needed = plan->needs.nodes[i]->recipe;
        products += needed && needed->kind == VCL_RECIPE_MATMUL;
    }
    vcl_node *longest = NULL;
    for (int i = 0; i < root->recipe->operand_count && products > MOST_PRODUCTS; i++) {
        vcl_node *operand = root->recipe->operands[i].node;
        if (operand && operand->recipe && operand->size <= root->size &&
            (!longest || operand->recipe->operations > longest->recipe->operations))
            longest = operand;
    }
    if (longest && longest->recipe->kind == VCL_RECIPE_MAP) {
        vcl_node_list_clear(&plan->needs);
        vcl_node_list_add(&plan->needs, longest);
    }
}

static bool can_be_claimed(const vcl_plan *plan) {
    vcl_claim claim;
    claim.count = 0;
    for (const vcl_job *job = plan->jobs; job; job = job->next)
        for (int i = 0; i < job->task.buffer_count; i++)
            if (!vcl_claim_add(&claim, job->storages[i], false))
                return false;
    return true;
}

/* A device then has work to do while the thin regions are being launched. */
static void put_largest_job_first(vcl_plan *plan) {
    vcl_job **largest = &plan->jobs;
    for (vcl_job **link = largest; *link; link = &(*link)->next)
        if (vcl_task_points(&(*link)->task) > vcl_task_points(&(*largest)->task))
            largest = link;
    vcl_job *job = *largest;
    if (job == plan->jobs)
        return;
    *largest = job->next;
    job->next = plan->jobs;
    plan->jobs = job;
}

vcl_status vcl_plan_build(vcl_plan *plan, vcl_node *const *roots, int count,
                          const vcl_destination *into) {
    planner self = {.plan = plan, .roots = roots, .count = count, .into = into, .regions = 1};
    vcl_plan_begin(plan, (vcl_target){0});
    if (roots[0]->recipe->kind >= VCL_RECIPE_SCAN) {
        VCL_TRY(plan_over_domain(&self, roots[0]));
    } else {
        region whole;
        whole_region(roots[0]->recipe, &whole);
        VCL_TRY(plan_region(&self, &whole));
        vcl_node *product = lone_product(&self);
        if (product && find_epilogue_paths(&self, product))
            VCL_TRY(plan_epilogue(&self, product));
        shorten_run_of_products(plan, roots[0]);
    }
    plan->updates = into != NULL;
    if (plan->state == VCL_PLAN_READY && self.regions > 1 && !can_be_claimed(plan)) {
        plan->state = VCL_PLAN_BLOCKED;
        for (int i = 0; !self.last_seam && i < roots[0]->recipe->operand_count; i++)
            if (roots[0]->recipe->operands[i].node)
                vcl_node_list_add(&plan->needs, roots[0]->recipe->operands[i].node);
        if (self.last_seam)
            vcl_node_list_add(&plan->needs, self.last_seam);
    }
    if (plan->state == VCL_PLAN_READY && self.regions > 1)
        put_largest_job_first(plan);
    for (const vcl_job *job = plan->jobs; into && job && plan->state == VCL_PLAN_READY;
         job = job->next)
        if (vcl_job_has_hazard(job, into))
            plan->state = VCL_PLAN_OVERLAPS;
    return VCL_OK;
}
