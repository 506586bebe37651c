/* Bounds the memory of a plan. One for a long sum of products, scans or gathers would store all its
 * terms at once, where eager code has one or two at a time. So the program's earlier part is done
 * first, up to a moment at which little was alive. */
#pragma once

#include "graph/pending.h"

/* Lists what was alive at such a moment, among the pending work that is joined to the roots. It
 * lists nothing unless that takes much less than the `held_bytes` that their plan would hold. */
void vcl_cut_find(vcl_node *const *roots, int count, double held_bytes, vcl_node_list *alive);
