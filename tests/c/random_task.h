/* Random tasks of every kind and layout, and a naive evaluator to check the host engine against. */
#pragma once

#include "device/device.h"
#include "ir/kinds/kinds.h"

typedef struct {
    vcl_task task;
    vcl_memory memory[VCL_MAX_BUFFERS];
} random_task;

/* The same seed gives the same task and the same contents of memory. All values are small whole
 * numbers, so the order of floating additions changes nothing. */
void random_task_make(random_task *made, uint64_t seed);
void random_task_free(random_task *made);

/* Computes a task one step and one point at a time. */
void naive_run(const vcl_task *task, const vcl_memory *memory);
