/* Recording: adds an operation to the graph, after evaluating whatever should not stay pending. */
#pragma once

#include "graph/array.h"

/* Work on at most so many elements runs at once: recording it would cost more than fusion saves. */
enum { VCL_SMALL = 2048, VCL_MAX_INPUTS = 8 };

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
    const vcl_array *array;
    vcl_layout layout; /* Over the domain. */
    vcl_dtype dtype;   /* What a single element is converted to, if it is taken as a constant. */
    int64_t start;
} vcl_input;

/* The makings of a recipe. */
typedef struct {
    vcl_recipe_kind kind;
    int op, axis;
    vcl_dtype dtype, computed;
    vcl_axes reduced;
    vcl_layout domain; /* Not empty. */
    int count;
    vcl_input inputs[VCL_MAX_INPUTS];
} vcl_sketch;

/* Sets all but the domain. */
void vcl_sketch_begin(vcl_sketch *sketch, vcl_recipe_kind kind, int op, vcl_dtype dtype);
/* Appends an input, whose layout starts as the array's own. */
vcl_input *vcl_sketch_add(vcl_sketch *sketch, const vcl_array *array, vcl_dtype dtype);

/* Makes a pending node that belongs to no array, for a write. */
vcl_status vcl_record_node(const vcl_work *work, const vcl_sketch *sketch, vcl_node **node);

/* Makes an array with the domain's layout. It is evaluated before this returns if it is small, or
 * if it reads memory that others can write. */
vcl_status vcl_record(const vcl_work *work, const vcl_sketch *sketch, vcl_array *result);

bool vcl_reads_shared_memory(const vcl_node *node);

/* Derives a recipe's estimates from its operands, once they are connected. */
void vcl_record_estimate(vcl_recipe *recipe);

/* Marks an array's contents after a write. They are computed once, whoever reads them; only a later
 * write to the same array fuses with them. */
void vcl_record_as_update(vcl_node *node);

/* Restates a reduction as the combination of two, over the first `length` elements of a reduced
 * axis and over the rest. */
vcl_status vcl_record_split(vcl_node *reduction, int axis, int64_t length);
