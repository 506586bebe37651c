/* The devices and workers that backends have registered. The engine knows of no others.
 *
 * Nothing is ever removed, and any thread may call these. */
#pragma once

#include <stdatomic.h>

#include "device/device.h"

/* A backend whose devices are found only when somebody wants them, because that is slow. */
typedef struct {
    /* Call with the graph's lock, before `start`. */
    void (*prepare)(void);
    /* Registers at least its GPUs. False if it was told to stop. Sets the seconds spent on what
     * later processes will be spared. */
    bool (*start)(bool (*should_stop)(void), double *once_seconds);
    bool (*is_started)(void);
    /* Before the start: whether it is likely to find a GPU; and text that changes with whatever
     * decides that. */
    bool (*seems_to_have_gpu)(void);
    void (*describe_drivers)(vcl_text *text);
    /* After it: whether it passed over a driver that may do better next time. */
    bool (*has_set_aside)(void);
} vcl_backend;

/* A way to more workers of one kind on one device, for floating-point tasks. */
typedef struct vcl_library {
    const char *name; /* Its worker's, if it has just one. */
    vcl_device *device;
    const vcl_kind *kind;
    double load_seconds; /* 0 if it is in the process already. */
    double speed_up;     /* Expected, over the others. 0 if it is loaded only by name. */
    /* Registers the workers that are fit. Needs no lock. */
    vcl_status (*load)(struct vcl_library *library);
    atomic_bool is_absent; /* Set by those that know that they will never load. */

    /* The rest is the engine's. */
    struct vcl_library *_Atomic next;
    atomic_bool is_asked;
    double credit;
} vcl_library;

void vcl_registry_add_backend(const vcl_backend *backend);
/* Its index is the count so far. The host comes first. */
void vcl_registry_add_device(vcl_device *device);
/* A device's first worker of a kind is pyvcl's own, and takes whatever any other does. */
void vcl_registry_add_worker(vcl_worker *worker);
void vcl_registry_add_library(vcl_library *library);
/* For a forked child, which cannot reach the others. */
void vcl_registry_keep_only_host(void);

/* The first backend that has not started; NULL if there is none. */
const vcl_backend *vcl_registry_unstarted(void);
/* NULL past the last. */
const vcl_backend *vcl_registry_backend(int number);
vcl_device *vcl_registry_device(int index);
int vcl_registry_device_count(void);
/* The first of a list that goes on through `next`. */
vcl_worker *vcl_registry_workers(const vcl_device *device);
vcl_library *vcl_registry_libraries(const vcl_device *device);

static inline vcl_device *vcl_registry_host(void) {
    return vcl_registry_device(0);
}
