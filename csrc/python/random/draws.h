/* The module's functions for random numbers. */
#pragma once

#include "python/core.h"

extern PyMethodDef vclpy_random_functions[];
