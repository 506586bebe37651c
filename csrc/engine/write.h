/* Writes, ordered with pending work; and memory that is lent out or borrowed. */
#pragma once

#include "graph/array.h"
#include "ir/overlap.h"

/* Overwrites the elements of `to` with a pending node of the same shape and dtype that belongs to
 * no array, and whose strides are packed like to's. The node may read `to` in any way. */
vcl_status vcl_write(const vcl_array *to, vcl_node *value);

/* Writes a pending node to the elements of `base` that `layout` names over the node's domain; a
 * SCATTER counts its offsets from them. Does nothing, and sets `overlaps`, if the node would read
 * elements that it had already written. */
vcl_status vcl_write_in_place(vcl_base *base, const vcl_layout *layout, vcl_node *value,
                              bool *overlaps);

/* One step toward having nothing pending read the part `written` of a buffer, or any of it if that
 * is NULL. Readers are evaluated. Those that would take very long, or that fail, are no concern of
 * the writer's: they stay pending, over a copy. */
vcl_status vcl_write_serve_readers(vcl_node *node, const vcl_footprint *written);

/* Puts the contents of a base in host memory: the lender's, if it is borrowed. */
vcl_status vcl_return_to_lender(vcl_base *base);

/* Lets an outsider read and write the host bytes of a base, until it calls vcl_share_end. Meanwhile
 * every operation on them runs at once. */
vcl_status vcl_share_begin(vcl_base *base);
void vcl_share_end(vcl_base *base);
