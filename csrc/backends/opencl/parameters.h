/* A device's tunable numbers, by name: "map.group", "gemm.float32.tile_m".
 *
 * The code that uses a parameter owns its default and must cope with any stored value, by clamping
 * it. The tuner and tests set them. Saved values are found again by device and driver, as lines
 * of "name value". Names that a release does not know are harmless, so a parameter whose meaning
 * changes takes a new name. */
#pragma once

#include "backends/opencl/context.h"

enum { VCL_CL_MAX_PARAMETERS = 128, VCL_CL_PARAMETER_NAME_BYTES = 48 };

typedef struct {
    char name[VCL_CL_PARAMETER_NAME_BYTES]; /* Lower-case letters, digits, '.' and '_'. */
    int value;                              /* Not negative. */
} vcl_cl_setting;

/* The value in force, else `fallback`. Quick enough for every launch. */
int vcl_cl_parameter(const vcl_cl_device *device, const char *name, int fallback);

/* Copies out those in force, and returns their count. */
int vcl_cl_parameters_list(const vcl_cl_device *device,
                           vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS]);
/* Puts these, and no others, in force in this process. */
vcl_status vcl_cl_parameters_replace(const vcl_cl_device *device, const vcl_cl_setting *settings,
                                     int count);
/* Stores those in force for later processes, which get them from vcl_cl_parameters_load. */
vcl_status vcl_cl_parameters_save(const vcl_cl_device *device);
void vcl_cl_parameters_load(const vcl_cl_device *device);
