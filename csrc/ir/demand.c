#include "ir/demand.h"

#include <string.h>

#include "base/hash.h"
#include "ir/kind.h"

enum { LEAST_DIVIDE_COST = 4, LEAST_FUNCTION_COST = 12 };

static vcl_price class_of(const vcl_task *task, const vcl_step *step) {
    /* A draw reads tables too, and its price must not be that of a GPU's float64. */
    if (vcl_step_is_indexed(step) || step->kind == VCL_STEP_UNIFORM)
        return VCL_PRICE_INDEXED;
    bool applies = step->kind == VCL_STEP_APPLY;
    vcl_dtype dtype = applies ? task->steps[step->args[0]].dtype : step->dtype;
    int cost = applies ? vcl_ops[step->op].cost : 1;
    vcl_price narrow = cost >= LEAST_FUNCTION_COST ? VCL_PRICE_FUNCTION32
                       : cost >= LEAST_DIVIDE_COST ? VCL_PRICE_DIVIDE32
                                                   : VCL_PRICE_SIMPLE32;
    return narrow + (vcl_dtype_size(vcl_dtype_real(dtype)) == 8);
}

static void add_arithmetic(const vcl_task *task, double points, double *units) {
    if (task->called && task->called->work)
        units[task->called->price] += task->called->work(task);
    double rows = points / (double)vcl_task_row_length(task);
    for (const vcl_step *step = task->steps; step < task->steps + task->step_count; step++) {
        bool folds = step->kind == VCL_STEP_REDUCE || step->kind == VCL_STEP_PRODUCT;
        units[class_of(task, step)] +=
            vcl_step_cost(task, step) * (step->per_row && !folds ? rows : points);
    }
}

/* A nest's inner axis is its last. A call's may be any. */
static uint64_t describe_access(const vcl_task *task, const vcl_access *access) {
    uint64_t word = access->dtype;
    for (int axis = task->called ? 0 : task->ndim - 1; axis < task->ndim; axis++)
        word = 3 * word + (access->strides[axis] == 0) + 2 * (uint64_t)(access->strides[axis] == 1);
    return word;
}

/* An epilogue costs little beside its product, so all of a product's forms share their times. */
static uint64_t sign(uint64_t hash, const vcl_task *task) {
    bool is_product = task->called && task->called->takes_epilogue;
    hash = vcl_hash_mix(hash, (uint64_t)task->reduced << 32 | (uint64_t)task->threads << 8 |
                                  (unsigned)task->option << 4 | task->kind);
    hash = vcl_hash_mix(hash, (uintptr_t)task->called);
    for (int axis = 0; axis < task->ndim; axis++)
        hash = vcl_hash_mix(hash, vcl_size_class(task->shape[axis]));
    for (int i = 0; i < (is_product ? 2 : task->access_count); i++)
        hash = vcl_hash_mix(hash, describe_access(task, &task->accesses[i]));
    if (is_product)
        return vcl_hash_mix(hash, task->accesses[0].buffer == task->accesses[1].buffer);
    /* The shape of a sparse product does not say how many entries it has. */
    if (task->called && task->called->reads_whole_buffers)
        hash = vcl_hash_mix(hash, vcl_size_class(vcl_task_bytes(task)));
    for (int i = 0; i < task->step_count; i++) {
        uint64_t word;
        memcpy(&word, &task->steps[i], sizeof word);
        hash = vcl_hash_mix(hash, word);
        if (task->steps[i].kind == VCL_STEP_SPARSE)
            hash = vcl_hash_mix(hash, vcl_size_class(vcl_step_cost(task, &task->steps[i])));
    }
    return hash;
}

void vcl_demand_add(vcl_demand *demand, const vcl_task *task) {
    double points = (double)vcl_task_points(task);
    demand->points += points;
    demand->threads = task->threads;
    demand->units[VCL_PRICE_LAUNCH] += 1;
    demand->units[VCL_PRICE_MEMORY] += (double)vcl_task_bytes(task);
    add_arithmetic(task, points, demand->units);
    demand->signature = sign(demand->signature ^ VCL_HASH_SEED, task);
}
