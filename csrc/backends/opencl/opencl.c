/* Finds the devices, and keeps drivers from harming the process: its signals, forks and exit. */
#include "backends/opencl/opencl.h"

#include <stdio.h>
#include <string.h>

#include "backends/opencl/generated/worker.h"
#include "backends/opencl/launch.h"
#include "backends/opencl/memory.h"
#include "backends/opencl/parameters.h"
#include "backends/opencl/properties.h"
#include "backends/opencl/signals.h"

enum { MAX_PLATFORMS = 16, MAX_FOUND = VCL_MAX_DEVICES - 1 };

#define IN_A_FORK                                                                                  \
    "in a process that was forked after OpenCL had started; use the 'spawn' or 'forkserver' "      \
    "start method"

static vcl_cl_device devices[MAX_FOUND];
static int device_count;
static char absence[512] = "OpenCL has not been started";
static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_bool is_started, is_forked;

/* GPUs come first. The loader's own order depends on a directory listing and on the environment. */
static bool comes_before(const vcl_device *a, const vcl_device *b) {
    static const int ranks[] = {
        [VCL_DEVICE_GPU] = 0, [VCL_DEVICE_ACCELERATOR] = 1, [VCL_DEVICE_CPU] = 2};
    if (a->kind != b->kind)
        return ranks[a->kind] < ranks[b->kind];
    int by_driver = strcmp(a->driver, b->driver);
    return by_driver ? by_driver < 0 : strcmp(a->name, b->name) < 0;
}

static void add_device(cl_platform_id platform, cl_device_id id) {
    for (int i = 0; i < device_count; i++)
        if (devices[i].id == id) /* The driver is registered twice. */
            return;
    vcl_cl_device found = {.platform = platform, .id = id};
    if (device_count == MAX_FOUND || !vcl_cl_properties_read(&found))
        return;
    int place = device_count++;
    for (; place > 0 && comes_before(&found.base, &devices[place - 1].base); place--)
        devices[place] = devices[place - 1];
    devices[place] = found;
}

static void add_platform(cl_platform_id platform) {
    cl_device_id ids[MAX_FOUND];
    cl_uint count = 0;
    cl_ulong types = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR;
    vcl_cl_signals signals;
    vcl_cl_signals_save(&signals);
    cl_int error = vcl_cl.GetDeviceIDs(platform, types, MAX_FOUND, ids, &count);
    vcl_cl_signals_restore(&signals);
    if (error != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MAX_FOUND; i++)
        add_device(platform, ids[i]);
}

static vcl_status find_devices(void) {
    VCL_TRY(vcl_cl_api_load());
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    /* Some loaders list each driver's devices here. */
    vcl_cl_signals signals;
    vcl_cl_signals_save(&signals);
    cl_int error = vcl_cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    vcl_cl_signals_restore(&signals);
    if (error != CL_SUCCESS || count == 0)
        return vcl_fail(VCL_DEVICE_ERROR,
                        "no OpenCL driver is installed; install your GPU vendor's, or for the CPU "
                        "PoCL (pocl-opencl-icd on Debian and Ubuntu)");
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        add_platform(platforms[i]);
    if (device_count == 0)
        return vcl_fail(VCL_DEVICE_ERROR,
                        "the OpenCL drivers report no usable device; PoCL does so when it cannot "
                        "write its cache folder, which POCL_CACHE_DIR sets");
    return VCL_OK;
}

static void connect_device(vcl_cl_device *device, int number) {
    vcl_device *base = &device->base;
    base->index = number + 1;
    (void)snprintf(base->id, sizeof base->id, "opencl:%u", (unsigned)number % VCL_MAX_DEVICES);
    base->allocate = vcl_cl_memory_allocate;
    base->release = vcl_cl_memory_release;
    base->wrap = vcl_cl_memory_wrap;
    base->unwrap = vcl_cl_memory_unwrap;
    base->upload = vcl_cl_transfer_upload;
    base->download = vcl_cl_transfer_download;
    base->finish = vcl_cl_launch_finish;
    device->worker = vcl_cl_worker_for(base);
    pthread_mutex_init(&device->open_lock, NULL);
    vcl_cl_parameters_load(device);
}

/* A driver's threads do not exist in the child, and any call would wait for them for ever. */
static void disown_in_child(void) {
    is_forked = true;
    is_started = true;
    vcl_cl_context_forbid(IN_A_FORK);
}

static void start(void) {
    pthread_atfork(NULL, NULL, disown_in_child);
    if (find_devices() != VCL_OK)
        (void)snprintf(absence, sizeof absence, "%s", vcl_status_message());
    for (int number = 0; number < device_count; number++)
        connect_device(&devices[number], number);
    is_started = true;
}

void vcl_opencl_start(void) {
    if (!is_started)
        pthread_once(&once, start);
}

bool vcl_opencl_is_started(void) {
    return is_started;
}

int vcl_opencl_device_count(void) {
    return is_started && !is_forked ? device_count : 0;
}

vcl_device *vcl_opencl_device(int number) {
    return &devices[number].base;
}

const char *vcl_opencl_absence(void) {
    return is_forked ? "OpenCL cannot be used " IN_A_FORK : absence;
}

vcl_worker *vcl_opencl_worker(vcl_device *device) {
    return &vcl_cl_device_of(device)->worker;
}

void vcl_opencl_stop(void) {
    if (!vcl_cl_context_is_usable())
        return;
    vcl_cl_context_forbid("while the process exits");
    for (int number = 0; number < vcl_opencl_device_count(); number++)
        if (devices[number].is_open)
            vcl_cl.Finish(devices[number].queue);
}
