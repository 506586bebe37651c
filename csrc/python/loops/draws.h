/* Random numbers for a compiled loop, from NumPy's own generator and functions. When the loop
 * stops, Python takes the statement again, so that statement's draws are taken back. */
#pragma once

#include <numpy/random/bitgen.h>

#include "python/loops/values.h"

enum { VCLPY_TWISTER_WORDS = 624, VCLPY_MOST_FIELDS = 3 };

typedef struct {
    bitgen_t *bits; /* NULL if the loop draws nothing. */
    PyObject *lock;
    bool is_locked;
    /* Only for a RandomState: its twister's words, and a normal that it has kept. */
    uint32_t *words;
    int *has_normal;
    double *normal;

    /* The parts of the state, other than the words, and what they were before the statement. */
    int field_count;
    struct {
        void *at;
        size_t bytes;
        char before[16];
    } fields[VCLPY_MOST_FIELDS];
    bool has_earlier_words;
    uint32_t earlier_words[VCLPY_TWISTER_WORDS];
} vclpy_draws;

/* Whether all the generators among the inputs are one. */
bool vclpy_draws_fit(const vclpy_bound *bound);

/* Finds that generator, if there is one, and locks it. Close it even after a failure. */
bool vclpy_draws_open(vclpy_draws *self, const vclpy_bound *bound);
void vclpy_draws_close(vclpy_draws *self);
/* Around other Python code, which may draw too. Unlocking keeps any exception. */
void vclpy_draws_unlock(vclpy_draws *self);
bool vclpy_draws_lock(vclpy_draws *self);

/* The first draw of a statement finds `has_drawn` false, and sets it. */
double vclpy_draw_real(vclpy_draws *self, int *has_drawn, vcl_distribution distribution);
uint64_t vclpy_draw_integer(vclpy_draws *self, int *has_drawn, uint64_t most);
void vclpy_draws_take_back(vclpy_draws *self);

extern PyMethodDef vclpy_loop_draw_functions[];
