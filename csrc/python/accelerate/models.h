/* Models: what we know of the functions of Python and NumPy. pyvcl/_accelerate/models.py has the
 * table, and says what each field means. A callable without a model is foreign. */
#pragma once

#include "python/accelerate/front.h"

typedef struct vclpy_model vclpy_model;
typedef PyObject *(*vclpy_action)(const vclpy_call *call, const vclpy_model *model);

/* How the size of a call's work is judged. */
typedef enum {
    VCLPY_SIZE_BROADCAST, /* Its arrays, broadcast together. */
    VCLPY_SIZE_OUTER,     /* The product of their sizes. */
    VCLPY_SIZE_SHAPE,     /* Its numbers too, which may be a shape or a count. */
    VCLPY_SIZE_LENGTHS,   /* A random draw: the product of the arguments after `self`, */
    VCLPY_SIZE_FIRST,     /* or its `size`, which is the first of them, */
    VCLPY_SIZE_THIRD,     /* or the third. */
    VCLPY_SIZE_INDEX,     /* What its second argument picks from its first. */
} vclpy_sizing;

struct vclpy_model {
    PyObject_HEAD vclpy_action action;
    char uses[8]; /* See vclpy_use. */
    /* The rest is for the action "numpy". */
    vclpy_sizing sizing;
    bool is_native, only_on_device, warns, writes_all, takes_memmap, searches, only_views;
    PyObject *substitute; /* What to call natively, if the callee would not come to us. */
    int name;             /* For warnings: 1 plus its vcl_op, or 0. */
    PyObject *gives_view; /* NULL, or what says so for a call's arguments. */
};

/* Sets `model` to NULL for a foreign callable. It stays valid for good. */
bool vclpy_find_model(PyObject *callee, const vclpy_model **model);
/* Whether it is a ufunc that has been found to call no Python. */
bool vclpy_is_modelled_ufunc(PyObject *object);

bool vclpy_add_model_type(PyObject *module);
