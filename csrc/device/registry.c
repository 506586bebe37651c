#include "device/registry.h"

enum { MOST_BACKENDS = 4 };

static const vcl_backend *backends[MOST_BACKENDS + 1];
static vcl_device *devices[VCL_MAX_DEVICES];
static atomic_int device_count;
static vcl_worker *_Atomic workers[VCL_MAX_DEVICES];
static vcl_library *_Atomic libraries[VCL_MAX_DEVICES];

void vcl_registry_add_backend(const vcl_backend *backend) {
    int number = 0;
    while (number < MOST_BACKENDS - 1 && backends[number])
        number++;
    backends[number] = backend;
}

void vcl_registry_add_device(vcl_device *device) {
    devices[device->index] = device;
    device_count = device->index + 1;
}

void vcl_registry_add_worker(vcl_worker *worker) {
    vcl_worker *_Atomic *link = &workers[worker->device->index], *found = NULL;
    for (; !atomic_compare_exchange_strong(link, &found, worker); found = NULL)
        link = &found->next;
}

/* With its device, so no other thread is adding. */
void vcl_registry_add_library(vcl_library *library) {
    library->next = libraries[library->device->index];
    libraries[library->device->index] = library;
}

void vcl_registry_keep_only_host(void) {
    device_count = 1;
}

const vcl_backend *vcl_registry_unstarted(void) {
    const vcl_backend *const *each = backends;
    while (*each && (*each)->is_started())
        each++;
    return *each;
}

const vcl_backend *vcl_registry_backend(int number) {
    return backends[number];
}

vcl_device *vcl_registry_device(int index) {
    return index < device_count ? devices[index] : NULL;
}

int vcl_registry_device_count(void) {
    return device_count;
}

vcl_worker *vcl_registry_workers(const vcl_device *device) {
    return workers[device->index];
}

vcl_library *vcl_registry_libraries(const vcl_device *device) {
    return libraries[device->index];
}
