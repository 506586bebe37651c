/* The actions of the models of Python's own functions. */
#pragma once

#include "python/accelerate/models.h"

/* NULL if there is none of that name. */
vclpy_action vclpy_builtin_action(const char *name);
