/* An operand: the wrapper through which rewritten code reaches the hooks. `a + b` becomes
 * `site.operand(a) + b`, so Python's own instruction runs the hook, with the position that the
 * original has in a traceback. It lives only until that instruction. */
#pragma once

#include "python/accelerate/front.h"

typedef enum {
    VCLPY_OPERAND,  /* Of an operator, a subscript, an attribute or a call. */
    VCLPY_RECEIVER, /* Its attribute is about to be called. */
    VCLPY_UPDATED,  /* Its item or attribute is the target of an augmented assignment. */
    VCLPY_IN_PLACE, /* It is that target's value, so its operator works in place. */
} vclpy_role;

PyObject *vclpy_operand_new(vclpy_site *site, PyObject *value, vclpy_role role);

bool vclpy_start_operands(void);
