#include "engine/placement/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/store.h"
#include "base/numeric.h"
#include "base/threads.h"

#define SHELF "prices"
/* Of `vcl_prices` and `finding`, named for the release that introduced it. */
#define FORMAT "0.1.0"
_Static_assert(VCL_PRICE_COUNT == 16, "other prices need another FORMAT");

enum { HOST = 1, STAND_IN = 1 };
/* A GPU may be missing for a while, as between an update of its driver and the next boot. */
enum { ABSENCE_SECONDS = 24 * 60 * 60 };

/* What starting OpenCL found. */
typedef struct {
    int64_t has_gpu, when;
    vcl_prices prices; /* Those of the first. */
} finding;

static struct {
    bool is_surveyed, is_started, is_closed;
    int device_count;
    uint32_t candidates, distrusted, pretended;
    int host_threads, processors;
    bool had_gpu; /* An earlier process found one with these drivers. */
} machine;

/* OpenCL takes long to say that there is no GPU, and the kernel's device files say it at once. */
static bool has_gpu_files(void) {
    static const char *const paths[] = {"/dev/nvidiactl", "/dev/nvidia0", "/dev/dri",
                                        "/dev/kfd",       "/dev/dxg",     "/dev/accel",
                                        "/dev/mali0",     "/dev/nvmap",   "/dev/kgsl-3d0"};
    for (int i = 0; i < VCL_COUNT_OF(paths); i++)
        if (access(paths[i], F_OK) == 0)
            return true;
    return false;
}

/* Changes with whatever decides which devices the loader lists. */
static void write_finding_key(vcl_text *key) {
    static const char *const variables[] = {"OCL_ICD_VENDORS",      "OCL_ICD_FILENAMES",
                                            "OPENCL_VENDOR_PATH",   "CONDA_PREFIX",
                                            "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};
    struct stat vendors = {0};
    (void)stat("/etc/OpenCL/vendors", &vendors);
    vcl_text_append(key, "machine %s\nversion %s\nfiles %d\nvendors %lld\n",
                    vcl_host_device()->name, FORMAT, has_gpu_files(), (long long)vendors.st_mtime);
    for (int i = 0; i < VCL_COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        vcl_text_append(key, "%s %s\n", variables[i], value ? value : "unset");
    }
}

static void write_device_key(const vcl_device *device, vcl_text *key) {
    vcl_text_append(key, "machine %s\nversion %s\ndevice %s\ndriver %s\nthreads %d\nshares %d\n",
                    vcl_host_device()->name, FORMAT, device->name, device->driver,
                    device->index == 0 ? machine.host_threads : 0, device->shares_host_memory);
}

/* Both of these free the key. */
static bool read_record(vcl_text *key, void *record, size_t size) {
    size_t bytes = 0;
    void *stored = key->failed ? NULL : vcl_cl_store_read(SHELF, key->data, &bytes);
    bool is_found = stored && bytes == size;
    if (is_found)
        memcpy(record, stored, size);
    free(stored);
    vcl_text_free(key);
    return is_found;
}

static vcl_status write_record(vcl_text *key, const void *record, size_t size) {
    vcl_status status = vcl_text_status(key);
    if (status == VCL_OK)
        status = vcl_cl_store_write(SHELF, key->data, record, size);
    vcl_text_free(key);
    return status;
}

/* A checksum shows that a file is whole, not that whoever wrote it was sane. */
static bool are_plausible(const vcl_prices *prices) {
    for (int price = 0; price < VCL_PRICE_COUNT; price++)
        if (!(prices->seconds[price] >= 0 && prices->seconds[price] < 1e6))
            return false;
    return true;
}

static void load_prices(const vcl_device *device) {
    vcl_prices *prices = vcl_prices_of(device->index);
    vcl_text key = {0};
    write_device_key(device, &key);
    if (!read_record(&key, prices, sizeof *prices) || !are_plausible(prices))
        *prices = vcl_prices_guess(device);
}

static bool still_holds(const finding *found) {
    int64_t now = time(NULL);
    return found->has_gpu || (found->when <= now && found->when > now - ABSENCE_SECONDS);
}

static void survey(void) {
    machine.is_surveyed = true;
    machine.host_threads = vcl_threads_limit();
    cpu_set_t allowed;
    machine.processors =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    load_prices(vcl_host_device());
    finding last = {.prices = vcl_prices_guess(NULL)};
    vcl_text key = {0};
    write_finding_key(&key);
    bool is_known = read_record(&key, &last, sizeof last) && still_holds(&last);
    machine.had_gpu = is_known && last.has_gpu;
    *vcl_prices_of(STAND_IN) = are_plausible(&last.prices) ? last.prices : vcl_prices_guess(NULL);
    machine.candidates =
        HOST | ((is_known ? machine.had_gpu : has_gpu_files()) ? 1U << STAND_IN : 0);
}

static void meet_devices(void) {
    int known = machine.device_count;
    machine.is_started = true;
    machine.device_count = vcl_opencl_device_count();
    machine.candidates = HOST;
    for (int number = 0; number < machine.device_count; number++) {
        const vcl_device *device = vcl_opencl_device(number);
        if (number >= known && !(machine.pretended >> device->index & 1U))
            load_prices(device);
        if (device->kind != VCL_DEVICE_CPU)
            machine.candidates |= 1U << device->index;
    }
}

uint32_t vcl_machine_candidates(void) {
    if (!machine.is_surveyed)
        survey();
    /* The count falls to zero in a forked child. */
    if (vcl_opencl_is_started() &&
        (!machine.is_started || machine.device_count != vcl_opencl_device_count()))
        meet_devices();
    if (machine.is_closed)
        return HOST;
    uint64_t present = (UINT64_C(2) << (machine.is_started ? machine.device_count : STAND_IN)) - 1;
    uint32_t chosen = machine.pretended ? machine.pretended : machine.candidates;
    return chosen & (uint32_t)present & ~machine.distrusted;
}

vcl_device *vcl_machine_sibling(void) {
    for (int index = 1; index <= machine.device_count && !machine.is_closed; index++)
        if (!vcl_machine_is_remote(index) && !(machine.distrusted >> index & 1U))
            return vcl_machine_device(index);
    return NULL;
}

bool vcl_machine_may_start(void) {
    return !machine.is_closed && !vcl_opencl_is_complete();
}

int vcl_machine_processors(void) {
    return machine.processors;
}

vcl_device *vcl_machine_device(int index) {
    if (index == 0)
        return vcl_host_device();
    return index <= machine.device_count ? vcl_opencl_device(index - 1) : NULL;
}

uint32_t vcl_machine_place(int index) {
    const vcl_device *device = vcl_machine_device(index);
    return device ? vcl_storage_place(device) : 1U << index;
}

bool vcl_machine_is_faithful(const vcl_device *device, const vcl_job *jobs) {
    for (const vcl_job *job = jobs; job && device->flushes_subnormals; job = job->next)
        for (int i = 0; i < job->task.step_count; i++)
            if (vcl_dtype_real(job->task.steps[i].dtype) == VCL_FLOAT32)
                return false;
    return true;
}

void vcl_machine_distrust(int index) {
    machine.distrusted |= 1U << index;
}

/* It may have a GPU, and pass next time. */
static bool is_a_driver_set_aside(void) {
    const vcl_cl_driver *drivers;
    for (int i = vcl_opencl_drivers(&drivers); i-- > 0;)
        if (!vcl_cl_verdict_admits(drivers[i].finding.verdict) &&
            drivers[i].finding.verdict != VCL_CL_EMPTY)
            return true;
    return false;
}

static vcl_status store_finding(void) {
    if (machine.candidates == HOST && is_a_driver_set_aside())
        return VCL_OK;
    finding found = {machine.candidates != HOST, time(NULL), *vcl_prices_of(STAND_IN)};
    vcl_text key = {0};
    write_finding_key(&key);
    return write_record(&key, &found, sizeof found);
}

vcl_status vcl_machine_store(int index) {
    vcl_text key = {0};
    write_device_key(vcl_machine_device(index), &key);
    VCL_TRY(write_record(&key, vcl_prices_of(index), sizeof(vcl_prices)));
    return index == STAND_IN ? store_finding() : VCL_OK;
}

/* A cache that cannot be written only makes the next process learn again. */
void vcl_machine_close(void) {
    if (machine.is_closed || (!machine.is_surveyed && !vcl_opencl_is_started()))
        return;
    vcl_machine_candidates();
    machine.is_closed = true;
    if (machine.pretended)
        return;
    for (int index = 0; index <= machine.device_count; index++)
        if (vcl_prices_have_news(index))
            (void)vcl_machine_store(index);
    /* Finding no device at all may be a passing fault of the driver, or the mark of a fork. */
    if (machine.device_count > 0 && (!machine.had_gpu || machine.candidates == HOST))
        (void)store_finding();
}

void vcl_machine_pretend(uint32_t candidates) {
    vcl_machine_candidates();
    machine.pretended = candidates | HOST;
    machine.distrusted = 0;
}
