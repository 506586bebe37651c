/* Finds the devices, and keeps drivers from harming the process: its signals, forks and exit. */
#include "backends/opencl/opencl.h"

#include <stdio.h>
#include <string.h>

#include "backends/opencl/device.h"
#include "backends/opencl/drivers/platforms.h"
#include "backends/opencl/drivers/registry.h"
#include "backends/opencl/drivers/signals.h"
#include "backends/opencl/parameters.h"
#include "backends/opencl/properties.h"
#include "base/clock.h"
#include "base/cpu.h"
#include "device/registry.h"

enum {
    MAX_FOUND = VCL_MAX_DEVICES - 1,
    TEXT_BYTES = 4096,
    /* A driver's libraries; and for each processor that it uses, a thread's stack and heap. */
    LIBRARIES_MIB = 384,
    PROCESSOR_MIB = 96,
};

#define IN_A_FORK                                                                                  \
    "in a process that was forked after OpenCL had started; use the 'spawn' or 'forkserver' "      \
    "start method"

static vcl_cl_device devices[MAX_FOUND];
static vcl_cl_driver drivers[VCL_CL_MAX_DRIVERS];
static int device_count, driver_count;
static uint32_t loaded_drivers;
static char absence[TEXT_BYTES], unused[TEXT_BYTES];
static double probation_seconds;
/* Guards the above until the start is complete. They never change after that. */
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int listed_count; /* The devices that others may see, and that no longer move. */
static atomic_bool is_started, is_complete, has_loaded_driver, is_forked;

/* GPUs come first. The loader's own order depends on a directory listing and on the environment. */
static bool comes_before(const vcl_device *a, const vcl_device *b) {
    static const int ranks[] = {
        [VCL_DEVICE_GPU] = 0, [VCL_DEVICE_ACCELERATOR] = 1, [VCL_DEVICE_CPU] = 2};
    if (a->kind != b->kind)
        return ranks[a->kind] < ranks[b->kind];
    int by_driver = strcmp(a->driver, b->driver);
    return by_driver ? by_driver < 0 : strcmp(a->name, b->name) < 0;
}

static void add_device(vcl_cl_device found) {
    for (int i = 0; i < device_count; i++)
        if (devices[i].id == found.id) /* The driver is registered twice. */
            return;
    if (device_count == MAX_FOUND || !vcl_cl_properties_read(&found))
        return;
    int place = device_count++;
    for (; place > listed_count && comes_before(&found.base, &devices[place - 1].base); place--)
        devices[place] = devices[place - 1];
    devices[place] = found;
}

static vcl_status check_room_to_start(int64_t processors) {
    return vcl_cl_check_room(LIBRARIES_MIB + processors * PROCESSOR_MIB, "start");
}

static vcl_status list_devices(const vcl_cl_driver *driver, vcl_cl_listing *listing) {
    if (check_room_to_start(driver->finding.has_gpu ? 1 : vcl_cpu_count()) != VCL_OK)
        return vcl_fail(VCL_MEMORY_ERROR, "was not loaded: %s", vcl_status_message());
    void *library = NULL;
    if (!driver->is_whole)
        VCL_TRY(vcl_cl_platforms_open(driver->library, &library));
    return vcl_cl_platforms_list(library, vcl_cl_signals_refuse, listing);
}

/* What passed in another process, or on another day, may still have nothing to offer here. */
static void load_driver(vcl_cl_driver *driver) {
    vcl_cl_listing listing = {0};
    vcl_cl_signals signals;
    has_loaded_driver = true;
    vcl_cl_signals_save(&signals);
    vcl_status status = list_devices(driver, &listing);
    vcl_cl_signals_restore(&signals);
    for (int i = 0; i < listing.count; i++)
        add_device((vcl_cl_device){
            .driver = driver, .platform = listing.platforms[i], .id = listing.devices[i]});
    if (listing.count > 0)
        return;
    driver->finding.verdict = status == VCL_OK ? VCL_CL_EMPTY : VCL_CL_FAILED;
    (void)snprintf(driver->finding.reason, sizeof driver->finding.reason, "%s",
                   status == VCL_OK ? vcl_cl_platforms_explain_none(driver->library)
                                    : vcl_status_message());
}

/* A driver's threads do not exist in the child, and any call would wait for them for ever. A child
 * forked before any was loaded, even during probation, can start for itself. */
static void disown_in_child(void) {
    start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!has_loaded_driver)
        return;
    is_forked = is_started = is_complete = true;
    vcl_registry_keep_only_host();
    vcl_cl_context_forbid(IN_A_FORK);
}

static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, disown_in_child);
}

static void list_unused_drivers(void) {
    *unused = '\0';
    for (const vcl_cl_driver *driver = drivers; driver < drivers + driver_count; driver++) {
        size_t length = strlen(unused);
        if (!vcl_cl_verdict_admits(driver->finding.verdict))
            (void)snprintf(unused + length, sizeof unused - length, "; %.300s, from %.300s, %.600s",
                           driver->library, driver->source, driver->finding.reason);
    }
}

static void explain_absence(void) {
    if (driver_count == 0)
        vcl_status_describe("no OpenCL driver is installed; install your GPU vendor's, or for the "
                            "CPU PoCL (pocl-opencl-icd on Debian and Ubuntu)");
    else
        vcl_status_describe("no OpenCL driver is usable%s", unused);
}

/* False if it was told to stop, in which case it has loaded nothing. */
static bool load_drivers(vcl_cl_probation how) {
    double start = vcl_clock_seconds();
    if (!is_started)
        driver_count = vcl_cl_registry_read(drivers);
    how.loaded = loaded_drivers;
    if (!vcl_cl_probation_judge(drivers, driver_count, how) || how.should_stop())
        return false;
    probation_seconds = vcl_clock_seconds() - start;
    for (int i = 0; i < driver_count; i++) {
        if (vcl_cl_verdict_admits(drivers[i].finding.verdict) && !(loaded_drivers >> i & 1U)) {
            loaded_drivers |= 1U << i;
            load_driver(&drivers[i]);
        }
    }
    for (int number = listed_count; number < device_count; number++) {
        vcl_cl_device_connect(&devices[number], number);
        vcl_cl_parameters_load(&devices[number]);
        vcl_opencl_register_device(&devices[number].base);
    }
    listed_count = device_count;
    list_unused_drivers();
    explain_absence();
    return true;
}

static bool is_every_driver_judged(void) {
    for (int i = 0; i < driver_count; i++)
        if (drivers[i].finding.verdict == VCL_CL_UNJUDGED)
            return false;
    return true;
}

/* With room for no driver at all, a trial could only hide the reason behind a crash. */
static void start(vcl_cl_probation how) {
    if (vcl_cl_api_load(VCL_CL_LOADER) == VCL_OK && check_room_to_start(1) == VCL_OK &&
        !load_drivers(how))
        return;
    (void)snprintf(absence, sizeof absence, "%s", vcl_status_message());
    is_started = true;
    is_complete = !how.spares_cpus || is_every_driver_judged();
}

bool vcl_opencl_start(vcl_cl_probation how) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    while (pthread_mutex_trylock(&start_lock) != 0) {
        if (how.should_stop())
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    if (!is_complete)
        start(how);
    pthread_mutex_unlock(&start_lock);
    return how.spares_cpus ? is_started : is_complete;
}

bool vcl_opencl_is_started(void) {
    return is_started;
}

bool vcl_opencl_is_complete(void) {
    return is_complete;
}

int vcl_opencl_device_count(void) {
    return is_started && !is_forked ? listed_count : 0;
}

vcl_device *vcl_opencl_device(int number) {
    return &devices[number].base;
}

const char *vcl_opencl_absence(void) {
    if (!is_started)
        return "OpenCL has not been started";
    return is_forked ? "OpenCL cannot be used " IN_A_FORK : absence;
}

const char *vcl_opencl_unused_drivers(void) {
    return is_started ? unused : "";
}

int vcl_opencl_drivers(const vcl_cl_driver **list) {
    *list = drivers;
    return is_started ? driver_count : 0;
}

double vcl_opencl_probation_seconds(void) {
    return is_started ? probation_seconds : 0;
}

vcl_worker *vcl_opencl_worker(vcl_device *device) {
    return &vcl_cl_device_of(device)->worker;
}

void vcl_opencl_stop(bool drains) {
    if (!vcl_cl_context_is_usable())
        return;
    vcl_cl_context_forbid("while the process exits");
    for (int number = 0; drains && number < vcl_opencl_device_count(); number++)
        if (devices[number].is_open)
            vcl_cl.Finish(devices[number].queue);
}
