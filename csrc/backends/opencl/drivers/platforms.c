#include "backends/opencl/drivers/platforms.h"

#include <dlfcn.h>
#include <string.h>

enum { CL_PLATFORM_NOT_FOUND_KHR = -1001 };
static const uint64_t ICD2_TAG = 0x4F50454E434C3331; /* "OPENCL31" */

/* Every object of a driver begins with its table of functions, and most of the loader's functions
 * only jump through that. Those that take a platform open all the drivers first. */
typedef struct {
    void *get_platform_ids;
    __typeof__(vcl_cl.GetPlatformInfo) get_platform_info;
    __typeof__(vcl_cl.GetDeviceIDs) get_device_ids;
    void *get_device_info;
    __typeof__(vcl_cl.CreateContext) create_context;
} dispatch_table;

static const dispatch_table *table_of(const void *object) {
    return *(const dispatch_table *const *)object;
}

static cl_int get_platform_info(cl_platform_id platform, cl_uint what, size_t room, void *value,
                                size_t *bytes) {
    return table_of(platform)->get_platform_info(platform, what, room, value, bytes);
}

static cl_int get_device_ids(cl_platform_id platform, cl_ulong types, cl_uint room,
                             cl_device_id *devices, cl_uint *count) {
    return table_of(platform)->get_device_ids(platform, types, room, devices, count);
}

static cl_context create_context(const intptr_t *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *error) {
    return table_of(devices[0])->create_context(properties, count, devices, notify, data, error);
}

static void *find_extension(void *driver, const char *name) {
    void *(*find)(const char *) =
        (void *(*)(const char *))dlsym(driver, "clGetExtensionFunctionAddress");
    void *found = find ? find(name) : NULL;
    return found ? found : dlsym(driver, name);
}

/* Under version 2 of cl_khr_icd, a loader jumps through a second table instead, which it gives the
 * platform as it opens the driver. The first serves. */
static void stand_in_for_loader(void *driver, cl_platform_id platform) {
    cl_int (*give)(cl_platform_id, const void *) =
        (__typeof__(give))find_extension(driver, "clIcdSetPlatformDispatchDataKHR");
    const dispatch_table *const *tables = (const dispatch_table *const *)platform;
    if (give && (uintptr_t)tables[0]->get_platform_ids == ICD2_TAG && !tables[1])
        give(platform, tables[0]);
}

vcl_status vcl_cl_platforms_open(const char *library, void **driver) {
    *driver = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!*driver)
        return vcl_fail(VCL_DEVICE_ERROR, "cannot be loaded: %s", dlerror());
    if (vcl_cl.CreateContext == create_context)
        return VCL_OK; /* Other threads may be using an earlier driver. */
    vcl_cl.GetPlatformInfo = get_platform_info;
    vcl_cl.GetDeviceIDs = get_device_ids;
    vcl_cl.CreateContext = create_context;
    return VCL_OK;
}

static bool is_true(cl_device_id device, cl_uint property) {
    cl_uint value = CL_FALSE;
    vcl_cl.GetDeviceInfo(device, property, sizeof value, &value, NULL);
    return value != CL_FALSE;
}

static cl_int list_devices(cl_platform_id platform, vcl_cl_listing *listing) {
    cl_device_id devices[VCL_CL_MAX_LISTED];
    cl_uint count = 0;
    cl_ulong types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;
    cl_int error = vcl_cl.GetDeviceIDs(platform, types, VCL_CL_MAX_LISTED, devices, &count);
    for (cl_uint i = 0; !error && i < count && i < VCL_CL_MAX_LISTED; i++) {
        if (listing->count < VCL_CL_MAX_LISTED && is_true(devices[i], CL_DEVICE_AVAILABLE) &&
            is_true(devices[i], CL_DEVICE_COMPILER_AVAILABLE)) {
            listing->platforms[listing->count] = platform;
            listing->devices[listing->count++] = devices[i];
        }
    }
    return error;
}

vcl_status vcl_cl_platforms_list(void *driver, void (*beware)(void), vcl_cl_listing *listing) {
    listing->count = 0;
    __typeof__(vcl_cl.GetPlatformIDs) list = vcl_cl.GetPlatformIDs;
    if (driver)
        list = (__typeof__(list))find_extension(driver, "clIcdGetPlatformIDsKHR");
    if (!list)
        return vcl_fail(VCL_DEVICE_ERROR, "is not an OpenCL driver");
    cl_platform_id platforms[VCL_CL_MAX_PLATFORMS];
    cl_uint count = 0;
    if (beware)
        beware();
    cl_int error = list(VCL_CL_MAX_PLATFORMS, platforms, &count);
    count = error ? 0 : count;
    for (cl_uint i = 0; i < count && i < VCL_CL_MAX_PLATFORMS; i++) {
        if (driver)
            stand_in_for_loader(driver, platforms[i]);
        if (beware)
            beware();
        cl_int refusal = list_devices(platforms[i], listing);
        error = refusal ? refusal : error;
    }
    if (listing->count || !error || error == CL_DEVICE_NOT_FOUND ||
        error == CL_PLATFORM_NOT_FOUND_KHR)
        return VCL_OK;
    return vcl_fail(VCL_DEVICE_ERROR, "could not list its devices: %s (%d)",
                    vcl_cl_api_error_name(error), error);
}

const char *vcl_cl_platforms_explain_none(const char *library) {
    return strstr(library, "libpocl")
               ? "reports no usable device, as PoCL does when it cannot write its "
                 "cache folder, which POCL_CACHE_DIR sets"
               : "reports no usable device";
}
