/* No wait of OpenCL's can be ended early. So we watch an event until it is done, and only then make
 * the real wait, which is what the standard needs for the results to be visible. */
#include "backends/opencl/wait.h"

#include <sched.h>
#include <time.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "device/ledger.h"

static const double SECONDS_BETWEEN_POLLS = 0.02;
/* NVIDIA calls back milliseconds late, and its own waits spin. */
static const double NVIDIA_SPINNING_SECONDS = 0.05;
/* On a busy machine a yield loses the processor for milliseconds, longer than most kernels take. */
static const double NVIDIA_UNYIELDING_SECONDS = 5e-3;
/* Sleeping costs as much as a brief kernel, but spinning takes a core from a longer one on the CPU.
 * So we spin if the last wait was brief. */
static const double BRIEF_SECONDS = 80e-6;
static _Atomic bool was_brief;
enum { NAP_NANOSECONDS = 2000000, NANOSECONDS = 1000000000 };

static bool (*is_interrupted)(void);

/* One for all events, since a callback may come long after its waiter has given up. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t some_event_ended = PTHREAD_COND_INITIALIZER;
static _Atomic uint64_t endings;

void vcl_cl_wait_heed(bool (*interrupted)(void)) {
    is_interrupted = interrupted;
}

static void wake_waiters(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    pthread_mutex_lock(&lock);
    endings++;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&some_event_ended);
}

static void nap(uint64_t endings_seen) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + NAP_NANOSECONDS) / NANOSECONDS;
    until.tv_nsec = (until.tv_nsec + NAP_NANOSECONDS) % NANOSECONDS;
    pthread_mutex_lock(&lock);
    if (endings == endings_seen)
        pthread_cond_timedwait(&some_event_ended, &lock, &until);
    pthread_mutex_unlock(&lock);
}

/* Positive while it is to come, and negative if it has failed. */
static cl_int state_of(cl_event event) {
    cl_int state = CL_COMPLETE;
    vcl_cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state;
}

/* Returns the event's state, which is still positive if the user has interrupted. */
static cl_int watch(const vcl_cl_device *device, cl_event event) {
    if (!is_interrupted || vcl_cl.Flush(device->queue) != CL_SUCCESS)
        return CL_COMPLETE;
    bool is_nvidia = device->vendor == VCL_CL_VENDOR_NVIDIA, wants_callback = !is_nvidia;
    double spinning = is_nvidia ? NVIDIA_SPINNING_SECONDS : was_brief ? BRIEF_SECONDS : 0;
    double start = vcl_clock_seconds(), last_poll = start;
    for (;;) {
        uint64_t endings_seen = endings;
        cl_int state = state_of(event);
        double now = vcl_clock_seconds();
        was_brief = now - start < BRIEF_SECONDS;
        if (state <= CL_COMPLETE)
            return state;
        if (now - last_poll > SECONDS_BETWEEN_POLLS) {
            if (is_interrupted())
                return state;
            last_poll = now;
        }
        if (is_nvidia && now - start < NVIDIA_UNYIELDING_SECONDS) {
            vcl_cpu_relax();
        } else if (now - start < spinning) {
            sched_yield();
        } else if (wants_callback) {
            vcl_cl.SetEventCallback(event, CL_COMPLETE, wake_waiters, NULL);
            wants_callback = false;
        } else {
            nap(endings_seen);
        }
    }
}

vcl_status vcl_cl_wait_check(const vcl_cl_device *device, cl_int error) {
    vcl_status status = vcl_cl_check(device, error, "finish its work");
    if (status != VCL_OK)
        vcl_ledger_condemn(&device->base, vcl_cl_api_error_name(error));
    return status;
}

/* `state` is that of an event that has just ended. */
static vcl_status finish(vcl_cl_device *device, cl_int state) {
    uint64_t mark = vcl_ledger_mark(&device->base);
    cl_int error = vcl_cl.Finish(device->queue);
    VCL_TRY(vcl_cl_wait_check(device, error ? error : state));
    vcl_ledger_confirm(&device->base, mark);
    return VCL_OK;
}

vcl_status vcl_cl_wait_finish(vcl_device *base) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    if (!device->is_open)
        return VCL_OK;
    VCL_TRY(vcl_cl_context_open(device));
    return finish(device, CL_COMPLETE);
}

vcl_status vcl_cl_wait_await(vcl_device *base) {
    vcl_cl_device *device = vcl_cl_device_of(base);
    if (!device->is_open)
        return VCL_OK;
    VCL_TRY(vcl_cl_context_open(device));
    cl_event marker = NULL;
    cl_int state = CL_COMPLETE;
    if (vcl_cl.EnqueueMarkerWithWaitList(device->queue, 0, NULL, &marker) == CL_SUCCESS) {
        state = watch(device, marker);
        vcl_cl.ReleaseEvent(marker);
    }
    return state > CL_COMPLETE ? VCL_RAISED : finish(device, state);
}

vcl_status vcl_cl_wait_for(vcl_cl_device *device, cl_event event) {
    cl_int error =
        watch(device, event) > CL_COMPLETE ? CL_SUCCESS : vcl_cl.WaitForEvents(1, &event);
    vcl_cl.ReleaseEvent(event);
    return vcl_cl_wait_check(device, error);
}
