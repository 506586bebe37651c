#include "engine/placement/background.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "backends/opencl/drivers/pocl.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/products/products.h"
#include "base/alloc.h"
#include "engine/placement/history.h"
#include "engine/runtime.h"

enum {
    CAPACITY = 64,
    /* Large enough for a backend to set up whatever its large buffers and transfers need. */
    WARMING_BUFFER_BYTES = 16 << 20,
    WARMING_TRANSFER_BYTES = 2 << 20,
};

typedef struct {
    vcl_background_outcome outcome;
    vcl_task *task;
    vcl_device *device; /* These two are a library's. */
    atomic_bool *is_asked;
    bool rehearses;
} request;

/* A ring. Of the requests so far added, the first so many have been begun, finished and collected.
 */
static request requests[CAPACITY];
static _Atomic uint64_t added, begun, finished, collected;
static bool has_thread;
static atomic_bool is_dropping;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

/* A device's first allocation and first transfer take far longer than any later one. */
static vcl_status warm_up(vcl_device *device) {
    vcl_memory memory;
    VCL_TRY(device->allocate(device, WARMING_BUFFER_BYTES, &memory));
    void *zeros = vcl_alloc_zeroed(WARMING_TRANSFER_BYTES);
    vcl_status status =
        zeros ? device->upload(device, memory, zeros, WARMING_TRANSFER_BYTES) : VCL_MEMORY_ERROR;
    free(zeros);
    device->release(device, memory, WARMING_BUFFER_BYTES);
    return status;
}

/* Wraps fresh zeros for the task's buffers from `first` on, and runs it. */
static vcl_status run_on_zeros(vcl_worker *worker, const vcl_task *task, vcl_memory *memory,
                               int first) {
    if (first == task->buffer_count)
        return worker->run(worker, task, memory);
    vcl_device *device = worker->device;
    const vcl_task_buffer *buffer = &task->buffers[first];
    void *zeros = vcl_alloc_zeroed((size_t)buffer->bytes);
    vcl_status status =
        zeros ? device->wrap(device, zeros, buffer->bytes, buffer->written, &memory[first])
              : VCL_MEMORY_ERROR;
    if (status == VCL_OK) {
        status = run_on_zeros(worker, task, memory, first + 1);
        vcl_status unwrapped = device->unwrap(device, memory[first], buffer->bytes, false);
        vcl_status waited = device->finish(device);
        status = status != VCL_OK ? status : unwrapped != VCL_OK ? unwrapped : waited;
    }
    free(zeros);
    return status;
}

static vcl_status prepare(request *work) {
    vcl_worker *worker = work->outcome.worker;
    vcl_memory memory[VCL_MAX_BUFFERS];
    if (!is_dropping)
        VCL_TRY(worker->prepare(worker, work->task, &work->outcome.has_compiled));
    return work->rehearses && !is_dropping ? run_on_zeros(worker, work->task, memory, 0) : VCL_OK;
}

/* Gives the seconds that it took. Whatever makes it fail will show, and be reported, if the device
 * is really used. */
static double open_once(vcl_device *device) {
    static uint32_t opened;
    if (device->shares_host_memory || (opened >> device->index & 1U))
        return 0;
    opened |= 1U << device->index;
    double start = vcl_history_now();
    (void)warm_up(device);
    return vcl_history_now() - start;
}

static bool should_stop(void) {
    return is_dropping;
}

static void serve(request *work) {
    vcl_background_outcome *outcome = &work->outcome;
    if (outcome->worker)
        outcome->opening_seconds = open_once(outcome->worker->device);
    double start = vcl_history_now();
    if (outcome->worker) {
        outcome->status = prepare(work);
        if (outcome->status != VCL_OK && outcome->status != VCL_MEMORY_ERROR)
            vcl_runtime_note_failure(outcome->worker->device);
    } else if (outcome->library) {
        (void)vcl_products_find(work->device, outcome->library, &(vcl_worker *){NULL});
    } else if (vcl_opencl_start(should_stop)) {
        start += vcl_opencl_probation_seconds(); /* Its verdict is cached, so it will not recur. */
    } else {
        outcome->status = VCL_RAISED;
    }
    outcome->seconds = fmax(vcl_history_now() - start, 0);
    free(work->task);
}

static void *serve_for_ever(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        while (begun == added)
            pthread_cond_wait(&changed, &lock);
        request *work = &requests[begun++ % CAPACITY];
        pthread_mutex_unlock(&lock);
        serve(work);
        pthread_mutex_lock(&lock);
        finished++;
        pthread_cond_broadcast(&changed);
    }
    return unused;
}

static void forget_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    has_thread = false;
    collected = finished = begun = added;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

/* The thread blocks every signal, so that they reach the program's own threads. The exception is
 * for a driver's threads, which inherit the mask: no handler sees a fault that is blocked. */
static bool create_thread(void) {
    sigset_t all, saved;
    sigfillset(&all);
    sigdelset(&all, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_t thread;
    bool created = pthread_create(&thread, NULL, serve_for_ever, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (created)
        pthread_detach(thread);
    return created;
}

static bool submit(request work) {
    pthread_mutex_lock(&lock);
    has_thread = has_thread || create_thread();
    bool has_room = has_thread && added - collected < CAPACITY;
    if (has_room) {
        requests[added++ % CAPACITY] = work;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return has_room;
}

bool vcl_background_start_opencl(void) {
    vcl_cl_pocl_configure();
    return !vcl_background_is_queued(NULL, 0) && submit((request){0});
}

static bool submit_task(request work, const vcl_task *task) {
    work.task = vcl_alloc(sizeof *task);
    if (!work.task)
        return false;
    *work.task = *task;
    bool is_queued = submit(work);
    if (!is_queued)
        free(work.task);
    return is_queued;
}

bool vcl_background_prepare(vcl_worker *worker, const vcl_task *task, uint64_t signature,
                            double price) {
    return submit_task(
        (request){.outcome = {.worker = worker, .signature = signature, .price = price}}, task);
}

bool vcl_background_rehearse(vcl_worker *worker, const vcl_task *task, uint64_t signature) {
    return submit_task(
        (request){.outcome = {.worker = worker, .signature = signature}, .rehearses = true}, task);
}

void vcl_background_load(vcl_device *device, const char *name, atomic_bool *is_asked) {
    request work = {.outcome = {.library = name}, .device = device, .is_asked = is_asked};
    if (!atomic_exchange(is_asked, true) && !submit(work))
        *is_asked = false;
}

bool vcl_background_is_queued(const vcl_worker *worker, uint64_t signature) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (uint64_t i = collected; i < added; i++) {
        const vcl_background_outcome *other = &requests[i % CAPACITY].outcome;
        found |= other->worker == worker && other->signature == signature;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool vcl_background_is_busy_with(int device) {
    if (collected == added)
        return false;
    bool found = false;
    pthread_mutex_lock(&lock);
    for (uint64_t i = collected; i < added; i++) {
        const vcl_worker *worker = requests[i % CAPACITY].outcome.worker;
        found |= worker && worker->device->index == device;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool vcl_background_collect(vcl_background_outcome *outcome) {
    if (collected == finished)
        return false;
    *outcome = requests[collected % CAPACITY].outcome;
    collected++;
    return true;
}

void vcl_background_finish(bool drops) {
    pthread_mutex_lock(&lock);
    is_dropping = drops;
    while (drops && added > begun) {
        const request *dropped = &requests[--added % CAPACITY];
        free(dropped->task);
        if (dropped->is_asked)
            *dropped->is_asked = false;
    }
    while (finished < added)
        pthread_cond_wait(&changed, &lock);
    is_dropping = false;
    pthread_mutex_unlock(&lock);
}
