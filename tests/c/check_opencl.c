/* Checks the generated kernels of the first OpenCL device against the naive evaluator.
 *
 *     check_opencl FIRST_SEED COUNT [PARAMETER=VALUE ...]
 *
 * Prints each random task that differs, with its source, and exits with 1 if any does. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/host/host.h"
#include "backends/opencl/opencl.h"
#include "backends/opencl/parameters.h"
#include "random_task.h"

static vcl_device *device;
static random_task ours, expected;

static vcl_status send(void *host, vcl_task_buffer buffer, vcl_memory *memory) {
    if (device->shares_host_memory)
        return device->wrap(device, host, buffer.bytes, buffer.written, memory);
    VCL_TRY(device->allocate(device, buffer.bytes, memory));
    return device->upload(device, *memory, host, buffer.bytes);
}

static vcl_status fetch(void *host, vcl_task_buffer buffer, vcl_memory memory) {
    if (device->shares_host_memory) {
        VCL_TRY(device->unwrap(device, memory, buffer.bytes, buffer.written));
        return device->finish(device);
    }
    VCL_TRY(device->download(device, host, memory, 0, buffer.bytes));
    device->release(device, memory, buffer.bytes);
    return VCL_OK;
}

static vcl_status run(random_task *made) {
    const vcl_task *task = &made->task;
    vcl_worker *worker = vcl_opencl_worker(device);
    vcl_memory memory[VCL_MAX_BUFFERS];
    for (int i = 0; i < task->buffer_count; i++)
        VCL_TRY(send(made->memory[i], task->buffers[i], &memory[i]));
    VCL_TRY(worker->run(worker, task, memory));
    for (int i = 0; i < task->buffer_count; i++)
        VCL_TRY(fetch(made->memory[i], task->buffers[i], memory[i]));
    return VCL_OK;
}

static void report(const vcl_task *task, int64_t seed, const char *problem) {
    printf("seed %" PRId64 ": %s, reduced %#x, shape", seed, vcl_task_name(task), task->reduced);
    for (int axis = 0; axis < task->ndim; axis++)
        printf(" %" PRId64, task->shape[axis]);
    printf(": %s\n", problem);
    vcl_text source = {0};
    vcl_worker *worker = vcl_opencl_worker(device);
    if (worker->describe(worker, task, &source) == VCL_OK)
        printf("%s\n", strstr(source.data, "kernel void"));
    vcl_text_free(&source);
}

/* Compares whole buffers, so a stray write shows too. */
static bool check_task(int64_t seed) {
    random_task_make(&ours, (uint64_t)seed);
    random_task_make(&expected, (uint64_t)seed);
    vcl_worker *worker = vcl_opencl_worker(device);
    bool is_supported = worker->supports(worker, &ours.task);
    if (is_supported)
        naive_run(&expected.task, expected.memory);
    const char *problem = !is_supported || run(&ours) == VCL_OK ? NULL : vcl_status_message();
    for (int i = 0; i < ours.task.buffer_count && !problem; i++)
        if (memcmp(ours.memory[i], expected.memory[i], (size_t)ours.task.buffers[i].bytes) != 0)
            problem = "wrong values";
    if (problem)
        report(&ours.task, seed, problem);
    random_task_free(&ours);
    random_task_free(&expected);
    return !problem;
}

static vcl_status set_parameters(char **assignments, int count) {
    vcl_cl_setting settings[VCL_CL_MAX_PARAMETERS] = {0};
    for (int i = 0; i < count; i++) {
        int length = (int)strcspn(assignments[i], "=");
        (void)snprintf(settings[i].name, sizeof settings[i].name, "%.*s", length, assignments[i]);
        settings[i].value = assignments[i][length] ? atoi(assignments[i] + length + 1) : -1;
    }
    return vcl_cl_parameters_replace(vcl_cl_device_of(device), settings, count);
}

static bool never(void) {
    return false;
}

int main(int argc, char **argv) {
    vcl_host_start();
    vcl_opencl_start((vcl_cl_probation){.should_stop = never});
    if (argc < 3 || argc > VCL_CL_MAX_PARAMETERS || vcl_opencl_device_count() == 0)
        return 2;
    device = vcl_opencl_device(0);
    if (set_parameters(argv + 3, argc - 3) != VCL_OK)
        return 2;
    int64_t first = strtoll(argv[1], NULL, 10), count = strtoll(argv[2], NULL, 10), failures = 0;
    for (int64_t seed = first; seed < first + count; seed++) {
        failures += !check_task(seed);
        (void)fflush(stdout);
    }
    printf("%" PRId64 " of %" PRId64 " tasks differ\n", failures, count);
    vcl_opencl_stop(true);
    return failures != 0;
}
