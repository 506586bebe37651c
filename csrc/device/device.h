/* The two interfaces that a backend implements: a device holds bytes, and a worker computes.
 *
 * Devices and workers live until the process ends. Their functions are called without the graph's
 * lock, possibly from several threads at once. Work given to one device takes effect in the order
 * it was given. */
#pragma once

#include "base/text.h"
#include "ir/task.h"

/* The host is one of them. */
enum { VCL_MAX_DEVICES = 32 };

typedef enum { VCL_DEVICE_CPU, VCL_DEVICE_GPU, VCL_DEVICE_ACCELERATOR } vcl_device_kind;

/* A device's own handle on a block of bytes. On the host it is their address. */
typedef void *vcl_memory;

/* First guesses from the device's properties, for the cost model. */
typedef struct {
    double launch_seconds, compile_seconds;
    double bytes_per_second;          /* In the device's memory. */
    double transfer_bytes_per_second; /* To or from the host. */
    double additions32, additions64;  /* Per second, in float32 and float64. */
} vcl_device_speeds;

typedef struct vcl_device vcl_device;
typedef struct vcl_worker vcl_worker;

struct vcl_device {
    int index;   /* 0 for the host; N + 1 for "opencl:N". */
    char id[16]; /* "host" or "opencl:N" */
    vcl_device_kind kind;
    const char *name;
    const char *driver;     /* Names the driver and its version, for keys of stored results. */
    const char *extensions; /* Separated by spaces. */
    int64_t memory_bytes, largest_buffer_bytes;
    bool has_float64;
    bool flushes_subnormals; /* Of float32. */
    /* The device computes in host memory. Arrays then stay on the host, and are wrapped for the
     * length of each task. Otherwise they are allocated, uploaded and downloaded. */
    bool shares_host_memory;
    vcl_device_speeds speeds;
    /* Counts the limits that a failure has taught it. The failed work is then worth another try. */
    _Atomic int lessons;

    /* Only the host's: converts one element, as NumPy's astype does. */
    void (*convert)(vcl_dtype from, const void *element, vcl_dtype to, void *result);

    /* The host leaves all of these NULL. No size is zero. */

    /* New, uninitialised memory. Fails with VCL_MEMORY_ERROR if the device is full. */
    vcl_status (*allocate)(vcl_device *device, int64_t bytes, vcl_memory *memory);
    /* Gives back allocated memory without waiting; queued work may still be using it. */
    void (*release)(vcl_device *device, vcl_memory memory, int64_t bytes);
    /* Presents host bytes without a copy. No two live wrappings overlap. */
    vcl_status (*wrap)(vcl_device *device, void *host, int64_t bytes, bool written,
                       vcl_memory *memory);
    /* Drops the wrapping, even if it fails. The work on it is over, and its writes are visible,
     * after the next wait. */
    vcl_status (*unwrap)(vcl_device *device, vcl_memory memory, int64_t bytes, bool written);
    /* Both return once the host bytes are free for other use. */
    vcl_status (*upload)(vcl_device *device, vcl_memory to, const void *from, int64_t bytes);
    vcl_status (*download)(vcl_device *device, void *to, vcl_memory from, int64_t offset,
                           int64_t bytes);
    /* Waits for all queued work, and reports any that failed. */
    vcl_status (*finish)(vcl_device *device);
    /* The same, but it returns VCL_RAISED with the work still queued if the user interrupts. */
    vcl_status (*await)(vcl_device *device);
};

struct vcl_worker {
    const char *name;    /* "simd", "generated", "openblas", ... */
    const char *library; /* The file that it came from, or NULL for our own. */
    vcl_device *device;
    const vcl_kind *kind;     /* Of the calls that it runs; NULL if it runs every other task. */
    double compile_multiple;  /* Of the device's usual time to compile a task; 0 stands for 1. */
    vcl_worker *_Atomic next; /* The registry's. */

    bool (*supports)(vcl_worker *worker, const vcl_task *task);
    /* Computes the task, or queues it. `memory` has one handle for each of its buffers. A failure
     * to allocate or to build leaves them all untouched. */
    vcl_status (*run)(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory);

    /* The rest may be NULL. */

    /* On the host: the same for several maps that may be done in any order. */
    vcl_status (*run_together)(vcl_worker *worker, int count, const vcl_task *const *tasks,
                               const vcl_memory *const *memories);
    /* Whether `run` would start without compiling. Never waits. */
    bool (*is_prepared)(vcl_worker *worker, const vcl_task *task);
    /* Builds what `run` needs. Sets `compiled` if that took a compiler rather than a cache. */
    vcl_status (*prepare)(vcl_worker *worker, const vcl_task *task, bool *compiled);
    /* Expected seconds, where the worker knows better than the device's speeds. */
    double (*estimate)(vcl_worker *worker, const vcl_task *task);
    /* Asked just before `run`, with the memory allocated: the worker that has to take its place. */
    vcl_worker *(*substitute)(vcl_worker *worker, const vcl_task *task);
    /* Appends the source of the task's kernels. */
    vcl_status (*describe)(vcl_worker *worker, const vcl_task *task, vcl_text *source);
};
