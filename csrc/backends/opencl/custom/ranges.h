/* Work-groups for a user's kernel: checks the user's choice, or makes one. */
#pragma once

#include "backends/opencl/launch.h"
#include "device/kernel.h"

typedef struct {
    bool ignores_groups; /* See vcl_cl_custom_new. */
    size_t largest;      /* Work-items that a group is sure to hold. */
    size_t required[3];  /* By reqd_work_group_size, or zeros. */
    size_t longest[3];   /* The device's limit on each axis. */
} vcl_cl_grouping;

vcl_status vcl_cl_grouping_read(const vcl_cl_device *device, cl_kernel kernel,
                                vcl_cl_grouping *grouping);
vcl_status vcl_cl_grouping_check(const vcl_cl_device *device, const vcl_cl_grouping *grouping,
                                 const vcl_call *call);
/* Covers exactly the items of a checked call with one or two ranges, and returns how many. */
int vcl_cl_grouping_cover(const vcl_cl_device *device, const vcl_cl_grouping *grouping,
                          const vcl_call *call, vcl_cl_range ranges[2]);
