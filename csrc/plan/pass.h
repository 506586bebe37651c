/* Plans one pass: fuses its roots, cuts the nest at seams, and decides what is written where. */
#pragma once

#include "plan/outputs.h"

/* Whether two pending nodes can be roots of one pass. */
bool vcl_pass_can_join(const vcl_snap *a, const vcl_snap *b);

/* Appends the pass that settles the draft's roots, or that writes the only one to the destination
 * of `into`. Or else it lists the nodes that have to be settled first. If that is just a product,
 * it may also append the product with the root as its epilogue. */
vcl_status vcl_pass_plan(vcl_draft *draft, const vcl_snapshot *into, vcl_plan_buffer *buffer,
                         vcl_needs *needs);
