#include "backends/opencl/generated/style.h"

#include "backends/opencl/parameters.h"
#include "base/numeric.h"

enum { MAX_WIDTH = 16, MAX_ITEMS = 4096, MAX_SPREAD = 1024 };

#define NAMES(family)                                                                              \
    { family ".width", family ".items", family ".group", family ".tile", family ".spread" }

static const struct {
    const char *width, *items, *group, *tile, *spread;
} names[VCL_CL_FAMILY_COUNT] = {
    [VCL_CL_FAMILY_MAP] = NAMES("map"),
    [VCL_CL_FAMILY_GRID] = NAMES("grid"),
    [VCL_CL_FAMILY_TRANSPOSE] = NAMES("transpose"),
    [VCL_CL_FAMILY_REDUCE] = NAMES("reduce"),
    [VCL_CL_FAMILY_ROWS] = NAMES("rows"),
    [VCL_CL_FAMILY_SCAN] = NAMES("scan"),
    [VCL_CL_FAMILY_SORT] = NAMES("sort"),
};

static const vcl_cl_style gpu_defaults[VCL_CL_FAMILY_COUNT] = {
    [VCL_CL_FAMILY_MAP] = {.width = 4, .items = 2, .group = 128, .tile = 256, .spread = 1},
    [VCL_CL_FAMILY_GRID] = {.width = 8, .items = 2, .group = 128, .tile = 32, .spread = 1},
    [VCL_CL_FAMILY_TRANSPOSE] = {.width = 8, .items = 1, .group = 256, .tile = 32, .spread = 1},
    [VCL_CL_FAMILY_REDUCE] = {.width = 8, .items = 32, .group = 256, .tile = 32, .spread = 16},
    [VCL_CL_FAMILY_ROWS] = {.width = 16, .items = 1, .group = 128, .tile = 32, .spread = 8},
    [VCL_CL_FAMILY_SCAN] = {.width = 8, .items = 1, .group = 128, .tile = 64, .spread = 24},
    [VCL_CL_FAMILY_SORT] = {.width = 1, .items = 15, .group = 256, .tile = 1, .spread = 16},
};

/* Vectors of two registers hide the latency of arithmetic. Splitting a scan reads its input twice,
 * which takes several cores to win back. */
static vcl_cl_style cpu_defaults(const vcl_cl_limits *limits, vcl_cl_family family) {
    bool is_scan = family == VCL_CL_FAMILY_SCAN;
    return (vcl_cl_style){
        .width = limits->vector_bytes / 2,
        .items = 1024,
        .group = 1,
        .tile = 32,
        .spread = is_scan && limits->compute_units < 4 ? 0 : 8,
    };
}

vcl_cl_family vcl_cl_family_of(const vcl_task *task, bool is_transposed) {
    if (task->kind == VCL_TASK_SCAN)
        return VCL_CL_FAMILY_SCAN;
    if (task->kind == VCL_TASK_REDUCE)
        return task->resident_rows ? VCL_CL_FAMILY_ROWS : VCL_CL_FAMILY_REDUCE;
    if (task->ndim == 1)
        return VCL_CL_FAMILY_MAP;
    return is_transposed ? VCL_CL_FAMILY_TRANSPOSE : VCL_CL_FAMILY_GRID;
}

static int bounded(const vcl_cl_device *device, const char *name, int fallback, int64_t most) {
    return (int)vcl_max(vcl_min(vcl_cl_parameter(device, name, fallback), most), 1);
}

vcl_cl_style vcl_cl_style_of(const vcl_cl_device *device, vcl_cl_family family) {
    bool suits_gpu_style = device->base.kind != VCL_DEVICE_CPU || device->limits.cuts_loops;
    bool is_gpu_style = vcl_cl_parameter(device, "gpu_style", suits_gpu_style);
    vcl_cl_style usual =
        is_gpu_style ? gpu_defaults[family] : cpu_defaults(&device->limits, family);
    int width = bounded(device, names[family].width, usual.width, MAX_WIDTH);
    int64_t largest_group = vcl_min(device->limits.group_size, VCL_CL_MAX_GROUP);
    return (vcl_cl_style){
        .is_gpu_style = is_gpu_style,
        .width = 1 << (31 - __builtin_clz((unsigned)width)),
        .items = bounded(device, names[family].items, usual.items, MAX_ITEMS),
        .group = bounded(device, names[family].group, usual.group, largest_group),
        .tile = bounded(device, names[family].tile, usual.tile, VCL_CL_MAX_GROUP),
        .spread =
            (int)vcl_min(vcl_cl_parameter(device, names[family].spread, usual.spread), MAX_SPREAD),
    };
}

bool vcl_cl_style_forces_wide(const vcl_cl_device *device) {
    return vcl_cl_parameter(device, "wide", 0);
}
