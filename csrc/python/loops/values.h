/* Takes the values that a compiled loop reads from the frame that is running, and gives it back
 * the variables that the loop assigned. */
#pragma once

#include "python/loops/version.h"

typedef struct {
    const vclpy_version *version;
    PyObject *objects; /* A list, with one for each input. */
    vcl_word *words;
} vclpy_bound;

/* Sets `objects` to NULL if the values are not of the version's types. `items` are the loop's. */
bool vclpy_bind(const vclpy_version *version, PyObject *items, vclpy_bound *bound);
/* Whether any input has been rebound since. */
bool vclpy_is_stale(const vclpy_bound *bound);
void vclpy_unbind(vclpy_bound *bound);

/* Puts the variables that a run has assigned in a dict, by number: the frame's own, or all. */
bool vclpy_box(const vclpy_bound *bound, const vcl_word *outputs, bool boxes_all, PyObject *values);
/* Assigns those of them that are the frame's own. It keeps any exception that is being raised. */
bool vclpy_assign(const vclpy_version *version, PyObject *values);

/* A new dict of the frame's variables. */
PyObject *vclpy_frame_variables(void);

/* `type` is one of Python's, or a dtype. */
PyObject *vclpy_box_scalar(PyObject *type, const vcl_word *words);
