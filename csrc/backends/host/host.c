#include "backends/host/host.h"

#include <stdlib.h>

#include "backends/host/schedule.h"
#include "base/alloc.h"
#include "base/cpu.h"
#include "base/numeric.h"
#include "base/threads.h"
#include "ir/kinds/kinds.h"

/* What one core does in a second, roughly: bytes moved to or from memory and within the caches, and
 * float64 additions. */
static const double MEMORY_SPEED = 12e9, CACHE_SPEED = 60e9, ADDITION_SPEED = 8e9;
/* The least work that pays for waking another thread, and for moving data to its caches. */
static const double SECONDS_PER_THREAD = 20e-6;
/* A task of fewer points is a tile or two, and is not even weighed. */
enum { FEW_POINTS = 1024 };
/* Memory stops getting faster at about this many threads. */
enum { THREADS_TO_FILL_MEMORY = 8 };

/* A larger program than this is kept on the heap. */
enum { STACK_BYTES = 24 << 10 };

static int64_t cache_bytes;
static char name[128];

static void convert(vcl_dtype from, const void *element, vcl_dtype to, void *result) {
    vcl_host_cast_loop(from, to)(result, &element, 0, 1);
}

static vcl_device device = {
    .id = "host",
    .kind = VCL_DEVICE_CPU,
    .name = name,
    .extensions = "",
    .has_float64 = true,
    .shares_host_memory = true,
    .convert = convert,
};

static bool supports(vcl_worker *worker, const vcl_task *task) {
    (void)worker, (void)task;
    return true;
}

static double seconds_for(const vcl_task *task, int64_t bytes) {
    return (double)bytes / CACHE_SPEED + vcl_task_arithmetic(task) / ADDITION_SPEED;
}

static int count_threads(const vcl_task *task, double seconds) {
    double worthwhile = seconds / SECONDS_PER_THREAD;
    int most = (int)vcl_min(task->threads, VCL_MAX_THREADS);
    return worthwhile < 1 ? 1 : worthwhile < most ? (int)worthwhile : most;
}

static size_t room_for_program(const vcl_task *task) {
    return vcl_program_capacity(task) * (sizeof(vcl_value) + sizeof(vcl_instruction)) +
           vcl_program_most_calls(task) * sizeof(vcl_chain_call) +
           task->step_count * sizeof(vcl_scalar);
}

static void lay_out(vcl_program *program, vcl_scalar *room) {
    const vcl_task *task = program->task;
    program->replacements = room;
    program->values = (vcl_value *)(room + task->step_count);
    program->instructions = (vcl_instruction *)(program->values + vcl_program_capacity(task));
    program->calls = (vcl_chain_call *)(program->instructions + vcl_program_capacity(task));
}

static vcl_status run(vcl_worker *worker, const vcl_task *task, const vcl_memory *memory) {
    (void)worker;
    bool is_small = vcl_task_points(task) < FEW_POINTS;
    int64_t bytes = is_small ? 0 : vcl_task_bytes(task);
    int threads = is_small ? 1 : count_threads(task, seconds_for(task, bytes));
    if (task->called == &vcl_nonzero_kind)
        return vcl_schedule_nonzero(task, memory, threads);

    vcl_scalar local[STACK_BYTES / sizeof(vcl_scalar)], *room = local;
    if (room_for_program(task) > sizeof local && !(room = vcl_alloc(room_for_program(task))))
        return VCL_MEMORY_ERROR;
    vcl_program program;
    program.task = task;
    program.memory = memory;
    lay_out(&program, room);
    vcl_program_prepare(&program, bytes > cache_bytes);
    vcl_status status = vcl_schedule_program(&program, threads);
    if (room != local)
        free(room);
    return status;
}

static vcl_status run_together(vcl_worker *worker, int count, const vcl_task *const *tasks,
                               const vcl_memory *const *memories) {
    (void)worker;
    vcl_program *programs[count];
    programs[0] = NULL;
    int64_t bytes = 0;
    double seconds = 0;
    int made = 0;
    for (; made < count; made++) {
        const vcl_task *task = tasks[made];
        vcl_program *program = programs[made] = vcl_alloc(sizeof *program + room_for_program(task));
        if (!program)
            break;
        int64_t own_bytes = vcl_task_bytes(task);
        bytes += own_bytes;
        seconds += seconds_for(task, own_bytes);
        program->task = task;
        program->memory = memories[made];
        lay_out(program, (vcl_scalar *)(program + 1));
        vcl_program_prepare(program, own_bytes > cache_bytes);
    }
    vcl_status status = made < count ? VCL_MEMORY_ERROR
                                     : vcl_schedule_together(programs, count, bytes,
                                                             count_threads(*tasks, seconds));
    while (made > 0)
        free(programs[--made]);
    return status;
}

static vcl_worker worker = {.name = "simd",
                            .device = &device,
                            .supports = supports,
                            .run = run,
                            .run_together = run_together};

void vcl_host_start(void) {
    vcl_loops_start();
    /* The last level is shared with other work, and a very large one with many other cores. */
    cache_bytes = vcl_min(vcl_cpu_cache_bytes(), INT64_C(64) << 20) / 2;
    vcl_cpu_name(name, sizeof name);
    device.driver = vcl_host_level_name(vcl_host_level());
    device.memory_bytes = device.largest_buffer_bytes = vcl_cpu_memory_bytes();
    int threads = (int)vcl_min(vcl_threads_limit(), vcl_cpu_count());
    double memory_speed = MEMORY_SPEED * (double)vcl_min(threads, THREADS_TO_FILL_MEMORY);
    device.speeds = (vcl_device_speeds){
        .launch_seconds = 3e-7,
        .bytes_per_second = memory_speed,
        .transfer_bytes_per_second = memory_speed,
        .additions32 = 2 * ADDITION_SPEED * threads,
        .additions64 = ADDITION_SPEED * threads,
    };
}

vcl_device *vcl_host_device(void) {
    return &device;
}

vcl_worker *vcl_host_worker(void) {
    return &worker;
}
