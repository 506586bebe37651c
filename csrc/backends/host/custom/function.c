/* Each thread works through a share of its own, so that it meets the same elements in every call,
 * and then helps with the others'. Nothing is known of what an item costs, so a thread's sub-ranges
 * start short and grow until one takes a noticeable time. After a call that was over too soon for
 * balance to matter, the next of that size tries one sub-range and then takes its share whole. */
#include "backends/host/custom/function.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "backends/host/host.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/numeric.h"
#include "base/threads.h"

static const double LONG_ENOUGH_SECONDS = 50e-6, BRIEF_SECONDS = 100e-6, POLL_SECONDS = 0.05;
/* Long ranges are cut at multiples of GRAIN, which splits no vector and no cache line. */
enum { GRAIN = 64, GROWTH = 4, LEAST_CUTS = 16, MOST_CUTS = 1024 };

typedef struct {
    vcl_kernel base;
    vcl_host_entry entry;
    _Atomic int64_t brief_size; /* That of the latest call, if it was brief. */
} function;

typedef struct {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} share;

typedef struct {
    int count;
    int64_t first_length, growth, longest;
    share shares[];
} division;

typedef struct {
    vcl_host_entry entry;
    const void *const *arguments;
    division *work;
    bool (*is_interrupted)(void);
    double poll_at;
    atomic_bool is_stopped;
} loop;

static division *divide(int64_t size, int threads, bool is_brief) {
    int count = (int)vcl_min(threads, size);
    division *work = vcl_alloc_aligned(64, sizeof *work + (size_t)count * sizeof(share));
    if (!work)
        return NULL;
    int64_t length = vcl_ceil_div(size, count);
    int64_t grain = length >= GRAIN * LEAST_CUTS ? GRAIN : 1;
    length = vcl_round_up(length, grain);
    work->count = count;
    work->first_length =
        vcl_round_up(vcl_ceil_div(length, is_brief ? LEAST_CUTS : MOST_CUTS), grain);
    work->growth = is_brief ? LEAST_CUTS : GROWTH;
    work->longest = is_brief ? length : vcl_round_up(vcl_ceil_div(length, LEAST_CUTS), grain);
    for (int i = 0; i < count; i++) {
        work->shares[i].next = vcl_min(i * length, size);
        work->shares[i].end = vcl_min((i + 1) * length, size);
    }
    return work;
}

static void drain(loop *job, share *part, int thread) {
    int64_t length = job->work->first_length;
    double then = vcl_clock_seconds();
    while (!job->is_stopped && part->next < part->end) {
        int64_t begin = atomic_fetch_add(&part->next, length);
        if (begin >= part->end)
            return;
        job->entry(begin, vcl_min(begin + length, part->end), job->arguments);
        double now = vcl_clock_seconds();
        if (now - then < LONG_ENOUGH_SECONDS)
            length = length > job->work->longest / job->work->growth ? job->work->longest
                                                                     : length * job->work->growth;
        then = now;
        if (thread == 0 && now > job->poll_at) {
            job->is_stopped = job->is_interrupted();
            job->poll_at = vcl_clock_seconds() + POLL_SECONDS;
        }
    }
}

static void take_part(void *context, int64_t piece, int thread) {
    (void)piece;
    loop *job = context;
    for (int i = 0; i < job->work->count; i++) {
        share *part = &job->work->shares[(thread + i) % job->work->count];
        if (part->next < part->end)
            drain(job, part, thread);
    }
}

static vcl_status run(const vcl_kernel *kernel, vcl_call *call) {
    const void *arguments[VCL_MAX_PARAMETERS];
    for (int i = 0; i < kernel->parameter_count; i++)
        arguments[i] = kernel->parameters[i].kind == VCL_PARAMETER_VALUE
                           ? call->arguments[i].value
                           : call->arguments[i].memory;
    function *self = (function *)kernel;
    int64_t size = call->size[0];
    if (!call->progress)
        call->progress = divide(size, call->threads ? call->threads : vcl_threads_limit(),
                                self->brief_size == size);
    if (!call->progress)
        return VCL_MEMORY_ERROR;
    double start = vcl_clock_seconds();
    loop job = {.entry = self->entry,
                .arguments = arguments,
                .work = call->progress,
                .is_interrupted = call->is_interrupted,
                .poll_at = start + POLL_SECONDS};
    vcl_threads_run(take_part, &job, job.work->count, job.work->count, false);
    self->brief_size = vcl_clock_seconds() - start < BRIEF_SECONDS ? size : 0;
    return job.is_stopped ? VCL_RAISED : VCL_OK;
}

static void destroy(vcl_kernel *kernel) {
    free(kernel);
}

vcl_status vcl_host_function_new(const vcl_kernel *described, vcl_host_entry entry,
                                 vcl_kernel **kernel) {
    function *made = vcl_alloc(sizeof *made);
    if (!made)
        return VCL_MEMORY_ERROR;
    *made = (function){.base = *described, .entry = entry};
    made->base.device = vcl_host_device();
    made->base.run = run;
    made->base.destroy = destroy;
    *kernel = &made->base;
    return VCL_OK;
}
