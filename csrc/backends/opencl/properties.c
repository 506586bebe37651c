#include "backends/opencl/properties.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/opencl/memory.h"
#include "base/numeric.h"

enum {
    CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD = 0x4040,
    CL_DEVICE_SIMD_WIDTH_AMD = 0x4041,
    AMD_LANES = 64, /* Of a compute unit. */
};

/* Any integer property, whatever its width; zero if the driver does not know it. */
static int64_t number(const vcl_cl_device *device, cl_uint property) {
    union {
        uint32_t narrow;
        uint64_t wide;
    } value = {.wide = 0};
    size_t bytes = 0;
    if (vcl_cl.GetDeviceInfo(device->id, property, sizeof value, &value, &bytes) != CL_SUCCESS)
        return 0;
    return bytes == sizeof value.narrow ? value.narrow : (int64_t)(value.wide & INT64_MAX);
}

/* Devices are listed once, and for good. Their texts are not on the heap, so that a moment's want
 * of memory cannot lose one. NULL if there is no more room. */
static char *reserve_text(size_t bytes) {
    static char texts[VCL_MAX_DEVICES << 13];
    static atomic_size_t used;
    size_t start = bytes < sizeof texts ? atomic_fetch_add(&used, bytes + 1) : sizeof texts;
    return start < sizeof texts && bytes < sizeof texts - start ? texts + start : NULL;
}

/* Without the spaces that some drivers pad it with; or NULL. */
static char *string(const vcl_cl_device *device, cl_uint property) {
    size_t bytes = 0;
    if (vcl_cl.GetDeviceInfo(device->id, property, 0, NULL, &bytes) != CL_SUCCESS)
        return NULL;
    char *text = reserve_text(bytes);
    if (!text)
        return NULL;
    vcl_cl.GetDeviceInfo(device->id, property, bytes, text, NULL);
    size_t start = strspn(text, " "), end = strlen(text);
    while (end > start && text[end - 1] == ' ')
        end--;
    memmove(text, text + start, end - start);
    text[end - start] = '\0';
    return text;
}

static bool read_names(vcl_cl_device *device) {
    enum { DRIVER_BYTES = 800 };
    char platform[256] = "", version[256] = "";
    vcl_cl.GetPlatformInfo(device->platform, CL_PLATFORM_NAME, sizeof platform - 1, platform, NULL);
    vcl_cl.GetPlatformInfo(device->platform, CL_PLATFORM_VERSION, sizeof version - 1, version,
                           NULL);
    char *name = string(device, CL_DEVICE_NAME);
    char *extensions = string(device, CL_DEVICE_EXTENSIONS);
    char *release = string(device, CL_DRIVER_VERSION);
    char *driver = reserve_text(DRIVER_BYTES);
    if (!name || !extensions || !driver)
        return false;
    (void)snprintf(driver, DRIVER_BYTES, "%s %.255s (%s)", platform, release ? release : "",
                   version);
    device->base.name = name;
    device->base.extensions = extensions;
    device->base.driver = driver;
    return true;
}

/* On RDNA, ROCm counts each pair of compute units as one, with twice the lanes. */
static int count_compute_units(const vcl_cl_device *device) {
    int64_t lanes = 0;
    if (vcl_cl_device_has_extension(device, "cl_amd_device_attribute_query"))
        lanes = number(device, CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD) *
                number(device, CL_DEVICE_SIMD_WIDTH_AMD);
    int64_t units = vcl_max(number(device, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    return (int)(lanes == INT64_C(2) * AMD_LANES ? 2 * units : units);
}

static int read_capability(const vcl_cl_device *device) {
    if (!vcl_cl_device_has_extension(device, "cl_nv_device_attribute_query"))
        return 0;
    return (int)(10 * number(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                 number(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
}

static vcl_cl_limits read_limits(const vcl_cl_device *device) {
    return (vcl_cl_limits){
        .compute_units = count_compute_units(device),
        .capability = read_capability(device),
        .group_size = (int)vcl_max(number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1),
        .vector_bytes = 4 * (int)vcl_max(number(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 1),
        .alignment = (int)(number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
        .local_bytes = number(device, CL_DEVICE_LOCAL_MEM_SIZE),
        .argument_bytes = number(device, CL_DEVICE_MAX_PARAMETER_SIZE),
        .rounds_division =
            number(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
        .cuts_loops = strstr(device->base.name, "llvmpipe") != NULL,
    };
}

/* The cores and memory are the host engine's own. Kernels wait for a thread to wake, and the
 * driver's vector maths is about half as fast as glibc's. */
static vcl_device_speeds guess_cpu_speeds(const vcl_cl_limits *limits, double hertz) {
    double additions = 0.5 * limits->compute_units * hertz * limits->vector_bytes / 4;
    double bandwidth = fmin(8e9 * limits->compute_units, 80e9);
    return (vcl_device_speeds){
        .launch_seconds = 60e-6,
        .compile_seconds = 0.7,
        .bytes_per_second = bandwidth,
        .transfer_bytes_per_second = bandwidth / 2,
        .additions32 = additions / 2,
        .additions64 = additions / 4,
    };
}

/* Whether it is one of the few chips with fast float64 and stacked memory. The amount of memory
 * does not tell: an A6000 or an L40S has 48 GB, and the chip of a card for games. */
static bool is_for_science(const vcl_cl_device *device) {
    static const char *const names[] = {"gfx906", "gfx908", "gfx90a",
                                        "gfx94",  "gfx95",  "Data Center GPU Max"};
    for (int i = 0; i < VCL_COUNT_OF(names); i++)
        if (strstr(device->base.name, names[i]))
            return true;
    int capability = device->limits.capability;
    return capability >= 60 && capability <= 100 && capability % 10 == 0;
}

/* OpenCL reports neither lanes nor bandwidth. Cards are built with a byte a second for every 12 to
 * 25 additions. */
static vcl_device_speeds guess_gpu_speeds(const vcl_cl_device *device, double hertz) {
    int lanes = device->vendor == VCL_CL_VENDOR_NVIDIA ? 128
                : device->vendor == VCL_CL_VENDOR_AMD  ? AMD_LANES
                                                       : 8;
    double additions = hertz * lanes * device->limits.compute_units;
    bool is_integrated = number(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
    bool is_fast = is_for_science(device);
    return (vcl_device_speeds){
        .launch_seconds = 14e-6,
        .compile_seconds = 0.15,
        .bytes_per_second = is_integrated && !is_fast ? 30e9 : additions / (is_fast ? 12 : 25),
        .transfer_bytes_per_second = is_fast ? 18e9 : 9e9,
        .additions32 = additions,
        .additions64 = additions / (is_fast ? 2 : 32),
    };
}

bool vcl_cl_properties_read(vcl_cl_device *device) {
    if (!read_names(device))
        return false;
    vcl_device *base = &device->base;
    int64_t type = number(device, CL_DEVICE_TYPE);
    base->kind = type & CL_DEVICE_TYPE_GPU   ? VCL_DEVICE_GPU
                 : type & CL_DEVICE_TYPE_CPU ? VCL_DEVICE_CPU
                                             : VCL_DEVICE_ACCELERATOR;
    base->memory_bytes = number(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    base->largest_buffer_bytes =
        number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) / VCL_CL_BUFFER_GRAIN * VCL_CL_BUFFER_GRAIN;
    base->has_float64 = number(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    base->flushes_subnormals = !(number(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM);
    base->shares_host_memory =
        base->kind == VCL_DEVICE_CPU && number(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
    device->vendor = (cl_uint)number(device, CL_DEVICE_VENDOR_ID);
    device->limits = read_limits(device);
    int64_t megahertz = number(device, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    double hertz = 1e6 * (double)(megahertz > 0 ? megahertz : 1500);
    base->speeds = base->kind == VCL_DEVICE_CPU ? guess_cpu_speeds(&device->limits, hertz)
                                                : guess_gpu_speeds(device, hertz);
    return true;
}
