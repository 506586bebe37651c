/* Tells PoCL, through its variables, what it does not find out for itself. */
#pragma once

/* Sets those that the user has not, and only where PoCL would go wrong: a cache folder if it could
 * not write its own, and a number of threads if this process may not use every processor.
 *
 * It changes the environment, so call it with Python's lock, before OpenCL starts. */
void vcl_cl_pocl_configure(void);
