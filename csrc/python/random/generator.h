/* The state of one of NumPy's generators, read and written under its lock.
 *
 * No bytecode runs while the lock is held. A signal handler that drew from the same generator would
 * otherwise wait for ever, or be given the same numbers. */
#pragma once

#include "backends/host/random/draw.h"
#include "python/core.h"

typedef struct {
    PyObject *owner, *lock; /* A PCG64, or a RandomState on MT19937. Borrowed. */
    bool is_legacy;
    PyObject *dict;                    /* A RandomState's state. */
    struct vclpy_pcg64_fields *fields; /* A PCG64's. */
    vcl_random_state state;
} vclpy_generator;

/* Takes the lock and reads `state`, given the first three fields. */
bool vclpy_generator_open(vclpy_generator *self);
/* Releases the lock, once the generator has been given `state` if `is_changed`. False if an
 * exception is set, even an earlier one. */
bool vclpy_generator_close(vclpy_generator *self, bool is_changed);
