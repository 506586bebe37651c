/* The functions of `_core` that pyvcl.sparse is composed from. */
#pragma once

#include "python/core.h"

extern PyMethodDef vclpy_sparse_functions[];
