/* The fast path for small arrays: straight from the operands to the host's loops, with no node, no
 * task, and the lock held throughout. */
#pragma once

#include "routines/apply.h"

/* Work that could not be deferred anyway takes this path up to a larger size. */
enum { VCL_SMALL_IF_DUE = 8 * VCL_SMALL };

/* Takes the step if its operands are all 0-d and on the host. */
bool vcl_small_scalars(const vcl_application *step, vcl_array *result);

/* The commonest case, which needs no sketch: small operands on the host that are single elements,
 * or else in C order with one shape and the type that the step takes. Returns one of the latter, or
 * NULL if this is another case. */
const vcl_array *vcl_small_match(const vcl_application *step);
vcl_status vcl_small_apply_matched(const vcl_application *step, const vcl_array *model,
                                   vcl_device *pin, vcl_array *result);

/* Whether the sketch is small, and its inputs are all on the host. */
bool vcl_small_can_apply(const vcl_sketch *sketch, bool is_due);
/* Takes the step, whose sketch passed that test. `data` is out's first element. */
void vcl_small_apply(const vcl_application *step, const vcl_sketch *sketch, const vcl_array *out,
                     char *data, bool is_new);

/* The elements of a readable array, seen through `view`, as `dtype` in the dense layout `packed`
 * of the same shape. They are valid until the next call with the same `slot`, from 0 to 2. */
const void *vcl_small_dense(const vcl_array *array, const vcl_layout *view,
                            const vcl_layout *packed, vcl_dtype dtype, int slot);
