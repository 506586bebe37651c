#pragma once

#include "python/core.h"

extern PyMethodDef vclpy_statistics_functions[];
