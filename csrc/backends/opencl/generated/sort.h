/* SORT and ARGSORT tasks, by the kernels of kernels/sort.cl. */
#pragma once

#include "backends/opencl/program.h"

/* All that decides the source, and so the key of the program. */
typedef struct {
    char family[4];
    int dtype, gives_positions, is_wide, cuts_loops;
    int group, items, digit_bits;
} vcl_cl_sort_form;

/* The source points to `form`, which this fills. */
vcl_cl_source vcl_cl_sort_source(const vcl_cl_device *device, const vcl_task *task,
                                 vcl_cl_sort_form *form);
vcl_status vcl_cl_sort_run(vcl_cl_program *program, const vcl_cl_sort_form *form,
                           const vcl_task *task, const vcl_memory *memory);
