/* A user's OpenCL kernel. */
#pragma once

#include "backends/opencl/program.h"
#include "device/kernel.h"

/* What a search of the source has shown. */
typedef struct {
    bool ignores_groups; /* Of its place in the range, a work-item asks only for its global id. */
    bool may_divide;
} vcl_cl_traits;

/* Completes a copy of `described`, which has its parameters and flags, as the kernel `name` of
 * `program`. */
vcl_status vcl_cl_custom_new(const vcl_kernel *described, vcl_cl_program *program, const char *name,
                             vcl_cl_traits traits, vcl_kernel **kernel);

/* What the compiler knows of the kernels of a program that it has just built from source, with
 * -cl-kernel-arg-info. Each kernel is a line with its name, then a line for each parameter:
 *
 *     <tab> name <tab> type <tab> address space <tab> access <tab> "const" or nothing */
vcl_status vcl_cl_custom_describe(vcl_cl_program *program, vcl_text *description);
