/* A worker whose kernels are one file of kernels/, built with a few definitions. */
#pragma once

#include "backends/opencl/launch.h"

/* All that decides the source, and so the key of the program. It has no padding. */
typedef struct {
    char family[4];
    int32_t group, cuts_loops, has_float64;
    int32_t choices[4]; /* The family's own. */
} vcl_cl_variant;

typedef struct {
    const vcl_kind *kind;
    char family[4];
    bool (*supports)(vcl_worker *worker, const vcl_task *task);
    /* Sets the choices, which start as zeros. */
    void (*choose)(const vcl_task *task, vcl_cl_variant *form);
    /* What follows GROUP, the pragmas and the macros of vcl_cl_launch. */
    void (*write)(const vcl_cl_variant *form, vcl_text *source);
    vcl_status (*launch)(vcl_cl_program *program, const vcl_cl_variant *form, const vcl_task *task,
                         const vcl_memory *memory);
    double (*estimate)(vcl_worker *worker, const vcl_task *task); /* May be NULL. */
    vcl_worker workers[VCL_MAX_DEVICES];                          /* Filled in on registering. */
} vcl_cl_embedded;

void vcl_cl_embedded_register(vcl_cl_embedded *self, vcl_device *device);

/* vcl_cl_launch, with the arguments listed. */
#define VCL_CL_LAUNCH(program, kernel, grid, ...)                                                  \
    vcl_cl_launch(program, kernel, grid, (const vcl_cl_argument[]){__VA_ARGS__},                   \
                  (int)(sizeof((vcl_cl_argument[]){__VA_ARGS__}) / sizeof(vcl_cl_argument)))

/* Two arguments: the buffer of an access and its offset, from `task` and `memory`. */
#define VCL_CL_ACCESS(slot)                                                                        \
    VCL_CL_ARGUMENT(memory[task->accesses[slot].buffer]),                                          \
        VCL_CL_ARGUMENT(task->accesses[slot].offset)

enum { VCL_CL_MOST_SCRATCHES = 5 };

/* Buffers for the length of one task: one for each of `bytes` that is not zero. */
typedef struct {
    int64_t bytes[VCL_CL_MOST_SCRATCHES];
    vcl_memory memory[VCL_CL_MOST_SCRATCHES];
} vcl_cl_scratch;

/* Call the second even if the first fails, as soon as the kernels are queued. */
vcl_status vcl_cl_scratch_take(vcl_cl_scratch *self, vcl_cl_program *program);
void vcl_cl_scratch_give(const vcl_cl_scratch *self, vcl_cl_program *program);
