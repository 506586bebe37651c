#include "choose/machine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/store.h"
#include "base/threads.h"
#include "device/hooks.h"
#include "device/registry.h"

#define SHELF "prices"
/* Of `vcl_prices` and `finding`, named for the release that introduced it. */
#define FORMAT "0.1.0"
_Static_assert(VCL_PRICE_COUNT == 16, "other prices need another FORMAT");

enum { HOST = 1, STAND_IN = 1 };
/* A GPU may be missing for a while, as between an update of its driver and the next boot. */
enum { ABSENCE_SECONDS = 24 * 60 * 60 };

/* What starting the backends found. */
typedef struct {
    int64_t has_gpu, when;
    vcl_prices prices; /* Those of the first. */
} finding;

static struct {
    bool is_surveyed, is_started, is_closed;
    int device_count;
    uint32_t candidates, cpu_devices, distrusted, pretended;
    int host_threads, processors;
    bool had_gpu; /* An earlier process found one with these drivers. */
} machine;

#define FOR_EACH_BACKEND(backend)                                                                  \
    for (int number = 0; ((backend) = vcl_registry_backend(number)); number++)

static void write_finding_key(vcl_text *key) {
    const vcl_backend *backend;
    vcl_text_append(key, "machine %s\nversion %s\n", vcl_registry_host()->name, FORMAT);
    FOR_EACH_BACKEND (backend)
        backend->describe_drivers(key);
}

static void write_device_key(const vcl_device *device, vcl_text *key) {
    vcl_text_append(key, "machine %s\nversion %s\ndevice %s\ndriver %s\nthreads %d\nshares %d\n",
                    vcl_registry_host()->name, FORMAT, device->name, device->driver,
                    device->index == 0 ? machine.host_threads : 0, device->shares_host_memory);
}

/* Both of these free the key. */
static bool read_record(vcl_text *key, void *record, size_t size) {
    size_t bytes = 0;
    void *stored = key->failed ? NULL : vcl_store_read(SHELF, key->data, &bytes);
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
        status = vcl_store_write(SHELF, key->data, record, size);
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
    load_prices(vcl_registry_host());
    finding last = {.prices = vcl_prices_guess(NULL)};
    vcl_text key = {0};
    write_finding_key(&key);
    bool is_known = read_record(&key, &last, sizeof last) && still_holds(&last);
    machine.had_gpu = is_known && last.has_gpu;
    *vcl_prices_of(STAND_IN) = are_plausible(&last.prices) ? last.prices : vcl_prices_guess(NULL);
    bool expects_gpu = machine.had_gpu;
    const vcl_backend *backend;
    FOR_EACH_BACKEND (backend)
        expects_gpu |= !is_known && backend->seems_to_have_gpu();
    machine.candidates = HOST | (expects_gpu ? 1U << STAND_IN : 0);
}

static void meet_devices(void) {
    int known = machine.device_count;
    machine.is_started = true;
    machine.device_count = vcl_registry_device_count() - 1;
    machine.candidates = HOST;
    machine.cpu_devices = 0;
    for (int index = 1; index <= machine.device_count; index++) {
        const vcl_device *device = vcl_registry_device(index);
        if (index > known && !(machine.pretended >> index & 1U))
            load_prices(device);
        if (device->kind != VCL_DEVICE_CPU)
            machine.candidates |= 1U << index;
        else if (device->shares_host_memory)
            machine.cpu_devices |= 1U << index;
    }
}

uint32_t vcl_machine_candidates(void) {
    if (!machine.is_surveyed)
        survey();
    /* The count falls in a forked child. */
    if (machine.device_count != vcl_registry_device_count() - 1 ||
        (!machine.is_started && !vcl_registry_unstarted()))
        meet_devices();
    if (machine.is_closed)
        return HOST;
    uint64_t present = (UINT64_C(2) << (machine.is_started ? machine.device_count : STAND_IN)) - 1;
    uint32_t chosen = machine.pretended ? machine.pretended : machine.candidates;
    return chosen & (uint32_t)present & ~machine.distrusted;
}

uint32_t vcl_machine_cpu_devices(void) {
    return machine.is_closed ? 0 : machine.cpu_devices & ~machine.distrusted;
}

bool vcl_machine_has_had_gpu(void) {
    return machine.had_gpu;
}

int vcl_machine_processors(void) {
    return machine.processors;
}

vcl_device *vcl_machine_device(int index) {
    return index <= machine.device_count ? vcl_registry_device(index) : NULL;
}

uint32_t vcl_machine_place(int index) {
    const vcl_device *device = vcl_machine_device(index);
    return device ? vcl_storage_place(device) : 1U << index;
}

bool vcl_machine_is_faithful(const vcl_device *device, const vcl_job *job) {
    for (const vcl_job_task *each = job->tasks; each && device->flushes_subnormals;
         each = each->next)
        for (int i = 0; i < each->task.step_count; i++)
            if (vcl_dtype_real(each->task.steps[i].dtype) == VCL_FLOAT32)
                return false;
    return true;
}

void vcl_machine_distrust(int index) {
    machine.distrusted |= 1U << index;
}

enum { SILENT, BEING_NOTED, NOTED, WARNED };

static struct {
    atomic_int state;
    char message[1024];
} failures[VCL_MAX_DEVICES];
static atomic_bool has_failures;

void vcl_machine_note_failure(const vcl_device *device) {
    int state = SILENT;
    if (!atomic_compare_exchange_strong(&failures[device->index].state, &state, BEING_NOTED))
        return;
    (void)snprintf(failures[device->index].message, sizeof failures->message,
                   "%s failed, so the host does its work: %s", device->id, vcl_status_message());
    failures[device->index].state = NOTED;
    has_failures = true;
}

vcl_status vcl_machine_warn_of_failures(void) {
    for (int index = 1; has_failures && index < vcl_registry_device_count(); index++) {
        if (failures[index].state == NOTED) {
            failures[index].state = WARNED;
            VCL_TRY(vcl_hooks.warn(failures[index].message));
        }
    }
    return VCL_OK;
}

/* A driver that was set aside may have a GPU, and pass next time. */
static vcl_status store_finding(void) {
    const vcl_backend *backend;
    FOR_EACH_BACKEND (backend)
        if (machine.candidates == HOST && backend->has_set_aside())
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
    if (machine.is_closed || (!machine.is_surveyed && vcl_registry_unstarted()))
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
