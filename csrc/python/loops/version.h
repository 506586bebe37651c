/* A version of a loop: its compiled code for one set of types, and the tables by which values go in
 * and come out. pyvcl/_loops/program.py makes the tables, and says what each column means. */
#pragma once

#include "kernels/loop.h"
#include "python/accelerate/front.h"

typedef enum {
    VCLPY_FROM_LOCAL,
    VCLPY_FROM_GLOBAL,
    VCLPY_FROM_ITEMS,
    VCLPY_FROM_ATTRIBUTE,
    VCLPY_FROM_ITEM
} vclpy_step;
typedef enum {
    VCLPY_SCALAR,
    VCLPY_ARRAY,
    VCLPY_RANGE,
    VCLPY_TUPLE,
    VCLPY_SAME,
    VCLPY_INSTANCE,
    VCLPY_INPUT,
    VCLPY_GROWN, /* A list that is appended to. */
    VCLPY_PCG64, /* These two are the bit generators of their parents. */
    VCLPY_TWISTER
} vclpy_form;

typedef struct {
    int step, parent, form, offset;
    PyObject *key, *expected;
    int length; /* Of a tuple or a list, or of an array's shape. */
    int is_dense, is_written;
    int axis;                      /* Along which independent iterations write it; or -1. */
    int shape[VCL_LOOP_MOST_AXES]; /* -1 for any length. */
} vclpy_input;

typedef struct {
    int form, number;
    PyObject *object;
} vclpy_loop_type;

typedef struct {
    PyObject *name; /* None unless it is the frame's own. */
    int is_global, offset, first_member;
} vclpy_variable;

/* The objects in its tables are kept by `program`. */
typedef struct {
    PyObject *program;
    vcl_loop_status (*entry)(vcl_loop_run *run);
    int input_count, type_count, variable_count;
    int input_words, output_words, block_count, check_count, is_independent;
    vclpy_input *inputs;
    vclpy_loop_type *types;
    vclpy_variable *variables;
    unsigned char *quiet;
    unsigned policy; /* The one that `quiet` is for. */
    double pace;     /* Seconds for an iteration on one thread, when it last ran. */
} vclpy_version;

/* Its entry is left unset. */
vclpy_version *vclpy_version_new(PyObject *program);
void vclpy_version_free(vclpy_version *version);
