/* A group's size has to divide the range, so left to itself a driver runs a prime number of items
 * in groups of one. If the kernel cannot tell, the range is cut in two instead: whole groups of a
 * good size, and the rest. That also spares PoCL a compilation for every new size. */
#include "backends/opencl/custom/ranges.h"

#include "base/numeric.h"

enum {
    GOOD_GROUP = 256,
    LARGE_GROUP = 4096,
    FEW_ITEMS = 1024,
    GROUPS_PER_CORE = 16,
    MAX_AXES = 16
};

vcl_status vcl_cl_grouping_read(const vcl_cl_device *device, cl_kernel kernel,
                                vcl_cl_grouping *grouping) {
    size_t longest[MAX_AXES] = {0};
    cl_int error = vcl_cl.GetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof longest,
                                        longest, NULL);
    for (int axis = 0; axis < 3; axis++)
        grouping->longest[axis] = longest[axis] ? longest[axis] : 1;
    if (error == CL_SUCCESS)
        error = vcl_cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                              sizeof grouping->largest, &grouping->largest, NULL);
    if (error == CL_SUCCESS)
        error = vcl_cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                              sizeof grouping->required, grouping->required, NULL);
    return vcl_cl_check(device, error, "tell the limits of a kernel");
}

/* The user's choice, else the source's, else zero. */
static int64_t chosen(const vcl_cl_grouping *grouping, const vcl_call *call, int axis) {
    if (!call->local[0])
        return (int64_t)grouping->required[axis];
    return axis < call->ndim ? call->local[axis] : 1;
}

vcl_status vcl_cl_grouping_check(const vcl_cl_device *device, const vcl_cl_grouping *grouping,
                                 const vcl_call *call) {
    const size_t *required = grouping->required;
    int64_t items = 1;
    for (int axis = 0; axis < 3 && chosen(grouping, call, 0); axis++) {
        int64_t local = chosen(grouping, call, axis);
        int64_t size = axis < call->ndim ? call->size[axis] : 1;
        if (required[0] && local != (int64_t)required[axis])
            return vcl_fail(VCL_VALUE_ERROR,
                            "local differs from the kernel's reqd_work_group_size(%zu, %zu, %zu)",
                            required[0], required[1], required[2]);
        if (size % local != 0)
            return vcl_fail(VCL_VALUE_ERROR,
                            "size must be a multiple of %s, but in dimension %d they are %lld and "
                            "%lld",
                            call->local[0] ? "local" : "the kernel's reqd_work_group_size", axis,
                            (long long)size, (long long)local);
        if (local > (int64_t)grouping->longest[axis] ||
            (items *= local) > device->limits.group_size)
            return vcl_fail(VCL_VALUE_ERROR,
                            "local is too large: a work-group on %s has at most %d work-items, and "
                            "at most (%zu, %zu, %zu) by dimension",
                            device->base.id, device->limits.group_size, grouping->longest[0],
                            grouping->longest[1], grouping->longest[2]);
    }
    return VCL_OK;
}

/* For a few items on a CPU: one of a few sizes, since each is compiled. Every core gets a group. */
static void use_common_group(const vcl_cl_device *device, const vcl_cl_grouping *grouping,
                             vcl_cl_range *range) {
    size_t share = range->global[0] / (size_t)device->limits.compute_units, length = 1;
    while (range->global[0] % (2 * length) == 0 && 2 * length <= grouping->largest &&
           2 * length <= share)
        length *= 2;
    range->local[0] = length;
    range->local[1] = range->local[2] = 1;
}

/* Fills a group with whole axes while they fit. Returns the axis that it takes only part of, or -1.
 */
static int fill_group(const vcl_cl_grouping *grouping, int64_t items, vcl_cl_range *range) {
    size_t room = (size_t)vcl_max(vcl_min(items, (int64_t)grouping->largest), 1);
    range->local[0] = range->local[1] = range->local[2] = 1;
    for (int axis = 0; axis < range->ndim; axis++) {
        size_t most = room < grouping->longest[axis] ? room : grouping->longest[axis];
        range->local[axis] = range->global[axis] < most ? range->global[axis] : most;
        if (range->global[axis] > most)
            return axis;
        room /= range->global[axis];
    }
    return -1;
}

int vcl_cl_grouping_cover(const vcl_cl_device *device, const vcl_cl_grouping *grouping,
                          const vcl_call *call, vcl_cl_range ranges[2]) {
    vcl_cl_range *bulk = &ranges[0], *rest = &ranges[1];
    *bulk = (vcl_cl_range){.ndim = call->ndim};
    for (int axis = 0; axis < call->ndim; axis++) {
        bulk->global[axis] = (size_t)call->size[axis];
        bulk->local[axis] = (size_t)chosen(grouping, call, axis);
    }
    bool is_cpu = device->base.kind == VCL_DEVICE_CPU;
    int64_t items = vcl_call_items(call);
    if (bulk->local[0] || !grouping->ignores_groups)
        return 1;
    if (items <= FEW_ITEMS) {
        if (is_cpu)
            use_common_group(device, grouping, bulk);
        return 1;
    }
    /* A CPU runs a group as a loop, which pays for starting. */
    bool is_long = is_cpu && items / LARGE_GROUP >= GROUPS_PER_CORE * device->limits.compute_units;
    int axis = fill_group(grouping, is_long ? LARGE_GROUP : GOOD_GROUP, bulk);
    size_t left = axis < 0 ? 0 : bulk->global[axis] % bulk->local[axis];
    if (left == 0)
        return 1;
    *rest = *bulk;
    rest->offset[axis] = bulk->global[axis] -= left;
    rest->global[axis] = rest->local[axis] = left;
    if (is_cpu && items / call->size[axis] * (int64_t)left <= LARGE_GROUP)
        rest->local[0] = rest->local[1] = rest->local[2] = 1;
    return 2;
}
