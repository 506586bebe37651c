/* Floating-point faults, in the steps of a task that somebody wants to be warned about.
 *
 * A worker need not look for them. One that does reports operands on which a step seems to have
 * faulted, and leaves it to the embedding language to decide whether they deserve a warning. */
#pragma once

#include "ir/task.h"

/* Bits, so that a set of faults is a mask. */
typedef enum { VCL_FAULT_DIVIDE = 1, VCL_FAULT_OVERFLOW = 2, VCL_FAULT_INVALID = 4 } vcl_fault;

typedef struct {
    int step;
    vcl_fault fault;
    vcl_step_kind kind; /* APPLY or CAST; or REDUCE or SCAN, which have no operands. */
    vcl_op op;          /* Of an APPLY. */
    vcl_dtype from, to;
    vcl_scalar operands[2];
} vcl_witness;

enum { VCL_MAX_WITNESSES = VCL_MAX_STEPS };

/* All of a task's threads fill it in. */
struct vcl_fault_log {
    uint8_t wanted[VCL_MAX_STEPS];        /* The faults to look for in each step. */
    _Atomic uint8_t found[VCL_MAX_STEPS]; /* Each has one witness. */
    /* For the worker's own use, and zero at first. */
    _Atomic uint8_t suspected[VCL_MAX_STEPS], searches[VCL_MAX_STEPS];
    _Atomic int count; /* May exceed the room. */
    vcl_witness witnesses[VCL_MAX_WITNESSES];
};
