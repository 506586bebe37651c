/* Finds results that are nearly free once another is being computed, as a solver's fluxes are. */
#pragma once

#include "graph/pending.h"

/* Lists the pending arrays of the node's size that nothing reads yet, and that share most of their
 * work with it: `least_shared` additions for each element, or more. */
void vcl_kin_find(vcl_node *node, int least_shared, vcl_node_list *kin);
