/* Checks the host engine and its pools without Python, so that it can run under ThreadSanitizer.
 *
 *     check_engine FIRST_SEED COUNT CALLERS
 *
 * Each caller is a thread that runs its own COUNT random tasks, at every level in turn if it is
 * alone. Prints each task that differs from the naive evaluator, and exits with 1 if any does. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/host.h"
#include "device/pool.h"
#include "random_task.h"

enum { MOST_CALLERS = 16 };

static int64_t first_seed, count, callers;
static atomic_int failures, next_caller;

static void report(const vcl_task *task, int64_t seed) {
    printf("seed %" PRId64 ": %s of %d steps, level %d, %d threads, reduced %#x, shape", seed,
           vcl_task_name(task), task->step_count, vcl_host_level(), task->threads, task->reduced);
    for (int axis = 0; axis < task->ndim; axis++)
        printf(" %" PRId64, task->shape[axis]);
    printf("\n");
    failures++;
}

/* Compares whole buffers, so a stray write shows too. A nonzero may spoil what it does not fill. */
static bool same_memory(const random_task *a, const random_task *b) {
    for (int i = 0; i < a->task.buffer_count; i++) {
        int64_t bytes = a->task.buffers[i].bytes;
        if (a->task.called == &vcl_nonzero_kind && i == 1) {
            int64_t filled = 0;
            for (int64_t k = 0; k < a->task.shape[0]; k++)
                filled += 8 * ((const uint8_t *)a->memory[0])[k];
            bytes = filled < bytes ? filled : bytes;
        }
        if (memcmp(a->memory[i], b->memory[i], (size_t)bytes) != 0)
            return false;
    }
    return true;
}

static void check_task(int64_t seed) {
    random_task *pair = vcl_pool_take(2 * sizeof *pair), *ours = &pair[0], *expected = &pair[1];
    random_task_make(ours, (uint64_t)seed);
    random_task_make(expected, (uint64_t)seed);
    naive_run(&expected->task, expected->memory);
    ours->task.threads = 1 + (int)(seed % 7);
    vcl_worker *worker = vcl_host_worker();
    if (worker->run(worker, &ours->task, ours->memory) != VCL_OK || !same_memory(ours, expected))
        report(&ours->task, seed);
    random_task_free(ours);
    random_task_free(expected);
    vcl_pool_give(pair, 2 * sizeof *pair);
}

static vcl_status refuse(void) {
    return VCL_RAISED;
}

/* A poll ends a task that would otherwise take days: the sum of 2^48 positions. */
static void check_poll(void) {
    static vcl_task task;
    int64_t result;
    vcl_task_reset(&task, VCL_TASK_REDUCE);
    task.ndim = task.reduced = task.buffer_count = 1;
    task.shape[0] = INT64_C(1) << 48;
    task.step_count = 3;
    task.steps[0] = (vcl_step){.kind = VCL_STEP_INDEX, .dtype = VCL_INT64};
    task.steps[1] = (vcl_step){.kind = VCL_STEP_REDUCE, .dtype = VCL_INT64, .per_row = true};
    task.steps[2] = (vcl_step){VCL_STEP_STORE, VCL_INT64, 0, true, 1, {1}};
    task.access_count = 2;
    task.accesses[0] = (vcl_access){.buffer = -1, .dtype = VCL_INT64, .strides = {1}};
    task.accesses[1] = (vcl_access){.buffer = 0, .dtype = VCL_INT64};
    task.buffers[0] = (vcl_task_buffer){sizeof result, false, true};
    task.threads = 3;
    task.poll = refuse;
    vcl_worker *worker = vcl_host_worker();
    if (worker->run(worker, &task, (vcl_memory[]){&result}) != VCL_RAISED)
        report(&task, -1);
}

static void *call(void *unused) {
    int64_t first = first_seed + count * next_caller++;
    for (int64_t seed = first; seed < first + count; seed++) {
        if (callers == 1)
            vcl_host_set_level((int)(seed % 3));
        check_task(seed);
    }
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    first_seed = strtoll(argv[1], NULL, 10);
    count = strtoll(argv[2], NULL, 10);
    callers = strtoll(argv[3], NULL, 10);
    if (callers < 1 || callers > MOST_CALLERS)
        return 2;
    vcl_host_start();
    check_poll();
    pthread_t threads[MOST_CALLERS];
    for (int i = 0; i < callers; i++)
        if (pthread_create(&threads[i], NULL, call, NULL) != 0)
            return 2;
    for (int i = 0; i < callers; i++)
        pthread_join(threads[i], NULL);
    printf("%d of %" PRId64 " tasks differ\n", failures, count * callers);
    return failures || vcl_pool_read_counters().live_bytes != 0;
}
