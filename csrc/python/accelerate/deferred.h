/* Deferred ndarrays: results whose bytes are still to be computed, or are on a device.
 *
 * Each is a real ndarray object from the start, with its shape, strides and dtype. Until it is
 * settled it has no memory and another type, so no C code can take it for an array. Settling
 * changes it in place, which keeps its identity wherever it has been stored. Code that meets one
 * without a barrier, such as another thread, settles it by touching it; see deferred_type.c. */
#pragma once

#include "python/accelerate/front.h"

extern PyTypeObject vclpy_deferred_type;

static inline bool vclpy_is_deferred(PyObject *object) {
    return Py_IS_TYPE(object, &vclpy_deferred_type);
}

/* Its `data` field points here. */
typedef struct vclpy_deferral {
    PyObject *self;     /* Not counted. */
    PyObject *array;    /* The Array with its contents. */
    const void *thread; /* Whose barriers settle it; NULL if nobody's do. */
    /* One that will own its memory is in the list of all such, and a view in its owner's. */
    struct vclpy_deferral *next, **link, *views;
    Py_ssize_t local_references; /* Scratch for a barrier. */
    Py_ssize_t stack_references; /* Of the calls under way to which it was an argument. */
} vclpy_deferral;

static inline vclpy_deferral *vclpy_deferral_of(PyObject *object) {
    return PyArray_DATA((PyArrayObject *)object);
}

static inline vcl_array *vclpy_deferred_contents(PyObject *object) {
    return vclpy_array(vclpy_deferral_of(object)->array);
}

/* Those of every thread that own their memory, the newest first. */
extern vclpy_deferral *vclpy_deferrals;
bool vclpy_deferral_is_ours(const vclpy_deferral *deferral);

/* A deferred ndarray with the contents of the Array `array`. That is either a view of the deferred
 * `viewed`, or, if this is NULL, the whole of a base that nothing else refers to. */
PyObject *vclpy_defer(PyObject *array, PyObject *viewed);
/* Steals a result, which may be NULL. If that is a deferred owner, gives a view of all of it. */
PyObject *vclpy_deferred_as_view(PyObject *result);
/* Ends the deferral of one that is being freed. */
void vclpy_deferred_discard(PyObject *object);
/* Leaves an owner to be settled when it is touched, and not by any barrier. */
void vclpy_deferred_abandon(PyObject *owner);

/* Makes it a real ndarray, with all that shares its memory; does nothing to any other object. If
 * hooks will see every use of it, its memory `may_stay_borrowed`, so that its pending readers need
 * not run yet and its copy on a device lasts. */
bool vclpy_settle(PyObject *object, bool may_stay_borrowed);
