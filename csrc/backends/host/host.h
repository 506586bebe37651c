/* The host engine: an interpreter that runs a task's steps over blocks small enough for the L1
 * cache, through loops compiled for each instruction set and chosen at run time. */
#pragma once

#include "device/device.h"

/* Chooses the loops for this CPU. Call once, before anything else here. */
void vcl_host_start(void);
/* The same, and registers the device and its workers. */
void vcl_host_register(void);

vcl_device *vcl_host_device(void);
/* The worker "simd". It runs every task but calls, and of those nonzero. */
vcl_worker *vcl_host_worker(void);

/* The names of the instruction sets that this CPU can run, lowest first; NULL past the last. */
const char *vcl_host_level_name(int level);
int vcl_host_level(void);
/* For tests: uses a lower level's loops from now on. */
void vcl_host_set_level(int level);

/* The inner loop of one of NumPy's ufuncs. It needs no lock. */
typedef struct {
    void (*run)(char **arguments, const intptr_t *counts, const intptr_t *steps, void *data);
    void *data;
} vcl_strided_loop;

/* False unless NumPy has a loop for AVX-512. */
typedef bool (*vcl_loop_lender)(vcl_op op, vcl_dtype dtype, vcl_strided_loop *loop);
/* Uses those of NumPy's loops that are quicker than ours. Call before any work. */
void vcl_host_borrow_loops(vcl_loop_lender find);

/* The loops themselves, for arrays too small to be worth a task. */

/* Computes `count` dense elements. `out` may be an input of the same element size, but overlaps
 * none in part. Bit i of `uniform` says that input i is one element that stands for all. */
typedef void (*vcl_loop)(void *out, const void *const *inputs, unsigned uniform, int64_t count);

/* `computed` is what vcl_op_resolve gave. */
vcl_loop vcl_host_op_loop(vcl_op op, vcl_dtype computed);
vcl_loop vcl_host_cast_loop(vcl_dtype from, vcl_dtype to);

enum { VCL_HOST_MAX_FOLD = 4096 };

/* Reduces between 1 and VCL_HOST_MAX_FOLD dense elements to one. */
void vcl_host_fold(vcl_reduction reduction, vcl_dtype dtype, const void *input, int64_t count,
                   vcl_scalar *result);

/* Copies between layouts of one shape that do not overlap, on this thread. Strides count elements
 * of `item_size` bytes. */
void vcl_host_copy(void *to, const int64_t *to_strides, const void *from,
                   const int64_t *from_strides, const int64_t *shape, int ndim, int item_size);
