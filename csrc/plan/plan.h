/* A plan is the passes over memory that settle a snapshot's roots, in order. It is a value: one
 * block that refers to nodes and constants only by their numbers in the snapshot. */
#pragma once

#include "plan/snapshot.h"

enum { VCL_MAX_OUTPUTS = 24, VCL_MAX_CHARGES = 32, VCL_MAX_PASS_BUFFERS = 2 * VCL_MAX_BUFFERS };

/* Its tasks follow it, one for each region into which the seams of concatenations cut its nest. */
typedef struct {
    size_t bytes; /* With the tasks. */
    vcl_snap_target target;
    int root, line_node; /* The second is the node that has its line, or -1. */
    int region_count, largest_region;
    bool keeps_order;        /* Some regions go on with a reduction that others began. */
    bool writes_destination; /* Then it has no outputs, and ends the plan. */
    /* For a product with an epilogue: so many passes follow that do the same without fusing it. */
    int alternative_count;

    int buffer_count, output_count, charge_count;
    struct {
        uint16_t node; /* Whose storage it is. */
        bool is_new, is_read, is_written;
    } buffers[VCL_MAX_PASS_BUFFERS];
    /* The nodes that it settles. */
    struct {
        uint16_t node, buffer;
    } outputs[VCL_MAX_OUTPUTS];
    /* The nodes that it computes without keeping them, and the additions for each element. */
    struct {
        uint16_t node;
        float wasted;
    } charges[VCL_MAX_CHARGES];

    vcl_demand demand; /* Room for whoever measures it. */
} vcl_pass;

/* What a task's tables stand for. */
typedef struct {
    uint8_t buffers[VCL_MAX_BUFFERS]; /* The pass's. */
    uint16_t constants[VCL_MAX_SCALARS];
    uint16_t origins[VCL_MAX_STEPS]; /* The node that each step computes. */
    uint8_t faults[VCL_MAX_STEPS];   /* Those to look for. */
    bool is_watched;
} vcl_task_links;

/* A task without the unused parts of its tables. */
typedef struct {
    size_t bytes;
    vcl_executable *executable; /* Room for whoever runs it. */
} vcl_packed_task;

/* Where a plan's passes are written. It grows, and is never freed. */
typedef struct {
    char *data;
    size_t bytes, capacity;
} vcl_plan_buffer;

/* Enough for any. */
enum { VCL_MOST_PACKED_BYTES = sizeof(vcl_task) + sizeof(vcl_task_links) + 64 };

void vcl_task_pack(const vcl_task *task, const vcl_task_links *links, vcl_packed_task *packed);
/* Leaves the scalars unset. */
void vcl_task_unpack(const vcl_packed_task *packed, vcl_task *task, vcl_task_links *links);

static inline vcl_packed_task *vcl_pass_first_task(const vcl_pass *pass) {
    return (vcl_packed_task *)(pass + 1);
}

static inline vcl_packed_task *vcl_packed_next(const vcl_packed_task *task) {
    return (vcl_packed_task *)((char *)task + task->bytes);
}

static inline vcl_pass *vcl_pass_next(const vcl_pass *pass) {
    return (vcl_pass *)((char *)pass + pass->bytes);
}

/* The next to be run. A pass that `has_run` needs none of its alternatives. */
static inline vcl_pass *vcl_pass_after(const vcl_pass *pass, bool has_run) {
    vcl_pass *next = vcl_pass_next(pass);
    for (int i = has_run ? pass->alternative_count : 0; i > 0; i--)
        next = vcl_pass_next(next);
    return next;
}
