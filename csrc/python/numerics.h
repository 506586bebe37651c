/* The routines of routines/numerics.h, for the Python package; _core.pyi describes them. */
#pragma once

#include "python/core.h"

extern PyMethodDef vclpy_numerics_functions[];
