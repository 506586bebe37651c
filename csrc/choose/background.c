#include "choose/background.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "choose/machine.h"
#include "choose/timings.h"

enum {
    CAPACITY = 64,
    /* Large enough for a backend to set up whatever its large buffers and transfers need. */
    WARMING_BUFFER_BYTES = 16 << 20,
    WARMING_TRANSFER_BYTES = 2 << 20,
};

typedef struct {
    vcl_background_outcome outcome;
    vcl_task *task;
    const vcl_backend *backend;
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

/* Gives the seconds that it took. Whatever makes it fail will show, and be reported, if the device
 * is really used. */
static double open_once(vcl_device *device) {
    static uint32_t opened;
    if (device->shares_host_memory || (opened >> device->index & 1U))
        return 0;
    opened |= 1U << device->index;
    double start = vcl_timings_now();
    (void)warm_up(device);
    return vcl_timings_now() - start;
}

static bool should_stop(void) {
    return is_dropping;
}

static void serve(request *work) {
    vcl_background_outcome *outcome = &work->outcome;
    if (outcome->worker)
        outcome->opening_seconds = open_once(outcome->worker->device);
    double start = vcl_timings_now();
    double once_seconds = 0;
    if (outcome->worker && !is_dropping) {
        outcome->status =
            outcome->worker->prepare(outcome->worker, work->task, &outcome->has_compiled);
        if (outcome->status != VCL_OK && outcome->status != VCL_MEMORY_ERROR)
            vcl_machine_note_failure(outcome->worker->device);
    } else if (outcome->library) {
        (void)outcome->library->load(outcome->library);
    } else if (work->backend && !work->backend->start(should_stop, &once_seconds)) {
        outcome->status = VCL_RAISED;
    }
    outcome->seconds = fmax(vcl_timings_now() - start - once_seconds, 0);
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

bool vcl_background_start(void) {
    const vcl_backend *backend = vcl_registry_unstarted();
    if (!backend || vcl_background_is_queued(NULL, 0))
        return false;
    backend->prepare();
    return submit((request){.backend = backend});
}

bool vcl_background_prepare(vcl_worker *worker, const vcl_task *task, uint64_t class,
                            double price) {
    request work = {{.worker = worker, .class = class, .price = price},
                    .task = vcl_alloc(sizeof *task)};
    if (!work.task)
        return false;
    *work.task = *task;
    work.task->executable = NULL;
    bool is_queued = submit(work);
    if (!is_queued)
        free(work.task);
    return is_queued;
}

void vcl_background_load(vcl_library *library) {
    library->is_asked = submit((request){.outcome.library = library});
}

bool vcl_background_is_queued(const vcl_worker *worker, uint64_t class) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (uint64_t i = collected; i < added; i++) {
        const vcl_background_outcome *other = &requests[i % CAPACITY].outcome;
        found |= other->worker == worker && other->class == class && !other->library;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool vcl_background_is_busy_with(const vcl_device *device) {
    if (collected == added)
        return false;
    bool found = false;
    pthread_mutex_lock(&lock);
    for (uint64_t i = collected; i < added; i++) {
        const vcl_worker *worker = requests[i % CAPACITY].outcome.worker;
        found |= worker && worker->device == device;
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
        if (dropped->outcome.library)
            dropped->outcome.library->is_asked = false;
    }
    while (finished < added)
        pthread_cond_wait(&changed, &lock);
    is_dropping = false;
    pthread_mutex_unlock(&lock);
}
