/* The numbers that a compiled loop appends to lists. It runs without the GIL, so they wait here
 * until there are many, or any Python is about to run. */
#pragma once

#include "python/loops/values.h"

/* Zero at first. */
typedef struct {
    int count;
    struct vclpy_appended_number *numbers;
} vclpy_appended;

/* Whether no list that the loop appends to is one whose items it reads. */
bool vclpy_appended_fit(const vclpy_bound *bound);

/* It needs no GIL. False if there is no room, which flushing makes. */
bool vclpy_appended_add(vclpy_appended *self, int list, int type, const vcl_word value[2]);
bool vclpy_appended_flush(vclpy_appended *self, const vclpy_bound *bound);
/* Flushes for the last time. */
bool vclpy_appended_end(vclpy_appended *self, const vclpy_bound *bound);
