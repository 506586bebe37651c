/* What the front end needs to know of `profile`. */
#pragma once

#include <stdbool.h>

bool vclpy_is_profiling(void);

/* The sum of the times that this thread has given to profiles. */
extern _Thread_local double vclpy_reported_seconds;
