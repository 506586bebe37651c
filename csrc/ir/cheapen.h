/* Division by a power of two is exactly a multiplication, a shift or a mask. */
#pragma once

#include "ir/task.h"

/* The operation that could stand in for a step's, given the right scalar for its second operand;
 * or else the step's own. It does not depend on the scalar's value. */
vcl_op vcl_cheaper_op(const vcl_task *task, const vcl_step *step);

/* Whether it gives the same bits for the task's scalar, with `replacement` in the place of that. */
bool vcl_cheapen(const vcl_task *task, const vcl_step *step, vcl_scalar *replacement);
