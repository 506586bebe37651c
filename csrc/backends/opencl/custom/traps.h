/* Lets a user's kernel on PoCL survive an integer division by zero, as OpenCL promises.
 *
 * x86 traps on one, and on `INT_MIN / -1`. PoCL counts on a SIGFPE handler of its own, which we
 * refuse because it hides the same fault everywhere else. Ours steps over the instruction only in
 * the code of a kernel, and passes any other SIGFPE to the handler that the program had. */
#pragma once

/* Call it before each launch on a CPU that may divide: the program may have set a handler since. */
void vcl_cl_traps_guard(void);
