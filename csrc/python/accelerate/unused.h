/* Results that the program dropped without using them. NumPy would have warned of their faults, so
 * they are still computed: not while they are being freed, but at the next safe point. */
#pragma once

#include "python/accelerate/front.h"

/* Keeps the node, if it is such a result. */
void vclpy_unused_note(vcl_node *node);

bool vclpy_unused_exist(void);
bool vclpy_unused_compute(void);
void vclpy_unused_forget(void);
