/* Recording: adds an operation to the graph, after evaluating whatever should not stay pending. */
#pragma once

#include "graph/array.h"
#include "ir/sizes.h"

enum { VCL_MAX_INPUTS = 8 };

/* Where an operation is to run, given its operands' pins and the settings in force. */
typedef struct {
    vcl_device *pin; /* The result's. */
    vcl_target target;
    bool allows_shortcut; /* See vcl_settings_allow_shortcut. */
} vcl_work;

vcl_status vcl_work_begin(vcl_work *work, const vcl_array *const *arrays, int count);
/* For work that is to warn of faults, which only a task finds. It rules out the shortcut for a cast
 * that can fault, and refuses a constant that would, since that is cast before there is a task. */
vcl_status vcl_work_heed_cast(vcl_work *work, const vcl_array *array, vcl_dtype dtype);

typedef struct {
    const vcl_array *array; /* NULL for a further output of a call. */
    vcl_layout layout;      /* Over the domain. */
    vcl_dtype dtype; /* What a single element is converted to, if it is taken as a constant. */
    int64_t start;
} vcl_input;

/* The makings of a recipe. */
typedef struct {
    vcl_recipe_kind kind;
    const vcl_kind *called;
    int64_t size; /* Of a call's node, if the domain does not say; else 0. */
    int op, axis;
    vcl_dtype dtype, computed;
    vcl_axes reduced;
    vcl_layout domain; /* Not empty. */
    int count;
    vcl_input inputs[VCL_MAX_INPUTS];
} vcl_sketch;

/* Sets all but the domain. */
void vcl_sketch_begin(vcl_sketch *sketch, vcl_recipe_kind kind, int op, vcl_dtype dtype);
void vcl_sketch_begin_call(vcl_sketch *sketch, const vcl_kind *called, int option, vcl_dtype dtype);
/* Appends an input, whose layout starts as the array's own. */
vcl_input *vcl_sketch_add(vcl_sketch *sketch, const vcl_array *array, vcl_dtype dtype);

/* Gives a call, once it has its inputs, another dense output, with `layout` over the domain. All
 * its outputs lie in its one node. Returns where this one does; see vcl_record_output. */
const vcl_input *vcl_sketch_add_output(vcl_sketch *sketch, vcl_dtype dtype,
                                       const vcl_layout *layout);
/* Makes the array for such an output, given the one that vcl_record made for the first. */
void vcl_record_output(const vcl_array *first, const vcl_input *output, vcl_array *result);

/* Makes a pending node that belongs to no array, for a write. */
vcl_status vcl_record_node(const vcl_work *work, const vcl_sketch *sketch, vcl_node **node);

/* Makes an array with the domain's layout. It is evaluated before this returns if it is small, or
 * if it reads memory that others can write. */
vcl_status vcl_record(const vcl_work *work, const vcl_sketch *sketch, vcl_array *result);

/* How many have been recorded whose last bits may differ from NumPy's. */
extern int64_t vcl_inexact_operations;

bool vcl_reads_shared_memory(const vcl_node *node);

/* Derives a recipe's estimates from its operands, once they are connected. */
void vcl_record_estimate(vcl_recipe *recipe);

/* Marks an array's contents after a write. They are computed once, whoever reads them; only a later
 * write to the same array fuses with them. */
void vcl_record_as_update(vcl_node *node);
