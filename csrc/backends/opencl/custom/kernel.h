/* A user's OpenCL kernel. */
#pragma once

#include "backends/opencl/program.h"
#include "device/kernel.h"

/* Completes a copy of `described`, which has its parameters and flags, as the kernel `name` of
 * `program`. `ignores_groups` promises that of its place in the range, a work-item asks for nothing
 * but its global id. */
vcl_status vcl_cl_custom_new(const vcl_kernel *described, vcl_cl_program *program, const char *name,
                             bool ignores_groups, vcl_kernel **kernel);

/* What the compiler knows of the kernels of a program that it has just built from source, with
 * -cl-kernel-arg-info. Each kernel is a line with its name, then a line for each parameter:
 *
 *     <tab> name <tab> type <tab> address space <tab> access <tab> "const" or nothing */
vcl_status vcl_cl_custom_describe(vcl_cl_program *program, vcl_text *description);
